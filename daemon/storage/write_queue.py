"""Writing to a disk that may be slow, full or failing, without making the event loop wait for it."""

import asyncio
import sqlite3
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from captiond.backoff import Backoff
from captiond.daemon.threads import Worker
from captiond.errors import CaptiondError

T = TypeVar("T")

_FAULTS = (sqlite3.Error, OSError, CaptiondError)
_TOO_SLOW = "the disk is too slow"
_FIRST_RETRY_S, _LAST_RETRY_S = 0.1, 1.0


class WriteQueue(Generic[T]):
    """Gives all that is `pending` to `write`, in a thread of its own, again and again until that succeeds.

    So `write` must be harmless to repeat. `changed` is called when a `fault` begins or ends.
    """

    def __init__(
        self, name: str, write: Callable[[list[T]], None], changed: Callable[[], None] = lambda: None
    ) -> None:
        self.pending: dict[Hashable, T] = {}
        # Why what is pending has not been written.
        self.fault = ""
        # The longest that a caption waits for a write.
        self.patience_s = 1.0
        self.worker = Worker(name)
        self._write, self._changed = write, changed
        self._slow = False  # The latest write took longer than that.
        self._wanted = asyncio.Event()
        self._waiters: list[asyncio.Future[bool]] = []
        self._task: asyncio.Task[None] | None = None

    def put(self, key: Hashable, item: T) -> None:
        """Queue an item, in place of any that is pending under the same key."""
        self.pending[key] = item
        self._wanted.set()
        if self._task is None:
            self._task = asyncio.create_task(self._run())

    async def flush(self, patience_s: float) -> bool:
        """Try now, and return whether all that was put before this call has been written."""
        if not self.pending:
            return True
        written: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiters.append(written)
        self._wanted.set()
        await asyncio.wait([written], timeout=patience_s)
        return written.done() and written.result()

    async def flush_if_quick(self) -> bool:
        """Like `flush`, for a caption: a disk that has kept one waiting does not get to delay the next."""
        return not self._slow and await self.flush(self.patience_s)

    async def problem(self, path: Path, patience_s: float) -> str:
        """Like `flush`, but return why writing to `path` failed, or nothing if it did not."""
        return "" if await self.flush(patience_s) else f"cannot write to {path}: {self.fault or _TOO_SLOW}"

    def close(self) -> None:
        if self._task is not None:
            self._task.cancel()
        self.worker.close()

    async def _run(self) -> None:
        backoff = Backoff(_FIRST_RETRY_S, _LAST_RETRY_S)
        while True:
            self._wanted.clear()
            waiters, self._waiters = self._waiters, []
            written = not self.pending or await self._attempt(dict(self.pending))
            for waiter in waiters:
                waiter.set_result(written)
            if written:
                backoff.reset()
            with suppress(TimeoutError):
                async with asyncio.timeout(None if written else backoff.next_s()):
                    await self._wanted.wait()

    async def _attempt(self, batch: dict[Hashable, T]) -> bool:
        writing = self.worker.call(self._write, list(batch.values()))
        try:
            await asyncio.wait([writing], timeout=self.patience_s)
            self._slow = not writing.done()
            if self._slow:
                self._set_fault(self.fault or _TOO_SLOW)
            await writing
        except _FAULTS as error:
            self._set_fault(cause(error))
            return False
        finally:
            writing.cancel()
        self.pending = {key: item for key, item in self.pending.items() if batch.get(key) is not item}
        if not (self._slow and self.pending):
            self._set_fault("")
        return True

    def _set_fault(self, fault: str) -> None:
        before, self.fault = self.fault, fault
        if bool(before) != bool(fault):
            self._changed()


def cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).rstrip(".") or _TOO_SLOW
