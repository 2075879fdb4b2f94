"""A data folder as one zip file, and back. Every call blocks."""

import json
import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from itertools import count
from pathlib import Path, PurePosixPath

from captiond.daemon.storage import copies
from captiond.daemon.storage.data_folder import lock, sync_folder
from captiond.daemon.storage.store import FILE_NAME, Store, is_corruption
from captiond.daemon.storage.write_queue import cause
from captiond.errors import CaptiondError

_MANIFEST = "captiond-backup.json"
_VERSION = 1
# The rooms' state files are not among them: a restore must neither end a pause nor use a number again.
_FILES = ("operator-token", "room-codes.json", "courses.json", "timetable.json")
_FOLDERS = ("glossaries", "course-glossaries", "outputs")
_BAD_ARCHIVE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, RuntimeError)


def back_up(folder: Path, file: Path) -> int:
    """Write a backup, even while a daemon runs, and return how many lectures it has.

    It replaces an earlier backup, and only once it is whole.
    """
    database = folder / FILE_NAME
    try:
        if not database.exists():
            raise CaptiondError(f"There are no transcripts in {folder}; check --data-dir.")
        if file.exists() and not (file.is_file() and (not file.stat().st_size or _is_backup(file))):
            raise CaptiondError(f"{file} exists, and is not a backup. Choose another name.")
        with tempfile.TemporaryDirectory(prefix=".captiond-backup-", dir=file.parent) as scratch:
            copy, packed = Path(scratch, FILE_NAME), Path(scratch, "backup.zip")
            with closing(Store(database, writable=False)) as store:
                store.copy_to(copy)
            lectures = _check(copy)
            packed.touch(0o600)
            members = {FILE_NAME: copy} | {
                str(path.relative_to(folder)): path for path in _small_files(folder)
            }
            with zipfile.ZipFile(
                packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as archive:
                for name, path in members.items():
                    archive.write(path, name)
                archive.writestr(_MANIFEST, json.dumps({"version": _VERSION, "files": list(members)}))
            _sync(packed)
            packed.replace(file)
        sync_folder(file.parent)
    except (sqlite3.Error, OSError) as error:
        remedy = (
            "The transcripts are damaged, so keep your earlier backups"
            if is_corruption(error)
            else "Check both places, their space and your right to them"
        )
        raise CaptiondError(f"Cannot back up {folder} to {file}: {cause(error)}. {remedy}.") from None
    return lectures


def restore(file: Path, folder: Path) -> tuple[int, list[Path]]:
    """Return how many lectures the backup has, and where the folder's earlier contents are kept.

    Nothing in the folder changes until all of the backup has been unpacked and checked.
    """
    made = not folder.exists()
    try:
        with ExitStack() as stack:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                if (held := lock(folder)) is not None:
                    stack.callback(os.close, held)
            except CaptiondError:
                raise CaptiondError(f"captiond is running on {folder}. Stop it, and restore again.") from None
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".restoring-", dir=folder)))
            lectures = _unpack(file, scratch)
            return lectures, _swap(scratch, folder)
    except OSError as error:
        raise CaptiondError(
            f"Cannot restore {file} to {folder}: {cause(error)}. Nothing was changed. "
            "Check both places, the space and your right to them."
        ) from None
    finally:
        if made:
            with suppress(OSError):  # It is empty only if the restore failed.
                folder.rmdir()


def _small_files(folder: Path) -> Iterator[Path]:
    inside = (path for name in _FOLDERS for path in sorted((folder / name).glob("[!.]*")))
    return (path for path in (*(folder / name for name in _FILES), *inside) if path.is_file())


def _is_backup(file: Path) -> bool:
    with suppress(*_BAD_ARCHIVE), zipfile.ZipFile(file) as archive:
        return _MANIFEST in archive.namelist()
    return False


def _check(database: Path) -> int:
    with closing(Store(database, writable=False)) as store:
        store.check(whole=True)
        return len(store.summaries())


def _unpack(file: Path, scratch: Path) -> int:
    try:
        with zipfile.ZipFile(file) as archive:
            for name in _listed(archive):
                (target := scratch / name).parent.mkdir(mode=0o700, exist_ok=True)
                target.touch(0o600)
                with archive.open(name) as source, target.open("wb") as output:
                    shutil.copyfileobj(source, output)
                _sync(target)
        return _check(scratch / FILE_NAME)
    except (*_BAD_ARCHIVE, sqlite3.Error) as error:
        why = (
            "it is damaged, cut short or not a backup"
            if isinstance(error, zipfile.BadZipFile)
            else cause(error)
        )
        raise CaptiondError(
            f"{file} cannot be restored: {why}. Nothing was changed. Give a file that `captiond backup` made."
        ) from None
    except CaptiondError:
        raise CaptiondError(
            f"{file} was made by a newer captiond. Nothing was changed. Upgrade first."
        ) from None


def _listed(archive: zipfile.ZipFile) -> list[str]:
    """Return the backup's files, if it has them all and each belongs in a data folder."""
    present = {member.filename: member.file_size for member in archive.infolist()}
    match json.loads(archive.read(_MANIFEST)) if _MANIFEST in present else None:
        case {"version": int(version)} if version > _VERSION:
            raise CaptiondError("newer")
        case {"version": int(), "files": list(names)} if all(isinstance(name, str) for name in names):
            pass
        case _:
            raise ValueError("it is not a backup of captiond")
    for name in (FILE_NAME, *names):
        parts = PurePosixPath(name).parts
        inside = len(parts) == 2 and parts[0] in _FOLDERS and not parts[1].startswith(".")
        if not (inside or name in (FILE_NAME, *_FILES)):
            raise ValueError(f"it holds {name[:80]!r}, which is no part of a data folder")
        if name not in present or name not in names or (name == FILE_NAME and not present[name]):
            raise ValueError(f"{name[:80]} is missing from it")
    return names


def _swap(scratch: Path, folder: Path) -> list[Path]:
    """The earlier database becomes a copy like an upgrade's, which deletion and `keep_days` reach."""
    places = (
        (folder / f"replaced-{n}", (folder / FILE_NAME).with_stem(f"transcripts.replaced-{n}"))
        for n in count(1)
    )
    aside, database = next(pair for pair in places if not any(path.exists() for path in pair))
    moves = [(folder / f"{FILE_NAME}{end}", Path(f"{database}{end}")) for end in ("", *copies.JOURNALS)]
    moves += [(folder / name, aside / name) for name in (*_FILES, *_FOLDERS)]
    moves = [(old, new) for old, new in moves if old.exists()]
    moves += [(path, folder / path.name) for path in scratch.iterdir()]
    with ExitStack() as undo:
        for old, new in moves:
            if not new.parent.exists():
                new.parent.mkdir(mode=0o700)
                undo.callback(new.parent.rmdir)
            old.rename(new)
            undo.callback(new.rename, old)
        sync_folder(folder)
        undo.pop_all()
    with suppress(OSError):  # Its `keep_days` count from now.
        os.utime(database)
    return [path for path in (database, aside) if path.exists()]


def _sync(file: Path) -> None:
    with file.open("rb") as opened:
        os.fsync(opened.fileno())
