"""The data folder: its lock, the operator's token and the rooms' access codes."""

import fcntl
import logging
import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec

from captiond.daemon.storage.write_queue import WriteQueue
from captiond.errors import CaptiondError

log = logging.getLogger("captiond")

# Without the characters that are mistaken for each other on a projector: 0, O, 1, I and L.
_CODE_ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"
_CODE_LENGTH = 8


class _RoomCode(msgspec.Struct):
    code: str
    # What the settings said when this was made: a renewed code holds until they say something else.
    configured: str | None = None


class _Codes(msgspec.Struct):
    version: int = 1
    rooms: dict[str, _RoomCode] = {}


def new_code() -> str:
    return "".join(secrets.choice(_CODE_ALPHABET) for _ in range(_CODE_LENGTH))


def new_token() -> str:
    return secrets.token_urlsafe(32)


def lock(folder: Path) -> int | None:
    """Return a descriptor that holds the folder for this process, or None if it cannot be locked at all.

    The lock is on the folder itself, so it needs no space and no right to write, and a crash frees it.

    Raises:
        CaptiondError: A running daemon has it.
    """
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        os.close(descriptor)
        if isinstance(error, BlockingIOError):
            raise CaptiondError(
                f"Another captiond is using the data folder {folder}. "
                "Stop it, or give this one its own --data-dir."
            ) from None
        return None
    return descriptor


def write_atomically(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Replace a file so that a crash or a full disk leaves the old one."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            os.fchmod(descriptor, mode)
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Make a file's new name outlive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class DataFolder:
    """What cannot be saved yet is kept in memory, with a `warning`: no fault here stops captions."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.token_file = path / "operator-token"
        with suppress(OSError):  # Saving the token will report it.
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = lock(path)
        self._queue = WriteQueue[tuple[Path, bytes]]("data folder", _write_files, self._log_fault)
        self._saved_token = self._read_token()
        self.token = self._saved_token or new_token()
        self._codes_file = path / "room-codes.json"
        self._codes = _Codes()
        # While the file may still be sound, it is not overwritten, and no code that it may revoke is used.
        self._codes_unread = False
        try:
            self._codes = msgspec.json.decode(self._codes_file.read_bytes(), type=_Codes)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except (OSError, ValueError) as error:
            self._codes_unread = isinstance(error, OSError)
            log.warning("%s cannot be read, so the rooms have new access codes.", self._codes_file)

    @property
    def warning(self) -> str:
        return self._queue.fault and (
            f"Cannot write to {self.path}: {self._queue.fault}. Captions go on, but until it can be written, "
            "a restart may change the links. Check the disk and its space, or choose another --data-dir."
        )

    def save_token(self) -> None:
        if self.token != self._saved_token:
            self.save(self.token_file, f"{self.token}\n".encode())

    def save(self, file: Path, content: bytes) -> None:
        """Replace one of the folder's files as soon as the disk allows."""
        self._queue.put(file, (file, content))

    def code(self, room: str, configured: str | None, *, renew: bool = False) -> str:
        known = self._codes.rooms.get(room)
        if renew or known is None or known.configured != configured:
            code = new_code() if renew or self._codes_unread else configured or new_code()
            self._codes.rooms[room] = _RoomCode(code, configured)
            if renew or not self._codes_unread:
                self.save(self._codes_file, msgspec.json.encode(self._codes))
        return self._codes.rooms[room].code

    async def flush(self, patience_s: float) -> str:
        """Wait for all that was saved. Return why it is not on the disk, or nothing if it is."""
        return await self._queue.problem(self.path, patience_s)

    def _read_token(self) -> str | None:
        try:
            token = self.token_file.read_text("ascii").strip()
        except (OSError, ValueError):
            return None
        with suppress(OSError):
            self.token_file.chmod(0o600)
        return token if re.fullmatch(r"[\w-]{16,}", token) else None

    def _log_fault(self) -> None:
        if self.warning:
            log.warning(self.warning)
        else:
            log.info("The token and the access codes have now been saved.")


def _write_files(files: list[tuple[Path, bytes]]) -> None:
    for path, content in files:
        write_atomically(path, content)
