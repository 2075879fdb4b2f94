"""Audio on its way into a room: which source is heard, the pause, and a clock that runs through both."""

from __future__ import annotations

import asyncio
import logging
import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from captiond.backoff import Backoff
from captiond.daemon.audio.backlog import RATE
from captiond.daemon.audio.meter import LevelMeter
from captiond.daemon.audio.types import AudioSink, Source
from captiond.decoder.types import Floats
from captiond.errors import CaptiondError

if TYPE_CHECKING:
    from captiond.daemon.rooms.captioner import Captioner

log = logging.getLogger("captiond")

_FIRST_RETRY_S, _LAST_RETRY_S = 1.0, 4.0
# A shorter break in the audio is a change of source, or a hiccup of the network.
_LEAST_GAP_S = 2.0


class MissingSource:
    """A source that has only a reason for having no audio."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    async def run(self, sink: AudioSink) -> None:
        sink.fault(self._reason)
        await asyncio.Future()


class SourceSink:
    """One source's `AudioSink`. It goes on taking audio, unheard, while another inlet is the room's."""

    def __init__(self, intake: Intake) -> None:
        self.problem: str | None = None
        self.ended = False
        self._intake = intake
        self._can_wait = False

    @property
    def spare_s(self) -> float:
        return self._intake.captioner.spare_s if self is self._intake.inlet else 0.0

    def audio(self, samples: Floats, *, held: int = 0) -> None:
        if len(samples):
            self.problem = None
            if self is self._intake.inlet:
                self._intake.take(samples, can_wait=self._can_wait, held=held)

    def fault(self, reason: str) -> None:
        self.problem = reason
        if self is self._intake.inlet:
            self._intake.interrupt()

    async def has_room(self) -> None:
        self._can_wait = True
        await self._intake.captioner.has_room()


class Intake:
    def __init__(self, captioner: Captioner, source: Source, changed: Callable[[], None]) -> None:
        self.captioner = captioner
        self.meter = LevelMeter()
        self.sender: SourceSink | None = None
        self._own = SourceSink(self)
        self._source = source
        self._changed = changed
        self._listening: asyncio.Task[None] | None = None
        self._muted = False
        self._muted_samples = 0
        self._private_samples = 0  # captured during a pause, and still to come from the source
        self._heard_until: float | None = None
        self._interrupted_at: float | None = None
        # The interruption is a gap in the captions if it lasts this long.
        self._least_gap_s = math.inf

    @property
    def inlet(self) -> SourceSink:
        return self.sender or self._own

    @property
    def now_s(self) -> float:
        """The room's clock. It counts samples, and follows real time only while there are none."""
        return (self.captioner.queued_samples + self._muted_samples + self._missed_samples()) / RATE

    def start_clock(self, restarted_s: float | None = None) -> None:
        """Let the clock run before any audio has come. After a restart, it has run for `restarted_s`."""
        if self._heard_until is None:
            self._heard_until = self._interrupted_at = time.monotonic() - (restarted_s or 0.0)
            self._least_gap_s = math.inf if restarted_s is None else 0.0

    def mute(self, muted: bool) -> None:
        if muted != self._muted:
            self.count_missed()
            self._muted = muted

    def count_missed(self, arriving_samples: int = 0) -> None:
        """Pass on the time that audio has been missing so far. If someone may have spoken, it is a gap."""
        if self._interrupted_at is None:
            return
        missed = max(0, self._missed_samples() - arriving_samples)
        self._interrupted_at = max(self._interrupted_at, time.monotonic())
        if missed >= self._least_gap_s * RATE and not (self._muted or self.inlet.ended):
            self._pass_muted()
            self.captioner.skip(missed, missed=True)
        else:
            self._muted_samples += missed
        self._least_gap_s = max(self._least_gap_s, _LEAST_GAP_S)

    def start(self) -> None:
        self._listening = asyncio.create_task(self._listen(self._source, self._own))

    def stop(self) -> None:
        self._muted = True
        if self._listening is not None:
            self._listening.cancel()

    def set_source(self, source: Source) -> None:
        self._source, self._own = source, SourceSink(self)
        if self._listening is not None:
            self._listening.cancel()
            self.start()
        self.interrupt()

    def set_sender(self, sender: SourceSink | None) -> None:
        self.sender = sender
        self.interrupt()

    def take(self, samples: Floats, *, can_wait: bool, held: int = 0) -> None:
        self.meter.add(samples)
        if not self.captioner.started.is_set():  # A sender is early, so what it says is missed.
            self.start_clock()
            self._least_gap_s = min(self._least_gap_s, _LEAST_GAP_S)
            return
        self.count_missed(len(samples))
        # A pipe that has run ahead of the lecture misses nothing by stopping, until real time catches up.
        ahead = self._heard_until + len(samples) / RATE if can_wait and self._heard_until else 0
        self._heard_until, self._interrupted_at = max(time.monotonic(), ahead), None
        self._least_gap_s = _LEAST_GAP_S
        if self._muted:
            self._muted_samples += len(samples)
            self._private_samples = held
            return
        if private := min(self._private_samples, len(samples)):
            self._private_samples -= private
            self._muted_samples += private
            if not len(samples := samples[private:]):
                return
        self._pass_muted()
        self.captioner.push(samples, can_wait=can_wait)

    def interrupt(self) -> None:
        """The flow of audio has broken off, so the caption in progress will get no more words."""
        if self._interrupted_at is None and self._heard_until is not None:
            self._interrupted_at = self._heard_until
            self.captioner.skip(0)
        self._changed()

    def _pass_muted(self) -> None:
        if self._muted_samples:
            self.captioner.skip(self._muted_samples)
            self._muted_samples = 0

    def _missed_samples(self) -> int:
        if self._interrupted_at is None:
            return 0
        return max(0, round((time.monotonic() - self._interrupted_at) * RATE))

    async def _listen(self, source: Source, inlet: SourceSink) -> None:
        backoff = Backoff(_FIRST_RETRY_S, _LAST_RETRY_S)
        while True:
            try:
                await source.run(inlet)
            except CaptiondError as error:
                inlet.problem = str(error)
            except Exception:
                log.exception("A source of audio failed, and is being started again.")
                inlet.fault("The input failed and is starting again.")
                await backoff.sleep()
                continue
            else:
                inlet.problem = None
            if inlet is self.inlet:
                await self.captioner.drain()
            inlet.ended = True
            if inlet is self.inlet:
                self.interrupt()
            return
