"""Translates a room's current lecture, sentence by sentence, into the languages that someone is reading."""

from __future__ import annotations

import asyncio
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

import msgspec

from captiond.daemon.audio.backlog import RATE
from captiond.daemon.feed.feed import MAX_REPLAY, Feed
from captiond.daemon.rooms.classes import Glossaries
from captiond.daemon.rooms.transcript import Transcript
from captiond.daemon.rooms.translation.sentences import (
    Sentence,
    SentenceBuilder,
    group,
    is_label,
    source_of,
    texts_of,
)
from captiond.daemon.rooms.translation.target import TargetLanguage
from captiond.daemon.storage.async_store import AsyncStore
from captiond.daemon.storage.rows import TranslationRow
from captiond.decoder.types import Floats
from captiond.errors import CaptiondError
from captiond.protocol import Correction, Event, Final, Lecture, Partial, Status, Translation
from captiond.streaming.audio.ring import AudioRing
from captiond.translations import same_language

if TYPE_CHECKING:
    from captiond.daemon.rooms.translation.service import TranslationService

# An unfinished sentence is translated when no word has followed it for the first of these, and at the
# latest when its first caption has shown for the second.
_QUIET_S, _LONGEST_WAIT_S = 0.9, 7.0
# For the speech model's translation: how much audio is kept, and how many sentences may wait with theirs.
_AUDIO_S, _MAX_CLIPS = 60, 100
_MARGIN_SAMPLES = RATE // 5


class Priority(IntEnum):
    NEW = 0
    REVISED = 1
    BACKLOG = 2


@dataclass
class _Job:
    sentence: Sentence
    priority: Priority
    samples: Floats | None = None


class LiveTranslator:
    """A `PostProcessor`. It learns of readers from the feed, and publishes into it."""

    def __init__(
        self,
        service: TranslationService,
        feed: Feed,
        transcript: Transcript,
        glossaries: Glossaries,
        store: AsyncStore,
    ) -> None:
        self.feed, self.glossaries = feed, glossaries
        # Tells whether two microphones had speech at once between these samples.
        self.overlapped: Callable[[int, int], bool] = lambda _start, _end: False
        self._service, self._transcript, self._store = service, transcript, store
        self._lecture = ""
        self._builder = SentenceBuilder()
        self._sentences: deque[Sentence] = deque(maxlen=MAX_REPLAY)
        # By language and `seq`. A job stays here until it is done; those that failed wait for a success.
        self._jobs: dict[str, dict[int, _Job]] = {code: {} for code in service.codes}
        self._failed: dict[str, list[Sentence]] = {code: [] for code in service.codes}
        self._names: set[str] = set()
        self._closing: asyncio.TimerHandle | None = None
        self._close_by = 0.0
        self._audio: AudioRing | None = None
        self._changed = asyncio.Event()

    @property
    def is_lagging(self) -> bool:
        return self.feed.status.state == "lagging"

    @property
    def warnings(self) -> list[str]:
        return [
            warning
            for target in self._service.targets.values()
            for warning in (target.fault, self._problem(target))
            if warning
        ]

    async def open(self) -> None:
        """Take up the lecture that the feed has, with what is stored of its translations."""
        if not self._service.codes:
            return
        lecture, stored = self._transcript.lecture.id, []
        with suppress(CaptiondError):  # They are made again.
            stored = await self._store.read(lambda store: store.translations(lecture))
        finals = [msgspec.json.decode(final, type=Final) for final in self.feed.replay(0)]
        self._lecture, self._names = lecture, {final.speaker for final in finals if final.speaker}
        for translation in stored:
            if translation.language in self._jobs and self.feed.final(translation.seq):
                self.feed.remember_translation(translation)
        done = {(one.language, one.seq) for one in stored if one.text}
        for sentence in group(finals, (Sentence(one.first_seq, one.seq) for one in stored)):
            self._sentences.append(sentence)
            for code, jobs in self._jobs.items():
                if (code, sentence.seq) not in done:
                    jobs[sentence.seq] = _Job(sentence, Priority.BACKLOG)
        self.feed.set_translations(self._service.codes)
        self.feed.translations.waiting = self._waiting
        self.feed.translations.watchers.append(self._follow_readers)
        self.feed.watchers.append(self._wake)
        self.feed.listeners.append(self._take)
        self._service.rooms[self.feed.room] = self

    def hear(self, start: int, samples: Floats) -> None:
        if any(map(self._may_hear, self._service.targets.values())):
            self._audio = self._audio or AudioRing(_AUDIO_S * RATE)
            self._audio.add(start, samples)
        else:
            self._audio = None

    def forget(self) -> None:
        """The last sentence takes its own audio along, for the moment that it needs."""
        self._close_sentence()
        self._audio = None

    async def drain(self) -> None:
        self._close_sentence()
        while any(self._next(code, *Priority) for code in self._jobs):
            await self._changed.wait()

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                for target in self._service.targets.values():
                    tasks.create_task(self._follow_language(target))
                    tasks.create_task(self._work(target, Priority.NEW, Priority.REVISED))
                    tasks.create_task(self._work(target, Priority.BACKLOG))
        finally:
            if self._service.rooms.get(self.feed.room) is self:
                del self._service.rooms[self.feed.room]

    # What is to be translated.

    def _take(self, event: Event) -> None:
        match event:
            case Final():
                was_open = self._builder.is_open
                self._names.update(filter(None, [event.speaker]))
                if self._add(self._builder.feed(event)) or not was_open:
                    self._close_by = asyncio.get_running_loop().time() + _LONGEST_WAIT_S
                self._plan_closing()
            case Partial(turn=True):
                self._close_sentence()
            case Partial():
                self._plan_closing()
            case Status():
                self._wake()  # A class may be beginning, whose models should load.
            case Correction():
                self._names.update(filter(None, [event.speaker]))
                self._revise(event)
            case Lecture() if event.id != self._lecture:
                self._lecture, self._builder, self._names = event.id, SentenceBuilder(), set()
                self._sentences.clear()
                for code in self._jobs:
                    self._jobs[code].clear()
                    self._failed[code].clear()
                self._wake()

    def _plan_closing(self) -> None:
        if self._closing:
            self._closing.cancel()
        if self._builder.is_open:
            loop = asyncio.get_running_loop()
            when = self._close_by if self.feed.partial else min(self._close_by, loop.time() + _QUIET_S)
            self._closing = loop.call_at(when, self._close_sentence)

    def _close_sentence(self) -> None:
        self._add(self._builder.finish())

    def _add(self, sentences: Sequence[Sentence]) -> bool:
        for sentence in sentences:
            self._sentences.append(sentence)
            for code, jobs in self._jobs.items():
                job = jobs[sentence.seq] = _Job(sentence, Priority.BACKLOG)
                if self.feed.translations.is_read(code):
                    job.priority = Priority.NEW
                    if same_language(code, "en") and self._has_room_for_clip(code):
                        job.samples = self._clip(sentence)
                if len(jobs) > MAX_REPLAY:
                    del jobs[next(iter(jobs))]
            self._wake()
        return bool(sentences)

    def _revise(self, correction: Correction) -> None:
        at = bisect_left(self._sentences, correction.seq, key=lambda sentence: sentence.seq)
        if at == len(self._sentences) or correction.seq not in (sentence := self._sentences[at]).seqs:
            return
        for code, jobs in self._jobs.items():
            shown = self.feed.translations.get(code, sentence.seq)
            if shown and self.feed.translations.is_current(shown) and shown.text:
                continue  # Only its speaker has changed.
            if not correction.text:
                self._publish(code, sentence, "")
            jobs.setdefault(sentence.seq, _Job(sentence, Priority.REVISED if shown else Priority.BACKLOG))
        self._wake()

    def _follow_readers(self) -> None:
        for code, jobs in self._jobs.items():
            for job in () if self.feed.translations.is_read(code) else jobs.values():
                if job.priority is Priority.NEW:
                    job.priority, job.samples = Priority.BACKLOG, None
        self._wake()

    def _waiting(self, code: str) -> int:
        return len(self._jobs[code]) + (self._builder.is_open and not self.feed.partial)

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    # Translating it.

    def _next(self, code: str, *priorities: Priority) -> _Job | None:
        """New sentences go in order. The backlog goes backwards, from what is still on the screen."""
        is_read = self.feed.translations.is_read
        if not is_read(code):
            return None
        allowed = {*priorities} - (set() if is_read(code, backlog=True) else {Priority.BACKLOG})
        return min(
            (job for job in self._jobs[code].values() if job.priority in allowed),
            key=lambda job: (job.priority, job.sentence.seq * (1 if job.priority is Priority.NEW else -1)),
            default=None,
        )

    async def _work(self, target: TargetLanguage, *priorities: Priority) -> None:
        while True:
            while not self._next(target.code, *priorities):
                await self._changed.wait()
            async with self._service.backlog_turn() if Priority.BACKLOG in priorities else nullcontext():
                if job := self._next(target.code, *priorities):
                    await self._do(target, job)
            await asyncio.sleep(0)  # A job that needs no model has let nothing else run.

    async def _do(self, target: TargetLanguage, job: _Job) -> None:
        code, sentence, finals = target.code, job.sentence, self._finals(job.sentence)
        jobs, failed = self._jobs[code], self._failed[code]
        try:
            text = await self._translate(target, job, finals) if target.needs(finals) else ""
        except CaptiondError:
            text = None
        if jobs.get(sentence.seq) is not job or texts_of(self._finals(sentence)) != texts_of(finals):
            return  # It was corrected meanwhile, and is done again; or its lecture has gone.
        del jobs[sentence.seq]
        if text is None:
            failed.append(sentence)
        while text and failed:
            again = failed.pop()
            if again != sentence:
                jobs.setdefault(again.seq, _Job(again, Priority.BACKLOG))
        self._publish(code, sentence, text or "")
        self._wake()

    async def _translate(self, target: TargetLanguage, job: _Job, finals: Sequence[Final]) -> str:
        source = source_of(finals)
        if is_label(finals) or await target.has_model(source):
            return await target.translate(finals, self.glossaries.terms, sorted(self._names))
        if not target.can_hear(source) or any(f.kind != "speech" or f.corrected_by_person for f in finals):
            return ""
        # Another model's reading of the same sound changes nothing that the speech model heard.
        if (shown := self.feed.translations.get(target.code, job.sentence.seq)) and shown.text:
            return shown.text
        samples = self._clip(job.sentence) if job.samples is None else job.samples
        return "" if samples is None else await target.translate_speech(samples, source)

    def _publish(self, code: str, sentence: Sentence, text: str) -> None:
        shown = self.feed.translations.get(code, sentence.seq)
        if text or (shown and shown.text):
            translation = Translation(
                sentence.seq, code, text, shown.revision + 1 if shown else 0, sentence.first_seq
            )
            if self._transcript.storing:
                texts = texts_of(self._finals(sentence))
                self._store.put_translation(TranslationRow(self._lecture, translation, texts))
            self.feed.publish(translation)

    def _finals(self, sentence: Sentence) -> list[Final]:
        return list(filter(None, map(self.feed.final, sentence.seqs)))

    # The room's language, and the speech model's translation.

    async def _follow_language(self, target: TargetLanguage) -> None:
        """Fetch the model as soon as the language is known, so that no reader is the cause of a download."""
        while True:
            changed, source = self._changed, self.feed.language
            if source and not same_language(source, target.code):
                found = await target.has_model(source)
                if found and self.feed.translations.is_read(target.code):
                    target.warm_up(source)
            targets = self._service.targets.values()
            self.feed.set_translations(
                self._service.codes, tuple(one.code for one in targets if self._problem(one))
            )
            await changed.wait()

    def _problem(self, target: TargetLanguage) -> str:
        source = self.feed.language
        if source is None or target.can_hear(source):
            return ""
        return target.why_no_model(source) or ""

    def _may_hear(self, target: TargetLanguage) -> bool:
        source = self.feed.language
        return target.can_hear(source) and (source is None or target.why_no_model(source) != "")

    def _has_room_for_clip(self, code: str) -> bool:
        return sum(job.samples is not None for job in self._jobs[code].values()) < _MAX_CLIPS

    def _clip(self, sentence: Sentence) -> Floats | None:
        if self._audio is None or not (finals := self._finals(sentence)):
            return None
        start, end = (
            round((self._transcript.origin_s + at) * RATE) for at in (finals[0].start, finals[-1].end)
        )
        if not self._audio.start <= start < self._audio.end or self.overlapped(start, end):
            return None
        return self._audio.read(start - _MARGIN_SAMPLES, end + _MARGIN_SAMPLES)
