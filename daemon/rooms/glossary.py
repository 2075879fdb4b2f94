"""A room's glossary: a file that is watched for changes, and that the console can rewrite."""

import asyncio
import codecs
import hashlib
import logging
import re
import stat
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from captiond.daemon.storage.data_folder import write_atomically
from captiond.daemon.threads import in_thread
from captiond.decoder.scoring.terms import Term
from captiond.errors import UsageError
from captiond.streaming.glossary.reading import MAX_BYTES, glossary_text, parse, with_term
from captiond.text_encoding import LEGACY_ENCODING

log = logging.getLogger("captiond")

_POLL_S = 0.5
_RECENT_COPIES = 20
_Stamp = tuple[int, int, int] | None


class Glossary:
    """A bad file leaves the last good `terms` in force. `fallback` is the file if the user names none."""

    def __init__(self, room: str, fallback: Path) -> None:
        self.terms: Sequence[Term] = ()  # Another object only when the terms differ.
        self.changed: Callable[[], None] = lambda: None
        self._room = room
        self._path = self._fallback = fallback
        self._stamp: _Stamp = None
        self._show("", ambiguous=False)
        self._unspellable: Sequence[str] = ()
        self._problem = ""
        self._refusal = ""
        self._notice = ""
        self._turn = asyncio.Lock()

    def summary(self) -> dict[str, Any]:
        return {
            "text": self._text,
            "version": self._version,
            "terms": len(self.terms),
            "unspellable": self._unspellable,
            "problem": self._problem or self._refusal,
            "notice": self._notice,
        }

    async def use(self, path: Path | None, *, strict: bool) -> None:
        async with self._turn:
            self._path = path or self._fallback
            await self._load(strict=strict and path is not None)

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(_POLL_S)
            async with self._turn:
                await self._refresh()

    async def save(self, text: str, version: str | None = None) -> dict[str, str]:
        """Replace the text, and return its version and the name of any copy that was made of the old file.

        Raises:
            UsageError: The text is not a glossary, or `version` is not that of the text it would replace.
        """
        async with self._turn:
            await self._refresh()
            if version not in (None, self._version) and text != self._text:
                raise UsageError(
                    "The glossary was changed elsewhere while you were editing it, so nothing was saved. "
                    "Add your changes to the new text."
                )
            copy = await self._save(text, ambiguous=False)
            return {"version": self._version, "copy": copy}

    async def add(self, term: str) -> None:
        async with self._turn:
            await self._refresh()
            if self._problem and self._stamp is not None:
                raise UsageError(f"Mend the glossary first: {self._problem}")
            # ASCII is the same in every old encoding, so it can be added without knowing which this is.
            if self._ambiguous and not term.isascii():
                raise UsageError(f"Save {self._path.name} as UTF-8 first, or save its text on the console.")
            if (text := await in_thread(with_term, self._text, term)) != self._text:
                await self._save(text, ambiguous=self._ambiguous)

    def applied(self, unspellable: Sequence[str]) -> None:
        self._unspellable, self._refusal = unspellable, ""
        log.info("Room %s: the glossary has %d terms.", self._room, len(self.terms))
        if unspellable:
            log.warning(
                "Room %s: the model cannot spell %d of them: %s. "
                "Say how each sounds, as in `H2O = aitch two oh`.",
                *(self._room, len(unspellable), ", ".join(unspellable[:20])),
            )

    def refused(self, reason: str) -> None:
        self._refusal = reason
        log.warning("Room %s: the glossary is not in force: %s", self._room, reason)

    async def _refresh(self) -> None:
        if await in_thread(_stamp, self._path) != self._stamp:
            await self._load()

    async def _load(self, *, strict: bool = False) -> None:
        self._stamp = await in_thread(_stamp, self._path)
        try:
            absent = self._stamp is None and self._path == self._fallback
            text, ambiguous = ("", False) if absent else await in_thread(glossary_text, self._path)
            self._show(text, ambiguous=ambiguous)
            await self._take(text, ambiguous=ambiguous)
        except UsageError as error:
            self._problem = str(error) if str(self._path) in str(error) else f"{self._path}: {error}"
            if strict:
                raise UsageError(self._problem) from None
            log.warning("Room %s: the glossary stays as it was: %s", self._room, self._problem)

    async def _save(self, text: str, *, ambiguous: bool) -> str:
        data = text.encode(LEGACY_ENCODING if ambiguous else "utf-8")
        if len(data) > MAX_BYTES:
            raise UsageError(f"The glossary is over {MAX_BYTES:,} bytes; keep only this course's terms.")
        await self._take(text, ambiguous=ambiguous)
        self._show(text, ambiguous=ambiguous)
        try:
            self._stamp, copy = await in_thread(_write, self._path, data)
        except OSError as error:
            raise UsageError(
                f"It is in force, but lost at a restart: {self._path}: {error.strerror}."
            ) from None
        if copy:
            log.info("Room %s: the glossary's earlier text is kept beside it, as %s.", self._room, copy)
        return copy

    def _show(self, text: str, *, ambiguous: bool) -> None:
        self._text, self._ambiguous = text, ambiguous
        # A digest needs no storage, and still holds after a restart.
        self._version = hashlib.blake2b(text.encode(), digest_size=8).hexdigest()

    async def _take(self, text: str, *, ambiguous: bool) -> None:
        terms, notices = await in_thread(lambda: parse(text, ambiguous=ambiguous))
        notice = " ".join(notices)
        if notice and notice != self._notice:
            log.warning("Room %s: %s: %s", self._room, self._path, notice)
        self._problem, self._notice = "", notice
        if terms != self.terms:
            self.terms = terms
            self.changed()


def _stamp(path: Path) -> _Stamp:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_ctime_ns


def _write(path: Path, data: bytes) -> tuple[_Stamp, str]:
    """Replace the file, but copy it first unless all that it holds will still be there."""
    path = path.resolve()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    old, mode = (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) if path.is_file() else (b"", 0o600)
    if old.startswith(codecs.BOM_UTF8):  # Without it, Excel misreads the file.
        data = codecs.BOM_UTF8 + data
    copy = "" if data.startswith(old) else _keep_copy(path, old, mode)
    write_atomically(path, data, mode)
    return _stamp(path), copy


def _keep_copy(path: Path, data: bytes, mode: int) -> str:
    """The first copy is the user's own file, so it is kept for good; of the others, only the latest are."""

    def named(number: int) -> Path:
        return path.with_name(f"{path.stem}.backup-{number}{path.suffix}")

    pattern = re.compile(rf"{re.escape(path.stem)}\.backup-([1-9][0-9]*){re.escape(path.suffix)}")
    numbers = sorted(
        int(found[1]) for file in path.parent.iterdir() if (found := pattern.fullmatch(file.name))
    )
    copy = named(max(numbers, default=0) + 1)
    write_atomically(copy, data, mode)
    for number in numbers[1 : 1 - _RECENT_COPIES]:
        named(number).unlink(missing_ok=True)
    return copy.name
