"""Audio on its way into a room: which sources are heard, the pause, and a clock that runs through both."""

from __future__ import annotations

import asyncio
import logging
import math
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from captiond.backoff import Backoff
from captiond.daemon.audio.backlog import RATE
from captiond.daemon.audio.meter import LevelMeter
from captiond.daemon.audio.synchroniser import Synchroniser, Track
from captiond.daemon.audio.types import AudioSink, Source
from captiond.decoder.types import Floats
from captiond.errors import CaptiondError, UsageError
from captiond.streaming.microphones.names import MAX_MICROPHONES, Microphone

if TYPE_CHECKING:
    from captiond.daemon.rooms.captioner import Captioner

log = logging.getLogger("captiond")

_FIRST_RETRY_S, _LAST_RETRY_S = 1.0, 4.0
# A shorter break in the audio is a change of source, or a hiccup of the network.
_LEAST_GAP_S = 2.0
_FULL_RETRY_S = 0.1


class MissingSource:
    """A source that has only a reason for having no audio."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    async def run(self, sink: AudioSink) -> None:
        sink.fault(self._reason)
        await asyncio.Future()


NO_SENDER = MissingSource("Nothing is sending audio; share a microphone from the console.")


class SourceSink:
    """One source's `AudioSink`. It goes on taking audio, unheard, while a sender has taken its place.

    Attributes:
        finished: It will give no more audio.
        ended: And the room has had its last words.
    """

    def __init__(self, intake: Intake, speakers: Sequence[str] = (), source: Source | None = None) -> None:
        self.source = source
        self.microphones = tuple(map(Microphone, speakers)) or (Microphone(None),)
        self.track = Track(len(self.microphones))
        self.problem: str | None = None
        self.can_wait = self.finished = self.ended = False
        self._intake = intake

    @property
    def name(self) -> str:
        return " and ".join(each.speaker for each in self.microphones if each.speaker)

    @property
    def spare_s(self) -> float:
        return self._intake.captioner.spare_s if self._intake.heard == [self] else 0.0

    def audio(self, samples: Floats, *, held: int = 0) -> None:
        if len(samples):
            self.problem = None
            self._intake.receive(self, samples, held)

    def fault(self, reason: str) -> None:
        self.problem = reason
        self._intake.go_on_without(self)

    async def has_room(self) -> None:
        self.can_wait = True
        await self._intake.has_room(self)


class Intake:
    """
    Attributes:
        sender: One without a name, which is heard in place of the room's own sources.
        heard: The sources that are heard now.
    """

    def __init__(self, captioner: Captioner, source: Source, changed: Callable[[], None]) -> None:
        self.captioner = captioner
        self.meter = LevelMeter()
        self.sender: SourceSink | None = None
        self._own = [SourceSink(self, (), source)]
        self._named_senders: list[SourceSink] = []
        self.heard = list(self._own)
        self._microphones: tuple[Microphone, ...] = ()  # none while a single source without a name is heard
        self._synchroniser = Synchroniser()
        self._changed = changed
        self._listening: list[asyncio.Task[None]] = []
        self._muted = False
        self._muted_samples = 0
        self._private_samples = 0  # captured during a pause, and still to come from the source
        self._heard_until: float | None = None
        self._interrupted_at: float | None = None
        # The interruption is a gap in the captions if it lasts this long.
        self._least_gap_s = math.inf

    @property
    def inlet(self) -> SourceSink:
        return self.heard[0]

    @property
    def ended(self) -> bool:
        return all(sink.ended for sink in self.heard)

    @property
    def silent(self) -> bool:
        """No source has any audio."""
        return all(sink.problem is not None or sink.ended for sink in self.heard)

    @property
    def problems(self) -> str:
        """What is wrong with any of the sources."""
        if len(self.heard) == 1:
            return self.inlet.problem or ""
        return " ".join(
            f"{sink.name or 'The room'} cannot be heard: {sink.problem.rstrip('.')}."
            for sink in self.heard
            if sink.problem
        )

    @property
    def microphones(self) -> list[dict[str, object]]:
        """For the console; empty unless one has a name."""
        return [
            {"speaker": microphone.speaker, "remote": sink.source is None, "problem": sink.problem or ""}
            for sink in self.heard
            for microphone in sink.microphones
            if self._microphones
        ]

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
            if not muted:
                self._private_samples = max(self._private_samples, self._synchroniser.held)

    def count_missed(self, arriving_samples: int = 0) -> None:
        """Pass on the time that audio has been missing so far. If someone may have spoken, it is a gap."""
        if self._interrupted_at is None:
            return
        missed = max(0, self._missed_samples() - arriving_samples)
        self._interrupted_at = max(self._interrupted_at, time.monotonic())
        if missed >= self._least_gap_s * RATE and not (self._muted or self.ended):
            self._pass_muted()
            self.captioner.skip(missed, missed=True)
        else:
            self._muted_samples += missed
        self._least_gap_s = max(self._least_gap_s, _LEAST_GAP_S)

    def start(self) -> None:
        self._listening = [
            asyncio.create_task(self._listen(sink.source, sink)) for sink in self._own if sink.source
        ]

    def stop(self) -> None:
        self._muted = True
        for task in self._listening:
            task.cancel()

    def set_sources(self, sources: Sequence[tuple[Source, Sequence[str]]]) -> None:
        """Each comes with the names of its speakers."""
        self._own = [SourceSink(self, speakers, source) for source, speakers in sources]
        for task in self._listening:
            task.cancel()
        if self._listening:
            self.start()
        self._rearrange()
        self.interrupt()

    def set_sender(self, sender: SourceSink | None) -> None:
        self.sender = sender
        self._rearrange()
        self.interrupt()

    def add_sender(self, sender: SourceSink) -> None:
        """Hear it beside the others, in place of any sender of the same name; or, if it has none, alone."""
        if not sender.name:
            self.set_sender(sender)
            return
        others = [each for each in self._named_senders if each.name != sender.name]
        if sum(len(sink.microphones) for sink in (*self._own, *others)) >= MAX_MICROPHONES:
            raise UsageError(f"this room already has {MAX_MICROPHONES} microphones; stop one of them")
        self._named_senders = [*others, sender]
        self._rearrange()
        self._changed()

    def remove_sender(self, sender: SourceSink) -> None:
        if sender is self.sender:
            self.set_sender(None)
        else:
            sender.finished = True
            self.go_on_without(sender)

    def receive(self, sink: SourceSink, samples: Floats, held: int) -> None:
        if sink not in self.heard:
            return
        if self._microphones:
            samples = samples.reshape(len(samples), -1)
        if len(self.heard) == 1:
            self.take(samples, can_wait=sink.can_wait, held=held)
        else:
            self._synchroniser.push(sink.track, samples, time.monotonic(), held)
            self._pass_on()

    def go_on_without(self, sink: SourceSink) -> None:
        self._synchroniser.stop(sink.track)
        if sink in self.heard:
            self._pass_on()
            if self.silent:
                self.interrupt()
            else:
                self._changed()

    async def has_room(self, sink: SourceSink) -> None:
        while sink.track.full and sink in self.heard:
            await asyncio.sleep(_FULL_RETRY_S)
            self._pass_on()
        await self.captioner.has_room()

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

    def _pass_on(self) -> None:
        """Take what every source has given, and let the senders go whose last audio that was."""
        if len(self.heard) > 1 and len(frames := self._synchroniser.take(time.monotonic())):
            can_wait = all(sink.can_wait for sink in self.heard if sink.track.flowing)
            self.take(frames, can_wait=can_wait, held=self._synchroniser.held)
        staying = [each for each in self._named_senders if not each.finished or len(each.track.samples)]
        if staying != self._named_senders:
            self._named_senders = staying
            self._rearrange()

    def _rearrange(self) -> None:
        own = [self.sender] if self.sender else self._own
        heard = [sink for sink in (*own, *self._named_senders) if sink.source is not NO_SENDER] or own
        for sink in {*self.heard} - {*heard}:
            sink.track = Track(len(sink.microphones))
        self.heard = heard
        self._synchroniser.arrange([sink.track for sink in heard] if len(heard) > 1 else [])
        named = any(sink.name for sink in heard)
        microphones = tuple(each for sink in heard for each in sink.microphones if named)
        if microphones != self._microphones:
            self._microphones = microphones
            self.captioner.set_microphones(microphones)
        if len(heard) == 1 and len(waiting := self.inlet.track.samples):
            self.inlet.track.samples = waiting[:0]
            self.take(waiting if named else waiting[:, 0], can_wait=self.inlet.can_wait)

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
            inlet.finished = True
            self._synchroniser.stop(inlet.track)
            self._pass_on()
            if inlet in self.heard and all(sink.finished for sink in self.heard):
                await self.captioner.drain()
            inlet.ended = True
            self.go_on_without(inlet)
            return
