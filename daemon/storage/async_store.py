"""The transcript store as the daemon uses it: off the event loop, and never a reason for captions to stop."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable, Hashable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from captiond.backoff import Backoff
from captiond.daemon.storage import copies
from captiond.daemon.storage.rows import FinalRow, PauseRow, RoomRow, Row, TranslationRow, lecture_of
from captiond.daemon.storage.store import FILE_NAME, Store, is_corruption, is_locked
from captiond.daemon.storage.write_queue import WriteQueue, cause
from captiond.daemon.threads import Worker
from captiond.errors import CaptiondError

log = logging.getLogger("captiond")
T = TypeVar("T")

_OPEN_PATIENCE_S = 6.0
_READ_PATIENCE_S = 10.0
# A plain copy of the database file lacks only what was stored this recently.
_CHECKPOINT_AFTER_S = 1.0
# Finals that the disk refused are kept, up to this many, and written when it recovers.
_MAX_UNSAVED = 20_000


@dataclass(frozen=True)
class _Deletion:
    lecture: str


class _Checkpoint:
    pass


_Change = Row | _Deletion | _Checkpoint


class AsyncStore:
    def __init__(self, folder: Path) -> None:
        # Goes up when a damaged database has been replaced by an empty one.
        self.generation = 0
        self._path = folder / FILE_NAME
        self._queue = WriteQueue[_Change]("transcripts", self._write, self._log_fault)
        # Reading has its own thread, so that a long download delays no caption.
        self._reader = Worker("transcript reader")
        self._checkpoint: asyncio.TimerHandle | None = None
        self._store: Store | None = None  # Only the queue's thread touches it.
        self._damage = ""

    @property
    def warnings(self) -> list[str]:
        return [warning for warning in (self._fault_warning, self._damage) if warning]

    @property
    def failing(self) -> bool:
        return bool(self._queue.fault)

    async def open(self) -> None:
        """Migrate and check the store, and set it aside if it is damaged. A lock gets some time to go.

        Raises:
            CaptiondError: Its schema is newer than ours.
        """
        backoff = Backoff(0.05, 0.5)
        # Any other fault is met again by the first write, which reports it and keeps trying.
        with suppress(sqlite3.Error, OSError):
            async with asyncio.timeout(_OPEN_PATIENCE_S):
                if not await self._queue.worker.call(self._check):
                    log.warning("%s is locked by another program; waiting for it.", self._path)
                    while not await self._queue.worker.call(self._check):
                        await backoff.sleep()

    def put(self, *rows: Row) -> None:
        """Store the rows as soon as the disk allows."""
        for row in rows:
            self._queue.put(_key(row), row)
        pending = self._queue.pending
        while len(pending) > _MAX_UNSAVED and (
            oldest := next((key for key, row in pending.items() if isinstance(row, FinalRow)), None)
        ):
            del pending[oldest]
        self._plan_checkpoint()

    def put_translation(self, row: TranslationRow) -> None:
        """It goes with the next write, so that no caption waits for one of its own.

        On a failing disk it is dropped, since it can be made again.
        """
        if not self.failing:
            self._queue.pending[row.lecture, row.translation.language, row.translation.seq] = row
            self._plan_checkpoint()

    async def save(self, *rows: Row) -> bool:
        """Like `put`, and return whether they are stored. Only a disk that has been quick is waited for."""
        self.put(*rows)
        return not self.failing and await self._queue.flush_if_quick()

    def delete(self, *lectures: str) -> None:
        """Hide the lectures at once, and erase them as soon as the disk allows."""
        self._queue.pending = {
            key: change for key, change in self._queue.pending.items() if _lecture(change) not in lectures
        }
        for deletion in map(_Deletion, lectures):
            self._queue.put(deletion, deletion)

    async def flush(self, patience_s: float) -> str:
        """Wait for all that was put or deleted. Return why it is not on the disk, or nothing if it is."""
        return await self._queue.problem(self._path, patience_s)

    async def read(self, query: Callable[[Store], T]) -> T:
        """Raises `CaptiondError` if the store cannot be read."""
        hidden = {change.lecture for change in self._queue.pending.values() if isinstance(change, _Deletion)}

        def run() -> T:
            with closing(Store(self._path, writable=False, hidden=hidden)) as store:
                return query(store)

        return await self._in_reader(run)

    async def was_damaged(self) -> bool:
        return bool(await self._in_reader(lambda: copies.quarantined(self._path)))

    async def expire_copies(self, unix_time: float) -> None:
        await self._in_reader(lambda: copies.expire(self._path, unix_time))

    async def close(self, patience_s: float) -> None:
        if self._checkpoint is not None:
            self._checkpoint.cancel()
        with suppress(TimeoutError):
            async with asyncio.timeout(patience_s):
                await self._queue.flush(patience_s)
                await self._queue.worker.call(self._disconnect)
        self._queue.close()
        self._reader.close()

    @property
    def _fault_warning(self) -> str:
        if not self.failing:
            return ""
        remedy = (
            "Close the other program that has it open."
            if "locked" in self._queue.fault or "another program" in self._queue.fault
            else "Check that the disk works, has space and can be written."
        )
        return (
            f"Transcripts are not being saved to {self._path}: {self._queue.fault}. Captions go on. {remedy}"
        )

    def _log_fault(self) -> None:
        if self.failing:
            log.warning(self._fault_warning)
        else:
            log.info("Transcripts are being saved again, with the captions that had to wait.")

    def _plan_checkpoint(self) -> None:
        if self._checkpoint is None:
            self._checkpoint = asyncio.get_running_loop().call_later(
                _CHECKPOINT_AFTER_S, self._put_checkpoint
            )

    def _put_checkpoint(self) -> None:
        self._checkpoint = None
        self._queue.put(_Checkpoint, _Checkpoint())

    async def _in_reader(self, function: Callable[[], T]) -> T:
        try:
            return await asyncio.wait_for(self._reader.call(function), _READ_PATIENCE_S)
        except (sqlite3.Error, OSError, ValueError) as error:
            raise CaptiondError(f"Cannot read {self._path}: {cause(error)}.") from None

    # The methods below run in the queue's thread.

    def _check(self) -> bool:
        """Return False if another program has the store locked."""
        try:
            self._use(Store.check)
        except sqlite3.Error as error:
            if not is_locked(error):
                raise
            return False
        return True

    def _write(self, changes: list[_Change]) -> None:
        def write(store: Store) -> None:
            store.save(change for change in changes if isinstance(change, Row))
            if lectures := [change.lecture for change in changes if isinstance(change, _Deletion)]:
                store.delete(lectures)
            elif any(isinstance(change, _Checkpoint) for change in changes):
                store.checkpoint()

        self._use(write)

    def _use(self, action: Callable[[Store], object], *, may_replace: bool = True) -> None:
        try:
            self._store = self._store or Store(self._path)
            action(self._store)
        except sqlite3.Error as error:
            self._disconnect()  # SQLite remembers that a file was read-only; a new connection looks again.
            if not (may_replace and is_corruption(error)):
                raise
            aside = copies.quarantine(self._path)
            self._damage = f"The transcripts were damaged ({error}). They are kept as {aside}."
            log.warning(self._damage)
            self.generation += 1
            self._use(action, may_replace=False)

    def _disconnect(self) -> None:
        store, self._store = self._store, None
        if store is not None:
            store.close()


def _lecture(change: _Change) -> str | None:
    return lecture_of(change) if isinstance(change, Row) else None


def _key(row: Row) -> Hashable:
    if isinstance(row, RoomRow):
        return row.room
    if isinstance(row, PauseRow):
        return row
    return type(row).__name__, lecture_of(row), row.final.seq if isinstance(row, FinalRow) else None
