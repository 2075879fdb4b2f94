"""Transcripts in SQLite. Every call blocks, and a `Store` belongs to one thread at a time."""

import secrets
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

import msgspec

from captiond.daemon.storage import copies, migrations, search, translations
from captiond.daemon.storage.rows import (
    Age,
    FinalRow,
    Hit,
    HoldRow,
    LectureRow,
    PauseRow,
    RoomRow,
    Row,
    StoredLecture,
    Summary,
    Timing,
    TimingRow,
    TranslationRow,
    lecture_of,
)
from captiond.errors import CaptiondError
from captiond.protocol import Final, Lecture, Translation, encode

FILE_NAME = "transcripts.db"

_BUSY_TIMEOUT_S = 0.5
_LECTURE = "room, id, name, started, first_seq, ended, seconds, updated"
_DETAILED = "lectures LEFT JOIN details ON details.lecture = id"
_NEWEST_FIRST = "ORDER BY started DESC, first_seq DESC"
_FINAL = msgspec.json.Decoder(Final)
# Reading more would hold up the start. Damage to captions then shows when they are used or backed up.
_CHECKED_WHOLE_BYTES = 32 << 20
# A commit returns only once it would outlive a power cut, and deleted text is overwritten.
_PRAGMAS = "PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA secure_delete=ON"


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

    Opening one for writing migrates it. Reading changes nothing: a table that the file lacks reads as empty.
    `hidden` lectures are treated as deleted already.
    """

    def __init__(self, path: Path, *, writable: bool = True, hidden: Collection[str] = ()) -> None:
        self._path, self._hidden = path, hidden
        self._db = _open_for_writing(path) if writable else _open_for_reading(path)

    def close(self) -> None:
        self._db.close()

    def check(self, *, whole: bool = False) -> None:
        whole = whole or self._path.stat().st_size <= _CHECKED_WHOLE_BYTES
        for part in ("1",) if whole else ("rooms", "lectures", "details"):
            if self._db.execute(f"PRAGMA main.quick_check({part})").fetchone() != ("ok",):
                raise CorruptStoreError("it fails SQLite's check")

    def save(self, rows: Iterable[Row]) -> None:
        """Store all of `rows`, or none. The schema lets a final give way only to a later revision of it."""
        # Translations come last, to be checked against the finals that come with them.
        rows = sorted(rows, key=lambda row: isinstance(row, TranslationRow))
        with self._db:
            changes = {
                (lecture, isinstance(row, TranslationRow)) for row in rows for lecture in self._save(row)
            }
            for lecture, translated in changes:
                self._note_change(lecture, secrets.token_hex(6), reindex=not translated)

    def delete(self, lectures: Collection[str]) -> None:
        """Leave nothing of these lectures in the database, its journal or its backups."""
        # Backups come first: what has left the database cannot be chosen for deletion again.
        for backup in copies.backups(self._path):
            _delete_from_backup(backup, lectures)
        with self._db:
            _erase(self._db, lectures)
        if not self.checkpoint():
            raise sqlite3.OperationalError("another program is still reading what was deleted")

    def checkpoint(self) -> bool:
        """Move the journal's contents into the database and empty it, unless a reader prevents that."""
        return not self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def has_rooms(self) -> bool:
        """Tell whether a daemon has run on this store. A relay's has only copies of lectures."""
        return bool(self._db.execute("SELECT 1 FROM rooms").fetchone())

    def room(self, name: str) -> RoomRow | None:
        found = self._db.execute("SELECT * FROM rooms WHERE room = ?", (name,)).fetchone()
        return RoomRow(name, found[1], found[2], *map(bool, found[3:])) if found else None

    def lecture(self, identity: str) -> LectureRow | None:
        found = self._db.execute(
            f"SELECT {_LECTURE}, course FROM {_DETAILED} WHERE id = ?", (identity,)
        ).fetchone()
        if found is None or identity in self._hidden:
            return None
        room, _, name, started, first_seq, ended, seconds, updated, course = found
        return LectureRow(
            room, Lecture(identity, name, started, first_seq, bool(ended), course), seconds, updated
        )

    def finals(self, lecture: str, *, after: int = 0, limit: int = -1) -> list[bytes]:
        """Return a lecture's finals, corrected and encoded."""
        query = "SELECT CAST(event AS BLOB) FROM finals WHERE lecture = ? AND seq > ? ORDER BY seq LIMIT ?"
        return [event for (event,) in self._db.execute(query, (lecture, after, limit))]

    def translations(self, lecture: str) -> list[Translation]:
        return translations.read(self._db, lecture)

    def since(self, lectures: Iterable[str], after: int, limit: int) -> list[Lecture | Final]:
        """Return finals above `after`, at most `limit`, from the first of `lectures` that has any."""
        for identity in lectures:
            if (finals := self.finals(identity, after=after, limit=limit)) and (
                row := self.lecture(identity)
            ):
                return [row.lecture, *(msgspec.json.decode(final, type=Final) for final in finals)]
        return []

    def whole(self, identity: str) -> StoredLecture | None:
        """Return a lecture as it stood at one moment."""
        with self._snapshot():
            if (row := self.lecture(identity)) is None:
                return None
            details = self._db.execute(
                "SELECT held, timing, stamp FROM details WHERE lecture = ?", (identity,)
            )
            held, timing, stamp = details.fetchone() or (False, "{}", "")
            pauses = self._db.execute(
                "SELECT start, end FROM pauses WHERE lecture = ? ORDER BY end", (identity,)
            )
            return StoredLecture(
                *(row.room, row.lecture, row.seconds, row.updated, bool(held)),
                msgspec.json.decode(timing, type=Timing),
                pauses.fetchall(),
                stamp,
                list(map(_FINAL.decode, self.finals(identity))),
                self.translations(identity),
            )

    def summaries(
        self, room: str | None = None, *, course: str | None = None, lecture: str | None = None
    ) -> list[Summary]:
        """Return the lectures that have a name or any final, newest first. Withdrawn ones are not counted."""
        query = f"""
            SELECT id, room, name, started, ended,
                (SELECT count(*) FROM finals WHERE lecture = id)
                - (SELECT count(*) FROM finals WHERE lecture = id AND json_extract(event, '$.text') = ''),
                seconds, course, coalesce(held, 0)
            FROM {_DETAILED}
            WHERE room = coalesce(?1, room) AND (?2 IS NULL OR course = ?2) AND id = coalesce(?3, id)
                AND (name != '' OR EXISTS (SELECT 1 FROM finals WHERE lecture = id))
            {_NEWEST_FIRST}
        """
        return [
            msgspec.convert(dict(zip(Summary.__struct_fields__, row, strict=True)), Summary, strict=False)
            for row in self._db.execute(query, (room, course, lecture))
            if row[0] not in self._hidden
        ]

    def search(self, course: str, phrase: str, *, with_held: bool, limit: int) -> list[Hit]:
        """Return the first matches, in the newest lectures first."""
        lectures = f"SELECT id, name, started FROM {_DETAILED} WHERE course = ? AND held <= ? {_NEWEST_FIRST}"
        hits, folded = [], search.fold(phrase)
        with self._snapshot():
            spans = (
                (lecture, first, last)
                for lecture in self._db.execute(lectures, (course, with_held)).fetchall()
                if folded and lecture[0] not in self._hidden
                for first, last in search.matches(self._db, lecture[0], folded)
            )
            for (identity, name, started), first, last in islice(spans, limit):
                finals = list(
                    map(_FINAL.decode, self.finals(identity, after=first - 1, limit=last - first + 1))
                )
                text = " ".join(final.text for final in finals if final.text and final.seq <= last)
                hits.append(Hit(identity, name, started, first, finals[0].start, text, finals[0].speaker))
        return hits

    def stamps(self, room: str) -> dict[str, str]:
        """Return the stamp of each of a room's lectures that relays may copy."""
        query = f"""
            SELECT id, stamp FROM {_DETAILED} WHERE room = ? AND course IS NOT NULL AND ended AND NOT held
            ORDER BY id
        """
        return {id_: stamp for id_, stamp in self._db.execute(query, (room,)) if id_ not in self._hidden}

    def ages(self) -> list[Age]:
        return [Age(*row) for row in self._db.execute(f"SELECT id, room, course, updated FROM {_DETAILED}")]

    def copy_to(self, path: Path) -> None:
        copies.copy(self._db, path)

    @contextmanager
    def _snapshot(self) -> Iterator[None]:
        self._db.execute("BEGIN")
        try:
            yield
        finally:
            self._db.rollback()

    def _save(self, row: Row) -> list[str]:
        """Return the lectures that this changes."""
        match row:
            case RoomRow(room, last_seq, current, paused, is_copy):
                self._db.execute(
                    "REPLACE INTO rooms VALUES "
                    "(?1, max(?2, coalesce((SELECT last_seq FROM rooms WHERE room = ?1), 0)), ?3, ?4, ?5)",
                    (room, last_seq, current, paused, is_copy),
                )
                left = "NOT ended AND room = ? AND id IS NOT ?"
                ended = [
                    id_
                    for (id_,) in self._db.execute(f"SELECT id FROM lectures WHERE {left}", (room, current))
                ]
                self._db.execute(f"UPDATE lectures SET ended = 1 WHERE {left}", (room, current))
                return ended
            case LectureRow(room, lecture, seconds, updated, starts_held):
                self._db.execute(
                    f"REPLACE INTO lectures ({_LECTURE}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    (
                        *(room, lecture.id, lecture.name, lecture.started),
                        *(lecture.first_seq, lecture.ended, seconds, updated),
                    ),
                )
                self._db.execute(
                    "INSERT OR IGNORE INTO details (lecture, held) VALUES (?, ?)", (lecture.id, starts_held)
                )
                self._set(lecture.id, "course", lecture.course)
            case FinalRow(identity, final):
                self._db.execute(
                    "REPLACE INTO finals VALUES (?, ?, ?)", (identity, final.seq, encode(final).decode())
                )
            case TranslationRow(identity, translation, texts):
                finals = self.finals(identity, after=translation.first_seq - 1, limit=len(texts))
                if tuple(_FINAL.decode(final).text for final in finals) != texts:
                    return []
                translations.write(self._db, identity, translation)
            case PauseRow(identity, start, end):
                self._db.execute("REPLACE INTO pauses VALUES (?, ?, ?)", (identity, start, end))
            case HoldRow(identity, held):
                self._set(identity, "held", held)
            case TimingRow(identity, timing):
                self._set(identity, "timing", msgspec.json.encode(timing).decode())
            case StoredLecture():
                self._save_copy(row)
                return []
        return [lecture_of(row) or ""]

    def _save_copy(self, copy: StoredLecture) -> None:
        identity = copy.lecture.id
        _erase(self._db, [identity])
        rows: list[Row] = [
            LectureRow(copy.room, copy.lecture, copy.seconds, copy.updated, copy.held),
            TimingRow(identity, copy.timing),
            *(PauseRow(identity, *pause) for pause in copy.pauses),
            *(FinalRow(identity, final) for final in copy.finals),
        ]
        for row in rows:
            self._save(row)
        for translation in copy.translations:
            translations.write(self._db, identity, translation)
        self._note_change(identity, copy.stamp)

    def _set(self, lecture: str, column: str, value: object) -> None:
        self._db.execute(
            f"INSERT INTO details (lecture, {column}) VALUES (?1, ?2) "
            f"ON CONFLICT (lecture) DO UPDATE SET {column} = ?2 WHERE {column} IS NOT ?2",
            (lecture, value),
        )

    def _note_change(self, identity: str, stamp: str, *, reindex: bool = True) -> None:
        """Until it has ended, a lecture has no stamp and no text to search: each final would change them."""
        row = self.lecture(identity)
        if row is None:  # It was deleted while it was being corrected.
            _erase(self._db, [identity])
        elif row.lecture.course and row.lecture.ended:
            self._set(identity, "stamp", stamp)
            if reindex:
                search.index(self._db, identity)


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
            if version < len(migrations.STEPS):
                # SQLite looks for a table here only if the file lacks it.
                database.execute("ATTACH ':memory:' AS later")
                with closing(_empty()) as empty:
                    database.deserialize(empty.serialize(), name="later")
            return database
        database.close()
    return _empty()


def _empty() -> sqlite3.Connection:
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


def _erase(database: sqlite3.Connection, lectures: Collection[str]) -> None:
    """The database may have an older schema."""
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    for table in sorted(tables & {"finals", "translations", "details", "pauses", "search_texts"}):
        database.executemany(f"DELETE FROM {table} WHERE lecture = ?", zip(lectures))
    database.executemany("DELETE FROM lectures WHERE id = ?", zip(lectures))


def _delete_from_backup(backup: Path, lectures: Collection[str]) -> None:
    """A backup goes altogether once it is empty, or too damaged to be changed."""
    try:
        database, version = _connect(backup, "mode=rw", _PRAGMAS)
        with closing(database):
            if version:
                with database:
                    _erase(database, lectures)
                if database.execute("SELECT 1 FROM lectures").fetchone():
                    return
    except CaptiondError:
        return  # A newer release wrote it, so it can only expire whole.
    except sqlite3.Error as error:
        if not is_corruption(error):
            raise
    copies.remove(backup)


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
