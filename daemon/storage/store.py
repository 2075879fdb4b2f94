"""Transcripts in SQLite. Every call blocks, and a `Store` belongs to one thread at a time."""

import sqlite3
from collections.abc import Collection, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import msgspec

from captiond.daemon.storage import copies, migrations
from captiond.errors import CaptiondError
from captiond.protocol import Final, Lecture, encode

FILE_NAME = "transcripts.db"

_BUSY_TIMEOUT_S = 0.5
_LECTURE = "room, id, name, started, first_seq, ended, seconds, updated"
# A commit returns only once it would outlive a power cut, and deleted text is overwritten.
_PRAGMAS = "PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA secure_delete=ON"


@dataclass(frozen=True)
class RoomRow:
    """If it `is_copy`, the room has a state file, which may be further on."""

    room: str
    last_seq: int
    lecture: str | None
    paused: bool
    is_copy: bool = False


@dataclass(frozen=True)
class LectureRow:
    """`seconds` is the lecture's clock at its last caption, and `updated` the Unix time of a change."""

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
    return isinstance(error, CorruptStoreError) or _code(error) in (
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_NOTADB,
    )


def is_locked(error: Exception) -> bool:
    return _code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


class Store:
    """Raises `sqlite3.Error` or `OSError` for a disk's faults, and `CaptiondError` for a newer schema.

    Opening one for writing migrates it. Reading changes nothing, so queries must suit every older schema.
    `hidden` lectures are treated as deleted already.
    """

    def __init__(self, path: Path, *, writable: bool = True, hidden: Collection[str] = ()) -> None:
        self._path, self._hidden = path, hidden
        self._db = _open_for_writing(path) if writable else _open_for_reading(path)

    def close(self) -> None:
        self._db.close()

    def check(self) -> None:
        if self._db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise CorruptStoreError("it fails SQLite's check")

    def save(self, rows: Iterable[Row]) -> None:
        """Store all of `rows`, or none. The schema lets a final give way only to a later revision of it."""
        with self._db:
            for row in rows:
                self._save(row)

    def delete(self, lectures: Collection[str]) -> None:
        """Leave nothing of these lectures in the database, its journal or its backups."""
        # Backups come first: what has left the database cannot be chosen for deletion again.
        for backup in copies.backups(self._path):
            _delete_from_backup(backup, lectures)
        _delete(self._db, lectures)
        if not self.checkpoint():
            raise sqlite3.OperationalError("another program is still reading what was deleted")

    def checkpoint(self) -> bool:
        """Move the journal's contents into the database and empty it, unless a reader prevents that."""
        return not self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def room(self, name: str) -> RoomRow | None:
        found = self._db.execute("SELECT * FROM rooms WHERE room = ?", (name,)).fetchone()
        return RoomRow(name, found[1], found[2], *map(bool, found[3:])) if found else None

    def lecture(self, identity: str) -> LectureRow | None:
        found = self._db.execute(f"SELECT {_LECTURE} FROM lectures WHERE id = ?", (identity,)).fetchone()
        if found is None or identity in self._hidden:
            return None
        room, _, name, started, first_seq, ended, seconds, updated = found
        return LectureRow(room, Lecture(identity, name, started, first_seq, bool(ended)), seconds, updated)

    def finals(self, lecture: str, *, after: int = 0, limit: int = -1) -> list[bytes]:
        """Return a lecture's finals, corrected and encoded."""
        query = "SELECT CAST(event AS BLOB) FROM finals WHERE lecture = ? AND seq > ? ORDER BY seq LIMIT ?"
        return [event for (event,) in self._db.execute(query, (lecture, after, limit))]

    def since(self, lectures: Iterable[str], after: int, limit: int) -> list[Lecture | Final]:
        """Return finals above `after`, at most `limit`, from the first of `lectures` that has any."""
        for identity in lectures:
            if (finals := self.finals(identity, after=after, limit=limit)) and (
                row := self.lecture(identity)
            ):
                return [row.lecture, *(msgspec.json.decode(final, type=Final) for final in finals)]
        return []

    def summaries(self, room: str | None = None) -> list[Summary]:
        """Return the lectures that have a name or any final, newest first. Withdrawn ones are not counted."""
        query = """
            SELECT id, room, name, started, ended,
                (SELECT count(*) FROM finals WHERE lecture = id)
                - (SELECT count(*) FROM finals WHERE lecture = id AND json_extract(event, '$.text') = ''),
                seconds
            FROM lectures
            WHERE room = coalesce(?, room)
                AND (name != '' OR EXISTS (SELECT 1 FROM finals WHERE lecture = id))
            ORDER BY started DESC, first_seq DESC
        """
        return [
            msgspec.convert(dict(zip(Summary.__struct_fields__, row, strict=True)), Summary, strict=False)
            for row in self._db.execute(query, (room,))
            if row[0] not in self._hidden
        ]

    def older_than(self, unix_time: float) -> list[str]:
        return [
            found for (found,) in self._db.execute("SELECT id FROM lectures WHERE updated < ?", (unix_time,))
        ]

    def _save(self, row: Row) -> None:
        match row:
            case RoomRow(room, last_seq, current, paused, is_copy):
                self._db.execute(
                    "REPLACE INTO rooms VALUES "
                    "(?1, max(?2, coalesce((SELECT last_seq FROM rooms WHERE room = ?1), 0)), ?3, ?4, ?5)",
                    (room, last_seq, current, paused, is_copy),
                )
                self._db.execute(
                    "UPDATE lectures SET ended = 1 WHERE NOT ended AND room = ? AND id IS NOT ?",
                    (room, current),
                )
            case LectureRow(room, lecture, seconds, updated):
                self._db.execute(
                    f"REPLACE INTO lectures ({_LECTURE}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    (
                        *(room, lecture.id, lecture.name, lecture.started),
                        *(lecture.first_seq, lecture.ended, seconds, updated),
                    ),
                )
            case FinalRow(identity, final):
                self._db.execute(
                    "REPLACE INTO finals VALUES (?, ?, ?)", (identity, final.seq, encode(final).decode())
                )


def _open_for_writing(path: Path) -> sqlite3.Connection:
    if not path.exists():
        path.touch(0o600)
    database, version = _connect(path, "mode=rw", _PRAGMAS)
    try:
        database.execute("PRAGMA journal_mode=WAL")
        if version < len(migrations.STEPS):
            if version:
                copies.back_up(database, path, version)
            migrations.migrate(database, version)
    except BaseException:
        database.close()
        raise
    return database


def _open_for_reading(path: Path) -> sqlite3.Connection:
    if path.exists():
        try:
            database, version = _connect(path, "mode=ro")
        except sqlite3.OperationalError as error:
            if is_locked(error):
                raise
            # On a full or read-only disk SQLite cannot make the journal's index, so nobody is writing.
            # Exclusive mode keeps that index in memory; `immutable` would ignore the journal altogether.
            journal = Path(f"{path}-wal")
            mode = "mode=ro&vfs=unix-none" if journal.exists() and journal.stat().st_size else "immutable=1"
            database, version = _connect(path, mode, "PRAGMA locking_mode=EXCLUSIVE")
        if version:
            return database
        database.close()
    empty = sqlite3.connect(":memory:")
    migrations.migrate(empty, 0)
    return empty


def _connect(path: Path, mode: str, pragmas: str = "") -> tuple[sqlite3.Connection, int]:
    """Return a connection to a transcript store, and the version of its schema."""
    database = sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True, timeout=_BUSY_TIMEOUT_S)
    try:
        database.executescript(pragmas)
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > len(migrations.STEPS):
            raise CaptiondError(
                f"{path} was written by a newer captiond (schema {version}; this one knows "
                f"{len(migrations.STEPS)}). Upgrade captiond, or choose another --data-dir."
            )
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        if (version or tables) and not (version and {"rooms", "lectures", "finals"} <= tables):
            raise CorruptStoreError("it has not the tables of a transcript store")
    except BaseException:
        database.close()
        raise
    return database, version


def _delete(database: sqlite3.Connection, lectures: Collection[str]) -> None:
    with database:
        database.executemany("DELETE FROM finals WHERE lecture = ?", zip(lectures))
        database.executemany("DELETE FROM lectures WHERE id = ?", zip(lectures))


def _delete_from_backup(backup: Path, lectures: Collection[str]) -> None:
    """A backup goes altogether once it is empty, or too damaged to be changed."""
    try:
        database, version = _connect(backup, "mode=rw", _PRAGMAS)
        with closing(database):
            if version:
                _delete(database, lectures)
                if database.execute("SELECT 1 FROM lectures").fetchone():
                    return
    except sqlite3.Error as error:
        if not is_corruption(error):
            raise
    copies.remove(backup)


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
