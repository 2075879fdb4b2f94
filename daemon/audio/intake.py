"""Audio on its way into a room: which source is heard, the pause, and a clock that runs through both."""

import asyncio
import logging
import time
from collections.abc import Callable

from captiond.daemon.audio.backlog import RATE
from captiond.daemon.audio.meter import LevelMeter
from captiond.daemon.audio.types import AudioSink, Source
from captiond.daemon.rooms.captioner import Captioner
from captiond.decoder.types import Floats
from captiond.errors import CaptiondError

log = logging.getLogger("captiond")

_RETRY_S = 2.0


class MissingSource:
    """A source that has only a reason for having no audio."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    async def run(self, sink: AudioSink) -> None:
        sink.fault(self._reason)
        await asyncio.Future()


class SourceSink:
    """One source's `AudioSink`. It goes on taking audio, unheard, while another inlet is the room's."""

    def __init__(self, intake: "Intake") -> None:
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
        self.muted = False
        self.sender: SourceSink | None = None
        self._own = SourceSink(self)
        self._source = source
        self._changed = changed
        self._listening: asyncio.Task[None] | None = None
        self._muted_samples = 0
        self._private_samples = 0  # captured during a pause, and still to come from the source
        self._heard_until: float | None = None
        self._interrupted_at: float | None = None

    @property
    def inlet(self) -> SourceSink:
        return self.sender or self._own

    @property
    def now_s(self) -> float:
        """The room's clock. It counts samples, and follows real time only while there are none."""
        return (self.captioner.queued_samples + self._muted_samples + self._missed_samples()) / RATE

    def start(self) -> None:
        self._listening = asyncio.create_task(self._listen(self._source, self._own))

    def stop(self) -> None:
        if self._listening is not None:
            self._listening.cancel()

    def set_source(self, source: Source) -> None:
        self._source, self._own = source, SourceSink(self)
        if self._listening is not None:
            self.stop()
            self.start()
        self.interrupt()

    def set_sender(self, sender: SourceSink | None) -> None:
        self.sender = sender
        self.interrupt()

    def take(self, samples: Floats, *, can_wait: bool, held: int = 0) -> None:
        self.meter.add(samples)
        self._muted_samples += max(0, self._missed_samples() - len(samples))
        # A pipe that has run ahead of the lecture misses nothing by stopping, until real time catches up.
        ahead = self._heard_until + len(samples) / RATE if can_wait and self._heard_until else 0
        self._heard_until, self._interrupted_at = max(time.monotonic(), ahead), None
        if self.muted or not self.captioner.started.is_set():
            self._muted_samples += len(samples)
            self._private_samples = held
            return
        if private := min(self._private_samples, len(samples)):
            self._private_samples -= private
            self._muted_samples += private
            if not len(samples := samples[private:]):
                return
        if self._muted_samples:
            self.captioner.skip(self._muted_samples)
            self._muted_samples = 0
        self.captioner.push(samples, can_wait=can_wait)

    def interrupt(self) -> None:
        """The flow of audio has broken off, so the caption in progress will get no more words."""
        if self._interrupted_at is None and self._heard_until is not None:
            self._interrupted_at = self._heard_until
            self.captioner.skip(0)
        self._changed()

    def _missed_samples(self) -> int:
        if self._interrupted_at is None:
            return 0
        return max(0, round((time.monotonic() - self._interrupted_at) * RATE))

    async def _listen(self, source: Source, inlet: SourceSink) -> None:
        while True:
            try:
                await source.run(inlet)
            except CaptiondError as error:
                inlet.problem = str(error)
            except Exception:
                log.exception("A source of audio failed, and is being started again.")
                inlet.fault("The input failed and is starting again.")
                await asyncio.sleep(_RETRY_S)
                continue
            else:
                inlet.problem = None
            if inlet is self.inlet:
                await self.captioner.flush()
            inlet.ended = True
            if inlet is self.inlet:
                self.interrupt()
            return
