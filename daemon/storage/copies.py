"""Copies beside the database: from before a migration or a restore, and damaged ones that were set aside."""

import sqlite3
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

JOURNALS = ("-wal", "-shm", "-journal")


def backups(path: Path) -> list[Path]:
    return _copies(path, "schema") + _copies(path, "replaced")


def quarantined(path: Path) -> list[Path]:
    return _copies(path, "damaged")


def back_up(database: sqlite3.Connection, path: Path, version: int) -> None:
    copy(database, path.with_stem(f"{path.stem}.schema-{version}"))


def copy(database: sqlite3.Connection, backup: Path) -> None:
    remove(backup)  # What an interrupted attempt left.
    backup.touch(0o600)
    try:
        with closing(sqlite3.connect(backup)) as target:
            database.backup(target)
            target.execute("PRAGMA journal_mode=DELETE")  # So that the backup is always a single file.
    except sqlite3.Error:
        remove(backup)  # On a full disk, a part of it would take the last of the space.
        raise


def quarantine(path: Path) -> Path:
    """Move a damaged database and its journal to a name that is not yet taken, and return that."""
    names = (path.with_stem(f"{path.stem}.damaged-{number}") for number in count(1))
    aside = next(name for name in names if not name.exists())
    for suffix in (*JOURNALS, ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    return aside


def expire(path: Path, unix_time: float) -> None:
    """Remove the copies that have not changed since then, and so hold no lecture that has."""
    for copy in backups(path) + quarantined(path):
        if all(file.stat().st_mtime < unix_time for file in (copy, Path(f"{copy}-wal")) if file.exists()):
            remove(copy)


def remove(copy: Path) -> None:
    for suffix in (*JOURNALS, ""):
        Path(f"{copy}{suffix}").unlink(missing_ok=True)


def _copies(path: Path, kind: str) -> list[Path]:
    return sorted(path.parent.glob(f"{path.stem}.{kind}-*{path.suffix}"))
