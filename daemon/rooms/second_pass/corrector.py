"""A room's second pass: it keeps recent audio, has the second model read it, and corrects the transcript."""

from __future__ import annotations

import asyncio
import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct

from captiond.daemon.audio.backlog import RATE
from captiond.daemon.feed.feed import Feed
from captiond.daemon.metrics import RoomMetrics
from captiond.daemon.rooms.classes import Glossaries
from captiond.daemon.rooms.second_pass.model import ProcessError, SecondModel, State
from captiond.daemon.rooms.second_pass.process import describe_fault
from captiond.daemon.rooms.transcript import Transcript
from captiond.decoder.types import Floats
from captiond.errors import CaptiondError
from captiond.protocol import Final, Lecture
from captiond.streaming.audio.ring import AudioRing
from captiond.streaming.second_pass.drafts import Drafts
from captiond.streaming.second_pass.request import Request

if TYPE_CHECKING:
    from captiond.streaming.second_pass.stretches import Stretch

log = logging.getLogger("captiond")

# Captions are skipped once the model is this far behind.
_KEPT_AUDIO_S = 300
# Kept before the first caption that waits: its context, or a caption that is not finished yet.
_SPARE_AUDIO_S = 45
# A caption may begin a little before the first sample that follows a pause.
_EARLY_S = 0.5
_TICK_S = 0.2
# After this long without audio, no more context is waited for.
_STALLED_S = 2.0
# How long the end of a recording waits for the next reading, which may need the model to load first.
_DRAIN_PATIENCE_S = 90.0


class Summary(Struct, frozen=True):
    """For the console. `behind` is in seconds, and `skipped` counts this lecture's captions."""

    model: str
    state: State
    behind: int
    skipped: int


class SecondPass:
    """A `PostProcessor`. `overlapped` tells whether two microphones heard speech between two samples."""

    def __init__(
        self,
        model: SecondModel,
        feed: Feed,
        transcript: Transcript,
        glossaries: Glossaries,
        metrics: RoomMetrics,
        overlapped: Callable[[int, int], bool],
    ) -> None:
        self._refusal = ""
        self._model, self._feed, self._transcript = model, feed, transcript
        self._glossaries, self._metrics, self._overlapped = glossaries, metrics, overlapped
        self._audio = AudioRing(_KEPT_AUDIO_S * RATE)
        self._heard_at = 0.0
        self._drafts = Drafts()
        self._session = 0
        self._lecture = ""
        self._skipped = 0
        self._job: asyncio.Task[None] | None = None
        self._draining = False
        feed.listeners.append(self._note)
        metrics.second_pass_lag.set_function(lambda: self._behind_s)

    @property
    def summary(self) -> Summary | None:
        model = self._model
        return None if self._off else Summary(model.name, model.state, round(self._behind_s), self._skipped)

    @property
    def warnings(self) -> list[str]:
        return [warning for warning in (self._model.problem, self._refusal) if warning]

    def hear(self, start: int, samples: Floats) -> None:
        # After a pause, a lagging room may still be recognising what came before it.
        if not (self._off or self._transcript.paused):
            self._audio.add(start, samples)
            self._heard_at = time.monotonic()

    def forget(self) -> None:
        if self._job:
            self._job.cancel()
        self._audio.clear()
        self._session += 1  # The next speaker may stand elsewhere, with another echo.
        self._skip(self._drafts.give_up(math.inf))

    async def drain(self) -> None:
        self._draining = True
        try:
            with suppress(TimeoutError):
                while waiting := len(self._drafts.waiting):
                    async with asyncio.timeout(_DRAIN_PATIENCE_S):
                        while len(self._drafts.waiting) == waiting:
                            if self._model.state in ("off", "failed"):
                                return
                            await asyncio.sleep(_TICK_S / 4)
                if self._job:
                    await asyncio.wait([self._job])
        finally:
            self._draining = False
            self.forget()

    async def run(self) -> None:
        while not self._off:
            try:
                await self._step()
            except Exception as error:  # noqa: BLE001 - Its message may quote what was said.
                log.error("Room %s: the second pass raised %s.", self._feed.room, describe_fault(error))
                self._metrics.second_pass_failures.inc()
                self.forget()
                await asyncio.sleep(_TICK_S)
        self.forget()

    async def _step(self) -> None:
        self._skip(self._drafts.give_up(self._lecture_s(self._audio.start) - _EARLY_S))
        needed_s = min([self._lecture_s(self._audio.end), *(final.start for final in self._drafts.waiting)])
        self._audio.forget_before(round((self._transcript.origin_s + needed_s - _SPARE_AUDIO_S) * RATE))
        if not self._due():
            await asyncio.sleep(_TICK_S)
            return
        async with self._model.turn:
            if stretch := self._due():
                await self._attend(stretch)

    @property
    def _off(self) -> bool:
        return self._model.state == "off"

    @property
    def _behind_s(self) -> float:
        waiting = self._drafts.waiting
        return max(0.0, self._lecture_s(self._audio.end) - waiting[0].end) if waiting else 0.0

    def _lecture_s(self, sample: int) -> float:
        return sample / RATE - self._transcript.origin_s

    def _note(self, event: object) -> None:
        if isinstance(event, Final) and not self._off:
            self._drafts.add(event)
        elif isinstance(event, Lecture) and event.id != self._lecture:
            if self._job:
                self._job.cancel()
            # A lecture that begins by itself, after a break, has the first words in the ring already.
            self._audio.forget_before(round(self._transcript.origin_s * RATE))
            self._lecture, self._drafts, self._skipped = event.id, Drafts(), 0

    def _skip(self, captions: int) -> None:
        self._skipped += captions
        self._metrics.second_pass_skipped.inc(captions)

    def _due(self) -> Stretch | None:
        # Priority does nothing for a GPU or for the memory's bandwidth, so it also waits while captions lag.
        if self._model.state != "working" or (self._feed.status.state == "lagging" and not self._draining):
            return None
        if self._audio.start == self._audio.end:
            self._skip(self._drafts.give_up(math.inf))
        ending = self._draining or time.monotonic() - self._heard_at > _STALLED_S
        speaking = self._feed.partial is not None
        return self._drafts.due(self._lecture_s(self._audio.end), speaking=speaking, ending=ending)

    async def _attend(self, stretch: Stretch) -> None:
        """The work is a task of its own, which `forget` can cancel."""
        self._job = job = asyncio.create_task(self._correct(stretch))
        try:
            await asyncio.wait([job])
        finally:
            self._job = None
            job.cancel()
        if job.cancelled():
            return
        try:
            job.result()
            self._refusal = ""
        except CaptiondError as error:
            self._metrics.second_pass_failures.inc()
            warning = f"The second pass skips this room's captions: {error}."
            if not isinstance(error, ProcessError) and warning != self._refusal:
                log.warning("Room %s: %s", self._feed.room, warning)
                self._refusal = warning
        self._skip(self._drafts.finish(stretch.seqs))

    async def _correct(self, stretch: Stretch) -> None:
        drafts, lecture, origin = self._drafts, self._lecture, round(self._transcript.origin_s * RATE)
        start = max(origin + round(stretch.start * RATE), self._audio.start)
        samples = self._audio.read(start, origin + round(stretch.end * RATE))
        language, terms = stretch.language or self._model.language, tuple(self._glossaries.terms)
        reading = await self._model.read(
            Request(self._feed.room, self._session, start - origin, samples, language, terms)
        )

        def reword(locked: set[int]) -> list[Final]:
            # The model heard those voices mixed, where the live one had each alone.
            locked |= {
                final.seq
                for final in drafts.waiting
                if self._overlapped(origin + round(final.start * RATE), origin + round(final.end * RATE))
            }
            partial = self._feed.partial.text if self._feed.partial else ""
            corrected = drafts.correct(stretch, reading, partial, locked=locked)
            self._metrics.second_pass_corrections.inc(len(corrected))
            return corrected

        await self._transcript.correct_by_model(lecture, drafts.seqs, reword)
