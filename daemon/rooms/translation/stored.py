"""Translates a stored lecture when somebody asks for it, and stores the result."""

import asyncio
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from captiond.daemon.rooms.term import Term
from captiond.daemon.rooms.translation.sentences import source_of, texts_of, untranslated
from captiond.daemon.rooms.translation.service import TranslationService
from captiond.daemon.rooms.translation.target import TargetLanguage
from captiond.daemon.storage.async_store import AsyncStore
from captiond.daemon.storage.rows import StoredLecture, TranslationRow
from captiond.daemon.threads import in_thread
from captiond.decoder.scoring import terms
from captiond.errors import CaptiondError
from captiond.protocol import Final, Translation

_DISK_PATIENCE_S = 5.0
# Each lecture that is being translated, or waits for its turn, is in memory.
_MAX_JOBS = 16


@dataclass
class _Job:
    left: deque[list[Final]]
    task: asyncio.Task[None]


class StoredTranslator:
    def __init__(self, service: TranslationService, term: Term, store: AsyncStore) -> None:
        self._service, self._term, self._store = service, term, store
        self._jobs: dict[tuple[str, str], _Job] = {}
        self._starting = asyncio.Lock()

    async def catch_up(self, lecture: str, code: str) -> int | None:
        """Set about what the lecture lacks in a language on offer, and return how many sentences that is.

        None means that it cannot begin yet. At 0, all that can be translated is in the store.

        Raises:
            CaptiondError: There is no such lecture, or the store or the model fails.
        """
        for room in self._service.rooms.values():
            if room.feed.lecture and room.feed.lecture.id == lecture:
                if not (left := await room.feed.translations.catch_up(code)):
                    await self._flush()
                return left
        if job := self._jobs.get((lecture, code)):
            return len(job.left) or None
        if code not in self._service.targets or len(self._jobs) >= _MAX_JOBS:
            return None
        async with self._starting:
            return (
                None
                if (lecture, code) in self._jobs
                else await self._start(lecture, self._service.targets[code])
            )

    async def _start(self, lecture: str, target: TargetLanguage) -> int | None:
        await self._flush()
        stored = await self._term.library.read(lecture)
        missing = [one for one in await in_thread(untranslated, stored, target.code) if target.needs(one)]
        sought = {source: target.find_model(source, download=False) for source in map(source_of, missing)}
        if not all(found.done() for found in sought.values()):
            return None
        left = deque(one for one in missing if not sought[source_of(one)].result())
        if left and target.fault:
            await self._translate(stored, deque([left[0]]), target)  # It raises, unless the fault has passed.
            return None
        if left:
            key, task = (lecture, target.code), asyncio.create_task(self._run(stored, left, target))
            self._jobs[key] = _Job(left, task)
            task.add_done_callback(lambda _: self._jobs.pop(key))
        return len(left)

    async def _run(self, stored: StoredLecture, left: deque[list[Final]], target: TargetLanguage) -> None:
        with suppress(CaptiondError):  # Whoever asks next is told.
            await self._translate(stored, left, target)

    async def _translate(
        self, stored: StoredLecture, left: deque[list[Final]], target: TargetLanguage
    ) -> None:
        lecture, code = stored.lecture.id, target.code
        glossary = await self._glossary(stored)
        names = sorted({final.speaker for final in stored.finals if final.speaker})
        revisions = {one.seq: one.revision for one in stored.translations if one.language == code}
        while left and not self._store.failing:
            await self._term.library.summary(lecture)  # It raises once the lecture is deleted.
            finals = left[0]
            async with self._service.backlog_turn():
                text = await target.translate(finals, glossary, names)
            seq = finals[-1].seq
            translation = Translation(seq, code, text, revisions.get(seq, -1) + 1, finals[0].seq)
            self._store.put_translation(TranslationRow(lecture, translation, texts_of(finals)))
            left.popleft()

    async def _glossary(self, stored: StoredLecture) -> Sequence[terms.Term]:
        room, course = self._service.rooms.get(stored.room), stored.lecture.course
        own = room.glossaries.own.terms if room else ()
        if course is None or course not in self._term.courses:
            return own
        return (*(await self._term.glossary(course)).terms, *own)

    async def _flush(self) -> None:
        if problem := await self._store.flush(_DISK_PATIENCE_S):
            raise CaptiondError(f"Translations cannot be stored: {problem}.")
