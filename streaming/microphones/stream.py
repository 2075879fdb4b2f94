"""Live captions of a room with several microphones."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from captiond.decoder.scoring.terms import Term
from captiond.decoder.types import Floats
from captiond.protocol import Final, Partial
from captiond.streaming.annotation import Annotator
from captiond.streaming.audio.samples import sample_count
from captiond.streaming.microphones.bleed import Bleed
from captiond.streaming.microphones.captions import CaptionQueue
from captiond.streaming.microphones.gate import BleedGate, GatedBlock
from captiond.streaming.microphones.names import Microphone
from captiond.streaming.microphones.sounds import MixListener
from captiond.streaming.stream import RoomStream

Events = list[Partial | Final]

_PRE_ROLL_BLOCKS = 16
# Once another voice has words to show, a microphone that has been silent for this long ends its caption.
_YIELD_AFTER = sample_count(0.25)
# Likewise one that still has a sound, such as music, but no new words.
_STUCK_AFTER = sample_count(3.0)
_CLOSE_AFTER = sample_count(3.0)
# Longer than a microphone stays active after its last word, so that a quick turn is no overlap.
_LEAST_OVERLAP = sample_count(0.35)


class _Lane:
    """One microphone's recogniser. It hears nothing, and costs nothing, while it is closed."""

    def __init__(self, stream: RoomStream) -> None:
        self.stream = stream
        self.open = False
        self.active_at = self.changed_at = 0
        self._clock = 0
        self._unheard: deque[Floats] = deque(maxlen=_PRE_ROLL_BLOCKS)

    def hear(self, samples: Floats, end: int, *, active: bool) -> Events:
        self._unheard.append(samples)
        if active:
            self.active_at = end
        elif not self.open:
            return []
        samples = np.concatenate(self._unheard)
        self._unheard.clear()
        if not self.open:
            self.stream.skip(end - len(samples) - self._clock)
        self.open, self._clock = True, end
        if events := self.stream.feed(samples):
            self.changed_at = end
        return events

    def close(self) -> Events:
        self.open = False
        self._unheard.clear()
        return self.stream.skip(0)


class MicrophoneStream:
    """A `RoomStream` for (samples, microphones) audio, whose captions have `speaker` and `turn`.

    Each microphone has a stream of its own, which hears only its speaker. Any split of the same audio gives
    the same events.

    Attributes:
        mix: The voices together, as (first sample, samples). The caller empties it.
        overlaps: When two spoke at once, as (start, end) in samples. Likewise.
    """

    def __init__(self, new_stream: Callable[[], RoomStream], microphones: Sequence[Microphone]) -> None:
        self.mix: list[tuple[int, Floats]] = []
        self.overlaps: list[tuple[int, int]] = []
        self._overlap = 0
        self._new_stream = new_stream
        self._lanes = {microphone: _Lane(new_stream()) for microphone in microphones}
        self._bleed = Bleed(microphones)
        self._gate = BleedGate(self._bleed)
        self._captions = CaptionQueue()
        self._listener: MixListener | None = None
        # The last to have given words. It stays open, since most pauses end with the same speaker.
        self._speaking = microphones[0]
        self._terms: Sequence[Term] = ()
        self._language: str | None = None
        self._relief = 0
        self._share_language()

    @property
    def microphones(self) -> tuple[Microphone, ...]:
        return self._bleed.microphones

    @property
    def awaited_samples(self) -> int | None:
        awaited = (stream.awaited_samples for stream in self._streams)
        return min((samples for samples in awaited if samples is not None), default=None)

    @property
    def language(self) -> str | None:
        return self._streams[0].language

    @property
    def warning(self) -> str | None:
        return self._lanes[self._speaking].stream.warning

    def feed(self, frames: Floats) -> Events:
        return self._hear(self._gate.feed(frames))

    def skip(self, samples: int) -> Events:
        events = self._hear(self._gate.finish())
        self._gate = BleedGate(self._bleed, self._gate.end + samples)
        if self._listener:
            self._listener.interrupt()
        for microphone in self._lanes:
            self._close(microphone)
        return events + self._release()

    def set_microphones(self, microphones: Sequence[Microphone]) -> Events:
        """Some have joined or left. The captions of the others go on."""
        events = self._hear(self._gate.finish())
        self._bleed = Bleed(microphones, self._bleed)
        self._gate = BleedGate(self._bleed, self._gate.end)
        for microphone in self._lanes:
            if microphone not in microphones:
                self._close(microphone)
        self._lanes = {each: self._lanes.get(each) or self._new_lane() for each in microphones}
        self._speaking = self._speaking if self._speaking in microphones else microphones[0]
        return events + self._release()

    def set_annotator(self, annotator: Annotator) -> None:
        """Add sounds from now on. The events' numbers then mean nothing."""
        self._listener = MixListener(annotator)

    def set_language(self, language: str | None) -> Events:
        for microphone, lane in self._lanes.items():
            self._add(microphone, lane.stream.set_language(language))
        self._language = language
        self._share_language()
        return self._release()

    def set_glossary(self, terms: Sequence[Term]) -> list[str]:
        unspellable = [stream.set_glossary(terms) for stream in self._streams]
        self._terms = terms
        return unspellable[0]

    def set_overload_level(self, level: int) -> None:
        self._relief = level
        for stream in self._streams:
            stream.set_overload_level(level)

    def align_steps(self, sample: int | None) -> None:
        for stream in self._streams:
            stream.align_steps(sample)

    def record_step_time(self, samples: int, seconds: float) -> None:
        for stream in self._streams:
            stream.record_step_time(samples, seconds)

    @property
    def _streams(self) -> list[RoomStream]:
        return [lane.stream for lane in self._lanes.values()]

    def _new_lane(self) -> _Lane:
        stream = self._new_stream()
        stream.set_glossary(self._terms)
        stream.set_language(self._language)
        stream.set_overload_level(self._relief)
        stream.share_language(self._streams[0])
        return _Lane(stream)

    def _share_language(self) -> None:
        """A short question is too little to tell a language by."""
        for stream in self._streams:
            stream.share_language(self._streams[0])

    def _hear(self, blocks: list[GatedBlock]) -> Events:
        return [event for block in blocks for event in self._hear_block(block)]

    def _hear_block(self, block: GatedBlock) -> Events:
        if self._listener:
            self._listener.hear(block)
        for (microphone, lane), samples, active in zip(
            self._lanes.items(), block.samples, block.active, strict=True
        ):
            events = lane.hear(samples, block.end, active=active)
            self._add(microphone, events)
            if active and any(event.text for event in events):
                self._speaking = microphone
        for microphone, lane in self._lanes.items():
            if lane.open and self._is_over(microphone, block.end):
                self._close(microphone)
        self._report(block)
        return self._release()

    def _report(self, block: GatedBlock) -> None:
        self.mix.append((block.start, block.mix))
        voices = sum(
            bool(active) and stream.awaited_samples is not None
            for stream, active in zip(self._streams, block.active, strict=True)
        )
        self._overlap = self._overlap + len(block.mix) if voices > 1 else 0
        if self._overlap >= _LEAST_OVERLAP:
            self.overlaps.append((block.end - self._overlap, block.end))

    def _is_over(self, microphone: Microphone, now: int) -> bool:
        lane = self._lanes[microphone]
        silent = now - lane.active_at
        if self._captions.holding_up is microphone:
            return silent >= _YIELD_AFTER or now - lane.changed_at >= _STUCK_AFTER
        if (
            self._listener
            and self._listener.annotator.sound_is_waiting
            and lane.stream.awaited_samples is None
        ):
            return True  # Its caption may be waiting for its next word.
        return microphone is not self._speaking and silent >= _CLOSE_AFTER

    def _release(self) -> Events:
        events = self._captions.release()
        return self._listener.annotator.annotate(events, self.language) if self._listener else events

    def _close(self, microphone: Microphone) -> None:
        self._add(microphone, self._lanes[microphone].close())

    def _add(self, microphone: Microphone, events: Events) -> None:
        for event in events:
            self._captions.add(microphone, event)
