"""One room's recognition: a thread behind a bounded queue, and what to do when it lags, raises or hangs."""

from __future__ import annotations

import asyncio
import logging
import time
import traceback
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from captiond.backoff import Backoff
from captiond.daemon.audio.backlog import CAPACITY_SAMPLES, RATE, Audio, Backlog, Barrier, Item, Skip
from captiond.daemon.audio.wake_schedule import GATHER_S, WakeSchedule
from captiond.daemon.metrics import RoomMetrics
from captiond.daemon.rooms.classes import Glossaries
from captiond.daemon.rooms.post_processing import PostProcessor
from captiond.daemon.rooms.speakers import RoomSpeakers
from captiond.daemon.rooms.transcript import Transcript
from captiond.daemon.threads import Worker
from captiond.decoder.types import Floats
from captiond.errors import CaptiondError
from captiond.protocol import Final, Partial
from captiond.streaming.microphones.names import Microphone

if TYPE_CHECKING:
    from captiond.decoder.scoring.terms import Term
    from captiond.streaming.microphones.stream import MicrophoneStream
    from captiond.streaming.recogniser import Recogniser
    from captiond.streaming.stream import RoomStream

    Stream = RoomStream | MicrophoneStream

log = logging.getLogger("captiond")

LAGGING_S = 2.0
_STRAINED_S = 1.0
# Long enough that relief is not switched on and off with every burst of speech.
_CALM_S = 15.0
_SETUP_PATIENCE_S = 120.0
_FIRST_RETRY_S, _LAST_RETRY_S = 0.5, 15.0
# A hung thread cannot be killed, only abandoned. Past this many, only a new process will help.
_MAX_ABANDONED = 3
_OVERLAPS_KEPT = 1000


class _Step(NamedTuple):
    """The work in hand. A recording counts as arriving only when its turn comes."""

    arrived: float
    began: float
    live: bool

    @classmethod
    def of(cls, item: Item | None) -> _Step:
        now = time.monotonic()
        if not isinstance(item, Audio):
            return cls(now, now, live=True)
        return cls(now if item.recorded else item.arrived, now, live=not item.recorded)


class Captioner:
    """Takes audio on the event loop, and gives captions to `transcript`, timed from its first sample."""

    def __init__(
        self,
        room: str,
        transcript: Transcript,
        speakers: RoomSpeakers,
        glossary: Glossaries,
        metrics: RoomMetrics,
        max_lag_s: float,
    ) -> None:
        self.max_lag_s = max_lag_s
        self.started = asyncio.Event()
        self.queued_samples = 0
        self.in_company = False  # Other rooms use the same model.
        self.language: str | None = None  # As the settings have it; the stream knows what is in use.
        self.post_processors: list[PostProcessor] = []
        self._language_refusal = ""
        self._stream_warning: str | None = None
        self._room = room
        self._transcript = transcript
        self._speakers = speakers
        self._glossary = glossary
        self._metrics = metrics
        self._backlog = Backlog()
        self._schedule = WakeSchedule()
        self._has_work = asyncio.Event()
        self._ripe = asyncio.Event()
        self._has_room = asyncio.Event()
        self._done_samples = 0
        self._step: _Step | None = None
        self._last_delay_s = 0.0
        self._relief = 0
        self._strained_at = 0.0
        self._behind = False
        self._failed = False
        self._discarding = 0
        self._abandoned: list[Worker] = []
        self._microphones: tuple[Microphone, ...] = ()
        self._named: MicrophoneStream | None = None  # the stream, while microphones have names
        self._overlaps: deque[tuple[int, int]] = deque(maxlen=_OVERLAPS_KEPT)

    @property
    def lag_s(self) -> float:
        """How long the oldest audio not yet captioned has waited."""
        return 0.0 if self._step is None else time.monotonic() - self._step.arrived

    @property
    def delay_s(self) -> float:
        return max(self._last_delay_s, self.lag_s)

    @property
    def warnings(self) -> list[str]:
        return [warning for warning in (self._language_refusal, self._stream_warning) if warning]

    @property
    def done_s(self) -> float:
        """How far recognition has got, on the room's clock."""
        return self._done_samples / RATE

    @property
    def spare_s(self) -> float:
        return 0.0 if self._backlog.has_recording else self._schedule.spare_s(time.monotonic())

    @property
    def hung(self) -> bool:
        """True while one step has taken longer than captions may lag."""
        return self._step is not None and time.monotonic() - self._step.began > self.max_lag_s

    @property
    def given_up(self) -> bool:
        return sum(worker.alive for worker in self._abandoned) >= _MAX_ABANDONED

    def push(self, samples: Floats, *, can_wait: bool) -> None:
        self.queued_samples += len(samples)
        now = time.monotonic()
        self._backlog.push(samples, now, can_wait=can_wait)
        self._has_work.set()
        if self._schedule.push(self.queued_samples, now):
            self._ripe.set()

    def skip(self, samples: int, *, missed: bool = False) -> None:
        """Finish the open caption, forget all context and move the clock on. `missed` time is a gap."""
        self.queued_samples += samples
        self._put(Skip(samples, "missed" if missed else None))

    def set_microphones(self, microphones: tuple[Microphone, ...]) -> None:
        """The audio from here on has a column for each of these. With none, it is mono."""

        def reached() -> None:
            self._microphones = microphones

        self._put(Barrier(reached))

    def overlapped(self, start: int, end: int) -> bool:
        """Tell whether two microphones were spoken into at once, anywhere between these samples."""
        return any(first < end and start < last for first, last in self._overlaps)

    def wake(self) -> None:
        """Take up a changed glossary or language now, even if no audio comes."""
        self._has_work.set()

    async def has_room(self) -> None:
        while self._backlog.samples >= CAPACITY_SAMPLES:
            self._has_room.clear()
            await self._has_room.wait()

    async def flush(self, patience_s: float | None = None) -> bool:
        """Wait until every word heard so far is part of a published final. False if patience ran out."""
        if not self.started.is_set():
            return True
        reached = asyncio.Event()
        self.skip(0)
        self._put(Barrier(reached.set))
        with suppress(TimeoutError):
            await asyncio.wait_for(reached.wait(), patience_s)
        return reached.is_set()

    async def drain(self) -> None:
        """Wait for the last final, and then for its corrections and translations."""
        await self.flush()
        for processor in self.post_processors:
            await processor.drain()

    def forget_audio(self) -> None:
        for processor in self.post_processors:
            processor.forget()

    def discard(self) -> None:
        """Publish nothing more of what has been heard so far, even of the step that is being taken."""

        def reached() -> None:
            self._discarding -= 1

        self._discarding += 1
        self.forget_audio()
        self._backlog.discard()
        self._has_room.set()
        self.skip(0)
        self._put(Barrier(reached))

    def shed(self) -> None:
        """Give up the audio that is waiting. Readers are told of the gap."""
        self._backlog.shed()
        self._has_room.set()

    def supervise(self) -> str | None:
        """Apply the overload rule, and say what is wrong if captions are late. Call it often."""
        lag_s, now = self.lag_s, time.monotonic()
        if self._backlog.has_recording:
            lag_s = max(lag_s, self._backlog.behind_s(now))
        elif lag_s > _STRAINED_S and self._step and self._step.live:
            self._relief = max(self._relief, 2 if lag_s > LAGGING_S else 1)
            self._strained_at = now
            if lag_s > self.max_lag_s and self._backlog.samples > RATE:
                self.shed()
        elif now - self._strained_at > _CALM_S:
            self._relief = 0
        self._behind = lag_s > (_STRAINED_S if self._behind else LAGGING_S)
        if self.given_up:
            return "Recognition has stopped; the daemon must be restarted."
        if self._failed:
            return "Recognition failed and is starting again."
        return "Recognition is behind the speaker." if self._behind else None

    async def run(self, recogniser: Recogniser) -> None:
        backoff = Backoff(_FIRST_RETRY_S, _LAST_RETRY_S)
        while True:
            worker, began = Worker(f"recognise {self._room}"), time.monotonic()
            try:
                while True:
                    await self._work(worker, recogniser)
            except Exception as error:
                if not self.started.is_set():
                    raise
                await self._recover(error, worker)
            finally:
                worker.close()
            if time.monotonic() - began > _LAST_RETRY_S:
                backoff.reset()
            await backoff.sleep()
            while self.given_up:
                await asyncio.sleep(1)

    def _put(self, item: Skip | Barrier) -> None:
        self._backlog.put(item)
        self._has_work.set()
        self._ripe.set()

    async def _recover(self, error: Exception, worker: Worker) -> None:
        self._failed = True
        self._metrics.failures.inc()
        if isinstance(error, TimeoutError):
            self._abandoned = [*(old for old in self._abandoned if old.alive), worker]
            log.error("Room %s: the recogniser hung, and is being replaced.", self._room)
        else:
            # Not its message, which may quote what was said.
            place = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{type(error).__name__} at {place.filename}:{place.lineno}"
            log.error("Room %s: the recogniser raised %s, and is being replaced.", self._room, cause)
        await self._transcript.salvage(self.done_s)

    async def _work(self, worker: Worker, recogniser: Recogniser) -> None:
        """Return when the room needs the other kind of stream."""
        async with asyncio.timeout(_SETUP_PATIENCE_S):
            stream = await self._open_stream(worker, recogniser)
            await worker.call(stream.skip, self._done_samples)
        stream.set_annotator(self._speakers.annotator(voices=not self._named))
        relief = 0
        terms: Sequence[Term] = ()
        language: str | None = None
        while await self._follow_microphones(worker, stream):
            # Either may change again while it is being set, so each is followed by another look.
            if terms is not self._glossary.terms:
                terms = self._glossary.terms
                await self._set_glossary(worker, stream, terms)
                continue
            if language != self.language:
                language = self.language
                await self._set_language(worker, stream, language)
                continue
            self._transcript.set_language(stream.language)
            self._stream_warning = stream.warning
            self.started.set()
            self._failed = False
            if not self._backlog:
                self._step = None
                await self._gather()
                continue
            item = self._backlog.take()
            self._has_room.set()
            try:
                self._step = _Step.of(item)
                async with asyncio.timeout(2 * self.max_lag_s):
                    if relief != self._relief:
                        relief = self._relief
                        await worker.call(stream.set_overload_level, relief)
                    await self._do(item, worker, stream)
            except Exception:
                self._backlog.put_back(item)
                raise

    async def _open_stream(self, worker: Worker, recogniser: Recogniser) -> Stream:
        self._named = None
        if not self._microphones:
            return await worker.call(recogniser.stream)
        from captiond.streaming.microphones.stream import MicrophoneStream

        self._named = await worker.call(MicrophoneStream, recogniser.stream, self._microphones)
        return self._named

    async def _follow_microphones(self, worker: Worker, stream: Stream) -> bool:
        """Return whether the stream can go on. If not, its last words have been published."""
        if self._microphones == (self._named.microphones if self._named else ()):
            return True
        async with asyncio.timeout(_SETUP_PATIENCE_S):
            if self._named and self._microphones:
                await self._add(await worker.call(self._named.set_microphones, self._microphones), stream)
                return True
            await self._add(await worker.call(stream.skip, 0), stream)
            return False

    def _pass_on(self, start: int, samples: Floats) -> None:
        for processor in () if self._discarding else self.post_processors:
            processor.hear(start, samples)

    def _pass_on_mix(self, stream: MicrophoneStream) -> None:
        while stream.mix:
            self._pass_on(*stream.mix.pop(0))
        for start, end in stream.overlaps:
            if self._overlaps and self._overlaps[-1][0] == start:
                self._overlaps.pop()
            self._overlaps.append((start, end))
        stream.overlaps.clear()

    async def _gather(self) -> None:
        self._has_work.clear()
        self._ripe.clear()
        await self._has_work.wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(GATHER_S):
                await self._ripe.wait()

    async def _set_glossary(self, worker: Worker, stream: Stream, terms: Sequence[Term]) -> None:
        self._step = self._step or _Step.of(None)
        try:
            async with asyncio.timeout(_SETUP_PATIENCE_S):
                self._glossary.applied(await worker.call(stream.set_glossary, terms))
        except CaptiondError as error:
            self._glossary.refused(str(error))

    async def _set_language(self, worker: Worker, stream: Stream, language: str | None) -> None:
        self._step = self._step or _Step.of(None)
        try:
            async with asyncio.timeout(_SETUP_PATIENCE_S):
                events = await worker.call(stream.set_language, language)
        except CaptiondError as error:
            self._language_refusal = f"The room's language is not in force: {error}"
            log.warning("Room %s: the language is not in force: %s", self._room, error)
        else:
            self._language_refusal = ""
            await self._add(events, stream)

    async def _add(self, events: Sequence[Partial | Final], stream: Stream) -> None:
        self._transcript.set_language(stream.language)  # These very words may have shown what it is.
        if self._named:
            self._pass_on_mix(self._named)
        if events and not self._discarding:
            await self._transcript.add(self._speakers.named(events), self.done_s)

    async def _do(self, item: Item, worker: Worker, stream: Stream) -> None:
        match item:
            case Audio(samples, _, recorded):
                stream.align_steps(self._schedule.beat if self.in_company and not recorded else None)
                began = time.monotonic()
                with self._metrics.step.time():
                    events = await worker.call(stream.feed, samples)
                if not recorded:
                    stream.record_step_time(len(samples), time.monotonic() - began)
                if not self._named:
                    self._pass_on(self._done_samples, samples)
                self._done_samples += len(samples)
                self._schedule.step_at = self._done_samples + (stream.awaited_samples or 0)
                self._metrics.audio.inc(len(samples) / RATE)
                await self._add(events, stream)
                if events:
                    self._last_delay_s = self.lag_s
                    self._metrics.delay.observe(self._last_delay_s)
            case Skip(samples, lost):
                await self._add(await worker.call(stream.skip, samples), stream)
                if lost == "dropped":
                    log.warning("Room %s: %.1f s of audio were not captioned.", self._room, samples / RATE)
                    self._metrics.dropped.inc(samples / RATE)
                start_s = self.done_s
                self._done_samples += samples
                if lost and not self._discarding:
                    await self._transcript.gap(start_s, self.done_s, may_begin_lecture=lost == "dropped")
            case Barrier(reached):
                reached()
