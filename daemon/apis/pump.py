"""Lets the event loop drive blocking code that wants to read its own input."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import suppress
from enum import Enum, auto
from queue import SimpleQueue
from typing import Generic, TypeVar

from captiond.daemon.threads import Worker

T = TypeVar("T")


class Abandoned(Exception):
    """Raised in the thread, where it next reads or yields, once nobody wants its results."""


class _Signal(Enum):
    WANTS_INPUT = auto()
    ENDED = auto()


class Pump(Generic[T]):
    """Runs `convert` in a thread of low priority, which works only while `feed` is being awaited.

    `convert` is given a function that blocks until the next `feed`, and returns what that was given.
    """

    def __init__(self, name: str, convert: Callable[[Callable[[], bytes]], Iterable[T]]) -> None:
        self.ended = False
        self._convert = convert
        self._loop = asyncio.get_running_loop()
        self._to_thread: SimpleQueue[bytes | None] = SimpleQueue()
        self._from_thread: asyncio.Queue[T | _Signal | Exception] = asyncio.Queue()
        self._abandoned = False
        worker = Worker(name, low_priority=True)
        self._running = worker.call(self._run)
        worker.close()

    async def feed(self, data: bytes = b"") -> AsyncIterator[T]:
        """Yield the results up to where `convert` wants more input, or ends. Its errors are raised here."""
        while not self.ended:
            self._to_thread.put(data)
            result = await self._from_thread.get()
            if isinstance(result, Exception):
                self.ended = True
                raise result
            if isinstance(result, _Signal):
                self.ended = result is _Signal.ENDED
                return
            yield result

    async def close(self) -> None:
        """Return once the thread has let go of everything."""
        self._to_thread.put(None)
        await self._running

    def _run(self) -> None:
        if (first := self._to_thread.get()) is None:
            return
        unread = [first]

        def read() -> bytes:
            return unread.pop() if unread else self._exchange(_Signal.WANTS_INPUT)

        try:
            for result in self._convert(read):
                self._exchange(result)
        except Exception as error:  # noqa: BLE001 - raised again by `feed`
            self._post(error)
        else:
            self._post(_Signal.ENDED)

    def _exchange(self, result: T | _Signal) -> bytes:
        if not self._abandoned:
            self._post(result)
            if (data := self._to_thread.get()) is not None:
                return data
        self._abandoned = True
        raise Abandoned

    def _post(self, result: T | _Signal | Exception) -> None:
        if not self._abandoned:
            with suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self._from_thread.put_nowait, result)
