"""A room's glossary: a file that is watched for changes, and that the console can rewrite."""

import asyncio
import logging
import stat
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from captiond.daemon.storage.data_folder import write_atomically
from captiond.daemon.threads import in_thread
from captiond.decoder.scoring.terms import Term
from captiond.errors import UsageError
from captiond.streaming.glossary.reading import MAX_BYTES, glossary_text, parse_glossary

log = logging.getLogger("captiond")

_POLL_S = 0.5
_Stamp = tuple[int, int, int] | None


class Glossary:
    """A bad file leaves the last good `terms` in force. `fallback` is the file if the user names none."""

    def __init__(self, room: str, fallback: Path) -> None:
        self.terms: Sequence[Term] = ()  # Another object only when the terms differ.
        self.changed: Callable[[], None] = lambda: None
        self._room = room
        self._path = self._fallback = fallback
        self._stamp: _Stamp = None
        self._text = ""
        self._unspellable: Sequence[str] = ()
        self._problem = ""
        self._refusal = ""
        self._turn = asyncio.Lock()

    def summary(self) -> dict[str, Any]:
        counts = {"terms": len(self.terms), "unspellable": self._unspellable}
        return {"text": self._text, **counts, "problem": self._problem or self._refusal}

    async def use(self, path: Path | None, *, strict: bool) -> None:
        async with self._turn:
            self._path = path or self._fallback
            await self._load(strict=strict and path is not None)

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(_POLL_S)
            async with self._turn:
                if await in_thread(_stamp, self._path) != self._stamp:
                    await self._load()

    async def save(self, text: str) -> None:
        """Raises `UsageError`, and changes nothing, if the text is not a glossary."""
        async with self._turn:
            await self._save(text)

    async def add(self, term: str) -> None:
        async with self._turn:
            if await in_thread(_stamp, self._path) != self._stamp:
                await self._load()
            if self._problem and self._stamp is not None:
                raise UsageError(f"Mend the glossary first: {self._problem}")
            if all(known.text != term for known in self.terms):
                await self._save("\n".join([*self._text.splitlines(), _line_for(term), ""]))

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

    async def _load(self, *, strict: bool = False) -> None:
        self._stamp = await in_thread(_stamp, self._path)
        try:
            absent = self._stamp is None and self._path == self._fallback
            self._text = "" if absent else await in_thread(glossary_text, self._path)
            self._take(await in_thread(parse_glossary, self._text))
        except UsageError as error:
            self._problem = str(error) if str(self._path) in str(error) else f"{self._path}: {error}"
            if strict:
                raise UsageError(self._problem) from None
            log.warning("Room %s: the glossary stays as it was: %s", self._room, self._problem)

    async def _save(self, text: str) -> None:
        if len(text.encode()) > MAX_BYTES:
            raise UsageError(f"The glossary is over {MAX_BYTES:,} bytes; keep only this course's terms.")
        terms = await in_thread(parse_glossary, text)
        self._text = text
        self._take(terms)
        try:
            self._stamp = await in_thread(_write, self._path, text)
        except OSError as error:
            raise UsageError(
                f"It is in force, but lost at a restart: {self._path}: {error.strerror}."
            ) from None

    def _take(self, terms: Sequence[Term]) -> None:
        self._problem = ""
        if terms != self.terms:
            self.terms = terms
            self.changed()


def _line_for(term: str) -> str:
    """Quoted, a term keeps the commas that would otherwise divide it."""
    for line in (term, '"{}"'.format(term.replace('"', '""'))):
        if [found.text for found in parse_glossary(f"first\n{line}")[1:]] == [term]:
            return line
    return term


def _stamp(path: Path) -> _Stamp:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_ctime_ns


def _write(path: Path, text: str) -> _Stamp:
    path = path.resolve()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(path, text.encode(), stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o600)
    return _stamp(path)
