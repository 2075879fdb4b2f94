"""What a room's outputs must still know after a restart. It holds secrets, so only its owner can read it."""

import asyncio
import logging
from pathlib import Path

import msgspec

from captiond.daemon.storage.data_folder import write_atomically
from captiond.daemon.threads import in_thread

log = logging.getLogger("captiond")

_VERSION = 1


class SavedMeeting(msgspec.Struct, frozen=True):
    """A meeting from the console. `lapses` is a Unix time."""

    url: str
    service: str
    lapses: float
    language: str | None = None


class _Saved(msgspec.Struct):
    version: int = _VERSION
    published: int | None = None
    pasted: dict[str, SavedMeeting] = {}
    posted: dict[str, int] = {}


class OutputState:
    """Making one blocks. A file that cannot be read or written costs only what it would have kept."""

    def __init__(self, path: Path) -> None:
        self._path = path
        saved = _Saved()
        try:
            saved = msgspec.json.decode(path.read_bytes(), type=_Saved)
            if saved.version != _VERSION:
                saved = _Saved()
                raise ValueError("another version's")
        except (OSError, ValueError) as error:
            if not isinstance(error, FileNotFoundError | NotADirectoryError):
                log.warning("%s cannot be read; paste this room's meeting links again.", path)
        # The last final that the broker took.
        self.published = saved.published
        # By output id: meetings from the console, and the number of each meeting's last post.
        self.pasted = saved.pasted
        self.posted = saved.posted
        self._written = self._content()
        self._saving: asyncio.Task[None] | None = None
        self._failing = False

    def save(self) -> None:
        """Write any change, without waiting for the disk."""
        if self._saving is None or self._saving.done():
            self._saving = asyncio.create_task(self._save())

    async def saved(self, patience_s: float) -> None:
        self.save()
        assert self._saving is not None
        await asyncio.wait([self._saving], timeout=patience_s)

    def _content(self) -> bytes:
        return msgspec.json.encode(_Saved(_VERSION, self.published, self.pasted, self.posted))

    async def _save(self) -> None:
        while (content := self._content()) != self._written:
            try:
                await in_thread(self._write, content)
            except OSError as error:
                if not self._failing:
                    log.warning(
                        "Cannot write %s: %s. A restart will forget meetings.", self._path, error.strerror
                    )
                self._failing = True
                return
            self._written, self._failing = content, False

    def _write(self, content: bytes) -> None:
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        write_atomically(self._path, content)
