"""A live stream for a source that is mostly silent, such as one participant of a meeting."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from captiond.decoder.types import Floats
from captiond.models.types import SAMPLE_RATE
from captiond.protocol import Final, Partial
from captiond.streaming.audio.samples import BlockBuffer
from captiond.streaming.audio.speech_gate import SpeechGate, band_powers
from captiond.streaming.audio.voice import BLOCK_SAMPLES

if TYPE_CHECKING:
    from captiond.streaming.stream import RoomStream

# A soft start may be heard only once a louder word has opened the gate.
_PRE_ROLL_BLOCKS = 96
_PAUSE = SAMPLE_RATE // 2


class GatedStream:
    """Leaves quiet spells out of what `stream` hears, without losing what it has learnt of the voice.

    `offer` is cheap, and says when there is work for `recognise`. Times are on the source's clock, and any
    split of the same audio gives the same finals.

    Attributes:
        heard: How many samples have been dealt with.
        speech_began: Where speech last began after a pause, or None.
        last_speech: Where it was last heard.
        partial: The text after the last final.
    """

    def __init__(self, stream: RoomStream) -> None:
        self.stream = stream
        self.heard = 0
        self.speech_began: int | None = None
        self.last_speech = 0
        self.partial = ""
        self.is_open = False
        self._blocks, self._gate = BlockBuffer(), SpeechGate()
        self._waiting: deque[tuple[Floats, float]] = deque()
        self._unfed: deque[Floats] = deque()
        self._left_out = 0

    def offer(self, samples: Floats) -> bool:
        if blocks := list(self._blocks.feed(samples)):
            self._waiting += zip(blocks, band_powers(np.array(blocks)), strict=True)
        while self._waiting and not (self.is_open or self._gate.alert):
            self._advance()
        return bool(self._waiting) or (self._gate.alert and not self.is_open)

    def recognise(self) -> list[Final]:
        finals = self._feed_if_speech()
        while self._waiting:
            self._advance()
            finals += self._feed_if_speech()
        return finals

    def flush(self, skipped: int = 0) -> list[Final]:
        """End the caption here. `skipped` samples then pass unheard."""
        finals, rest = self.recognise(), self._blocks.finish()
        self._unfed.append(rest)
        self.heard += len(rest)
        if self.is_open:
            finals += self._feed()
        finals += self._take(self.stream.skip(0))
        self._left_out += sum(map(len, self._unfed)) + skipped
        self._unfed.clear()
        self.heard += skipped
        return finals

    def _advance(self) -> None:
        block, power = self._waiting.popleft()
        self.heard += len(block)
        self._gate.push(block, power)
        self._unfed.append(block)
        if len(self._unfed) > _PRE_ROLL_BLOCKS:
            self._left_out += len(self._unfed.popleft())

    def _feed_if_speech(self) -> list[Final]:
        if not (self._unfed and (self.is_open or (self._gate.alert and self._gate.confirm()))):
            return []
        finals = self._feed()
        self.is_open = self.stream.awaited_samples is not None
        if self.partial and not self.is_open:  # It waits for a next word, which this speaker may never say.
            finals += self._take(self.stream.skip(0))
        return finals

    def _feed(self) -> list[Final]:
        finals = []
        while self._unfed:
            finals += self._take(self.stream.feed(self._unfed.popleft()))
            if self.stream.speaking:
                now = self.heard - BLOCK_SAMPLES * len(self._unfed)
                if self.speech_began is None or now - self.last_speech > _PAUSE:
                    self.speech_began = max(0, now - 2 * BLOCK_SAMPLES)
                self.last_speech = now
        return finals

    def _take(self, events: Iterable[Partial | Final]) -> list[Final]:
        finals = []
        for event in events:
            if isinstance(event, Partial):
                self.partial = event.text
            elif event.kind == "speech":
                self.partial = ""
                finals.append(_delayed(event, self._left_out / SAMPLE_RATE))
        return finals


def _delayed(final: Final, seconds: float) -> Final:
    words = tuple(
        replace(word, start=round(word.start + seconds, 3), end=round(word.end + seconds, 3))
        for word in final.words
    )
    return replace(
        final, start=round(final.start + seconds, 3), end=round(final.end + seconds, 3), words=words
    )
