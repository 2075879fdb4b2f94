"""Transcripts in SQLite. Every call blocks, and a `Store` belongs to one thread at a time."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from captiond.errors import CaptiondError
from captiond.protocol import Final, Lecture, encode

FILE_NAME = "transcripts.db"
SCHEMA_VERSION = 1

_SCHEMA = f"""
BEGIN;
CREATE TABLE rooms (room TEXT PRIMARY KEY, last_seq INTEGER NOT NULL, lecture TEXT, paused INTEGER NOT NULL);
CREATE TABLE lectures (
    id TEXT PRIMARY KEY, room TEXT NOT NULL, name TEXT NOT NULL, started TEXT NOT NULL,
    first_seq INTEGER NOT NULL, ended INTEGER NOT NULL, seconds REAL NOT NULL, updated REAL NOT NULL
);
CREATE TABLE finals (
    lecture TEXT NOT NULL, seq INTEGER NOT NULL, event TEXT NOT NULL, PRIMARY KEY (lecture, seq)
);
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""
_LECTURE = "room, id, name, started, first_seq, ended, seconds, updated"


@dataclass(frozen=True)
class RoomRow:
    room: str
    last_seq: int
    lecture: str | None
    paused: bool


@dataclass(frozen=True)
class LectureRow:
    """`seconds` is the lecture's clock at its last caption, and `updated` the Unix time of that."""

    room: str
    lecture: Lecture
    seconds: float
    updated: float


@dataclass(frozen=True)
class FinalRow:
    lecture: str
    final: Final


Row = RoomRow | LectureRow | FinalRow


class Summary(msgspec.Struct, frozen=True):
    id: str
    room: str
    name: str
    started: str
    ended: bool
    captions: int
    seconds: float


class CorruptStoreError(sqlite3.DatabaseError):
    """The file is not a sound transcript store."""


def is_corruption(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return isinstance(error, CorruptStoreError) or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def quarantine(path: Path) -> Path:
    """Move a damaged store and its journal to a name that is not yet taken, and return that."""
    names = (path.with_name(f"{path.stem}.damaged-{number}{path.suffix}") for number in count(1))
    aside = next(name for name in names if not name.exists())
    for suffix in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    return aside


class Store:
    """Raises `sqlite3.Error` or `OSError` for a disk's faults, and `CaptiondError` for a newer schema."""

    def __init__(self, path: Path, *, writable: bool = True) -> None:
        if writable and not path.exists():
            path.touch(0o600)
        self._path = path
        try:
            self._connect("mode=rw" if writable else "mode=ro", writable)
        except sqlite3.OperationalError:
            if writable:
                raise
            # Where SQLite cannot make its shared-memory file, nobody is writing either.
            self._connect("immutable=1", writable)

    def close(self) -> None:
        self._db.close()

    def check(self) -> None:
        if self._db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise CorruptStoreError("it fails SQLite's check")

    def save(self, rows: Iterable[Row]) -> None:
        """Insert or replace all of `rows`, or none."""
        with self._db:
            for row in rows:
                table, values = _columns(row)
                self._db.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(values))})", values)

    def delete(self, lectures: list[str]) -> None:
        with self._db:
            self._db.executemany("DELETE FROM finals WHERE lecture = ?", zip(lectures))
            self._db.executemany("DELETE FROM lectures WHERE id = ?", zip(lectures))
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # Or the text would linger in the journal.

    def room(self, name: str) -> RoomRow | None:
        found = self._db.execute(
            "SELECT last_seq, lecture, paused FROM rooms WHERE room = ?", (name,)
        ).fetchone()
        return RoomRow(name, found[0], found[1], bool(found[2])) if found else None

    def lecture(self, identity: str) -> LectureRow | None:
        found = self._db.execute(f"SELECT {_LECTURE} FROM lectures WHERE id = ?", (identity,)).fetchone()
        if found is None:
            return None
        room, _, name, started, first_seq, ended, seconds, updated = found
        return LectureRow(room, Lecture(identity, name, started, first_seq, bool(ended)), seconds, updated)

    def finals(self, lecture: str) -> list[bytes]:
        """Return a lecture's finals, corrected and encoded."""
        query = "SELECT CAST(event AS BLOB) FROM finals WHERE lecture = ? ORDER BY seq"
        return [event for (event,) in self._db.execute(query, (lecture,))]

    def since(self, room: str, after: int, limit: int) -> list[Lecture | Final]:
        """Return a room's first `limit` finals above `after`, each lecture's preceded by that lecture."""
        query = (
            "SELECT lecture, event FROM lectures JOIN finals ON lecture = id "
            "WHERE room = ? AND seq > ? ORDER BY seq LIMIT ?"
        )
        events: list[Lecture | Final] = []
        previous = None
        for lecture, event in self._db.execute(query, (room, after, limit)).fetchall():
            if lecture != previous and (row := self.lecture(lecture)):
                events.append(row.lecture)
            events.append(msgspec.json.decode(event, type=Final))
            previous = lecture
        return events

    def summaries(self, room: str | None = None) -> list[Summary]:
        """Return the lectures that have a name or any text, newest first."""
        query = (
            "SELECT id, room, name, started, ended, "
            "(SELECT count(*) FROM finals WHERE lecture = id) AS n, seconds "
            "FROM lectures WHERE room = coalesce(?, room) AND (n > 0 OR name != '') "
            "ORDER BY started DESC, first_seq DESC"
        )
        rows = self._db.execute(query, (room,))
        return [
            msgspec.convert(dict(zip(Summary.__struct_fields__, r, strict=True)), Summary, strict=False)
            for r in rows
        ]

    def older_than(self, unix_time: float) -> list[str]:
        return [
            found for (found,) in self._db.execute("SELECT id FROM lectures WHERE updated < ?", (unix_time,))
        ]

    def _connect(self, mode: str, writable: bool) -> None:
        self._db = sqlite3.connect(f"{self._path.absolute().as_uri()}?{mode}", uri=True, timeout=0.5)
        try:
            self._prepare(writable)
        except BaseException:
            self._db.close()
            raise

    def _prepare(self, writable: bool) -> None:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > SCHEMA_VERSION:
            raise CaptiondError(
                f"{self._path} was written by a newer captiond (schema {version}; this one knows "
                f"{SCHEMA_VERSION}). Upgrade captiond, or choose another --data-dir."
            )
        tables = {name for (name,) in self._db.execute("SELECT name FROM sqlite_master")}
        if (version or tables) and not (version and {"rooms", "lectures", "finals"} <= tables):
            raise CorruptStoreError("it has not the tables of a transcript store")
        if writable:
            # A commit then outlives the process without waiting for the disk.
            self._db.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON"
            )
            if version == 0:
                self._db.executescript(_SCHEMA)


def _columns(row: Row) -> tuple[str, tuple[Any, ...]]:
    match row:
        case RoomRow():
            return "rooms", (row.room, row.last_seq, row.lecture, row.paused)
        case LectureRow(room, about, seconds, updated):
            values = (
                room,
                about.id,
                about.name,
                about.started,
                about.first_seq,
                about.ended,
                seconds,
                updated,
            )
            return f"lectures ({_LECTURE})", values
        case FinalRow(lecture, final):
            return "finals", (lecture, final.seq, encode(final).decode())
