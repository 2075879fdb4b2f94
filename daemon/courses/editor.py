"""Changing stored lectures, one edit at a time, with undo. It checks no credential."""

import asyncio
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from captiond.daemon.commands import MAX_CAPTION, one_line
from captiond.daemon.courses import edits, subtitles
from captiond.daemon.courses.edits import Edit
from captiond.daemon.courses.edits import parse_edit as parse_edit
from captiond.daemon.courses.library import Library
from captiond.daemon.storage.async_store import AsyncStore
from captiond.daemon.storage.rows import FinalRow, HoldRow, LectureRow, StoredLecture, Timing, TimingRow
from captiond.daemon.threads import in_thread
from captiond.errors import CaptiondError, UsageError
from captiond.protocol import Final

_DURABLE_S = 2.0
_UNDO_STEPS, _UNDO_LECTURES = 100, 20
_MAX_TERMS = 10


class LiveLecture(Protocol):
    """The room that is showing a lecture. Changes go through it, so that its readers get them."""

    async def amend(self, lecture: str, finals: Sequence[Final]) -> None: ...

    async def rename(self, lecture: str, name: str) -> None: ...

    async def delete(self, lecture: str) -> None: ...


class Outcome(Struct, frozen=True):
    """The captions that changed, the `terms` to offer to the glossary, and the steps left to `undo`."""

    changed: int
    finals: list[Final]
    terms: list[str]
    undo: int


@dataclass(frozen=True)
class _Change:
    """Each caption as it is and as it is to be, and anything else that is to be different."""

    finals: Sequence[tuple[Final, Final]] = ()
    name: str | None = None
    timing: Timing | None = None


class Editor:
    """What undo needs is kept only in memory, so that a removed passage leaves the disk at once.

    A refusal raises `UsageError` and changes nothing. A disk's fault raises `CaptiondError`.
    """

    def __init__(self, store: AsyncStore, live: Callable[[str], LiveLecture | None] = lambda _: None) -> None:
        self._store, self._library, self._live = store, Library(store), live
        self._turn = asyncio.Lock()
        self._history: dict[str, deque[_Change]] = {}

    def undo_depth(self, lecture: str) -> int:
        return len(self._history.get(lecture, ()))

    async def apply(self, lecture: str, edit: Edit) -> Outcome:
        async with self._turn:
            stored = await self._read(lecture)
            match edit:
                case edits.Undo():
                    return await self._undo(stored)
                case edits.Hold(held):
                    self._store.put(HoldRow(lecture, held))
                    change = _Change()
                case edits.Rename(name):
                    change = _Change(name=name)
                case edits.Shift(seconds):
                    change = _Change(timing=replace(stored.timing, shift=round(seconds, 3)))
                case edits.SetSpeaker() | edits.NameSpeaker():
                    change = _revising(stored, {}, edits.new_speakers(edit, stored.finals))
                case _:
                    change = _revising(stored, await in_thread(edits.new_texts, edit, stored.finals), {})
            return await self._make(stored, change)

    async def import_subtitles(self, lecture: str, data: bytes) -> Outcome:
        """Take the words, the speakers and the times of an edited srt or vtt file of this lecture."""
        async with self._turn:
            stored = await self._read(lecture)
            texts, speakers, timing = await in_thread(subtitles.compare, stored, data)
            return await self._make(stored, _revising(stored, texts, speakers, timing))

    async def delete(self, lecture: str) -> None:
        async with self._turn:
            if not (await self._read(lecture)).lecture.ended:
                raise UsageError(
                    "That lecture is still going on. End it first, or delete it from the console."
                )
            self._history.pop(lecture, None)
            if live := self._live(lecture):
                await live.delete(lecture)
            else:
                self._store.delete(lecture)
            await self._check_durable()

    async def _read(self, lecture: str) -> StoredLecture:
        if problem := await self._store.flush(_DURABLE_S):
            raise CaptiondError(f"Nothing was changed: {problem}. Try again when the disk works.")
        return await self._library.read(lecture)

    async def _make(self, stored: StoredLecture, change: _Change) -> Outcome:
        identity = stored.lecture.id
        finals = await self._write(stored, change)
        back = _Change(
            [(new, old) for old, new in change.finals],
            None if change.name in (None, stored.lecture.name) else stored.lecture.name,
            None if change.timing in (None, stored.timing) else stored.timing,
        )
        if back.finals or back.name is not None or back.timing is not None:
            self._history[identity] = self._history.pop(identity, deque(maxlen=_UNDO_STEPS))
            self._history[identity].append(back)
            if len(self._history) > _UNDO_LECTURES:
                del self._history[next(iter(self._history))]
        await self._check_durable()
        return Outcome(len(finals), finals, await in_thread(_terms, change), self.undo_depth(identity))

    async def _undo(self, stored: StoredLecture) -> Outcome:
        if not (history := self._history.get(stored.lecture.id)):
            raise UsageError("There is nothing to undo. Edits can be undone until captiond restarts.")
        back, now = history[-1], {final.seq: final for final in stored.finals}
        pairs = [
            (now[old.seq], _undone(now[old.seq], new, old)) for new, old in back.finals if old.seq in now
        ]
        pairs = [(final, undone) for final, undone in pairs if _differ(final, undone)]
        finals = await self._write(stored, _Change(pairs, back.name, back.timing))
        history.pop()
        await self._check_durable()
        return Outcome(len(finals), finals, [], len(history))

    async def _write(self, stored: StoredLecture, change: _Change) -> list[Final]:
        identity = stored.lecture.id
        finals = [replace(new, revision=old.revision + 1) for old, new in change.finals]
        live = self._live(identity)
        if live and finals:
            await live.amend(identity, finals)
        else:
            self._store.put(*(FinalRow(identity, final) for final in finals))
        if change.name is not None and live:
            await live.rename(identity, change.name)
        elif change.name is not None:
            renamed = replace(stored.lecture, name=change.name)
            self._store.put(LectureRow(stored.room, renamed, stored.seconds, stored.updated))
        if change.timing is not None:
            self._store.put(TimingRow(identity, change.timing))
        return finals

    async def _check_durable(self) -> None:
        if problem := await self._store.flush(_DURABLE_S):
            raise CaptiondError(f"That is done, but it may not hold after a restart: {problem}.")


def _revising(
    stored: StoredLecture, texts: Mapping[int, str], speakers: Mapping[int, str], timing: Timing | None = None
) -> _Change:
    pairs = []
    for old in stored.finals:
        new = replace(old, speaker=speakers.get(old.seq, old.speaker) or None, by=_author(old))
        if old.seq in texts and (text := one_line(texts[old.seq], "A caption", MAX_CAPTION)) != old.text:
            new = replace(new, text=text, words=(), by=None)
        if _differ(old, new):
            pairs.append((old, new))
    return _Change(pairs, timing=timing)


def _undone(now: Final, new: Final, old: Final) -> Final:
    """Whatever the console or a model has changed since the edit stays as it is."""
    worded = old if new.text != old.text and now.text == new.text else now
    speaker = old.speaker if now.speaker == new.speaker else now.speaker
    return replace(worded, speaker=speaker, by=_author(worded))


def _author(final: Final) -> str | None:
    """A new revision counts as a person's unless it says otherwise, even if its text is the recogniser's."""
    return None if final.corrected_by_person else "model"


def _differ(old: Final, new: Final) -> bool:
    return (old.text, old.speaker) != (new.text, new.speaker)


def _terms(change: _Change) -> list[str]:
    terms: dict[str, str] = {}
    for old, new in change.finals:
        if old.kind != "sound" and old.text != new.text:
            for term in edits.corrected_terms(old.text, new.text):
                # Of "Entropy" at the start of a sentence and "entropy" within one, the second is right.
                terms[term.casefold()] = max(term, terms.get(term.casefold(), term))
    return list(terms.values())[:_MAX_TERMS]
