"""The transcript store as the daemon uses it: off the event loop, and never a reason for captions to stop."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from captiond.daemon.storage.store import (
    FILE_NAME,
    FinalRow,
    LectureRow,
    RoomRow,
    Row,
    Store,
    is_corruption,
    quarantine,
)
from captiond.daemon.threads import Worker
from captiond.errors import CaptiondError

log = logging.getLogger("captiond")
T = TypeVar("T")

# The longest that a caption waits for the disk.
_PATIENCE_S = 1.5
# Rows that the disk refused are kept, up to this many, and written when it recovers.
_MAX_UNSAVED = 20_000


class AsyncStore:
    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self._worker = Worker("transcripts")
        self._unsaved: dict[Hashable, Row] = {}
        self._saving: asyncio.Task[None] | None = None
        self._store: Store | None = None  # Only the worker touches it.
        self._fault = ""
        self._damage = ""

    @property
    def warnings(self) -> list[str]:
        return [warning for warning in (self._fault, self._damage) if warning]

    @property
    def failing(self) -> bool:
        return bool(self._fault)

    async def open(self) -> None:
        """Check the store, and set it aside if it is damaged.

        Raises:
            CaptiondError: Its schema is newer than ours.
        """
        try:
            await self._worker.call(self._use, Store.check)
        except (sqlite3.Error, OSError) as error:
            self._warn(error)

    async def save(self, *rows: Row) -> None:
        """Return once the rows are stored, or it is clear that they cannot be for now."""
        for row in rows:
            self._unsaved[_key(row)] = row
        if len(self._unsaved) > _MAX_UNSAVED:
            del self._unsaved[
                next((key for key, row in self._unsaved.items() if isinstance(row, FinalRow)), _key(rows[0]))
            ]
        if self._saving is None or self._saving.done():
            self._saving = asyncio.create_task(self._save())
        # Once the disk has failed us, captions stop waiting for it.
        if not self._fault and not (await asyncio.wait([self._saving], timeout=_PATIENCE_S))[0]:
            self._warn("the disk does not answer")

    async def retry(self) -> None:
        if self._unsaved:
            await self.save(*list(self._unsaved.values())[:1])

    async def read(self, query: Callable[[Store], T]) -> T:
        """Raises `CaptiondError` if the store cannot be read."""
        try:
            return await self._worker.call(self._read, query)
        except (sqlite3.Error, OSError, ValueError) as error:
            raise CaptiondError(f"Cannot read {self._path}: {_cause(error)}.") from None

    async def delete(self, lectures: list[str]) -> None:
        """Raises `CaptiondError` if they could not be deleted."""
        self._unsaved = {key: row for key, row in self._unsaved.items() if _lecture(row) not in lectures}
        try:
            await self._worker.call(self._use, lambda store: store.delete(lectures))
        except (sqlite3.Error, OSError) as error:
            raise CaptiondError(f"Cannot delete from {self._path}: {_cause(error)}.") from None

    async def close(self, patience_s: float) -> None:
        await asyncio.wait(
            [self._worker.call(self._last_save, list(self._unsaved.values()))], timeout=patience_s
        )
        self._worker.close()

    async def _save(self) -> None:
        while batch := dict(self._unsaved):
            try:
                await self._worker.call(self._write, list(batch.values()))
            except (sqlite3.Error, OSError, CaptiondError) as error:
                self._warn(error)
                return
            self._unsaved = {key: row for key, row in self._unsaved.items() if batch.get(key) is not row}
        if self._fault:
            self._fault = ""
            log.info("Transcripts are being saved again, with the captions that had to wait.")

    def _warn(self, error: Exception | str) -> None:
        fault = (
            f"Transcripts are not being saved to {self._path}: {_cause(error)}. Captions go on. "
            "Free some space, or make the data folder writable."
        )
        if not self._fault:
            log.warning(fault)
        self._fault = fault

    # The methods below run in the worker.

    def _write(self, rows: list[Row]) -> None:
        self._use(lambda store: store.save(rows))

    def _last_save(self, rows: list[Row]) -> None:
        with suppress(sqlite3.Error, OSError, CaptiondError):
            self._write(rows)
        self._disconnect()

    def _read(self, query: Callable[[Store], T]) -> T:
        try:
            return self._use(query)
        except (sqlite3.OperationalError, OSError):
            store = Store(self._path, writable=False)
            try:
                return query(store)
            finally:
                store.close()

    def _use(self, action: Callable[[Store], T], *, may_replace: bool = True) -> T:
        try:
            self._store = self._store or Store(self._path)
            return action(self._store)
        except sqlite3.Error as error:
            self._disconnect()  # SQLite remembers that a file was read-only; a new connection looks again.
            if not (may_replace and is_corruption(error)):
                raise
            self._damage = (
                f"The transcripts were damaged ({error}). They are kept as {quarantine(self._path)}."
            )
            log.warning(self._damage)
        return self._use(action, may_replace=False)

    def _disconnect(self) -> None:
        if self._store is not None:
            self._store.close()
            self._store = None


def _lecture(row: Row) -> str | None:
    return (
        row.lecture.id if isinstance(row, LectureRow) else row.lecture if isinstance(row, FinalRow) else None
    )


def _key(row: Row) -> Hashable:
    if isinstance(row, RoomRow):
        return row.room
    return _lecture(row), row.final.seq if isinstance(row, FinalRow) else None


def _cause(error: Exception | str) -> str:
    return str(getattr(error, "strerror", None) or error)
