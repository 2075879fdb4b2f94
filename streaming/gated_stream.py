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
from captiond.streaming.audio.level_gate import Margin, RiseMeter
from captiond.streaming.audio.samples import BlockBuffer
from captiond.streaming.audio.voice import BLOCK_SAMPLES

if TYPE_CHECKING:
    from captiond.streaming.stream import RoomStream

_PRE_ROLL_BLOCKS = 48
_PAUSE = SAMPLE_RATE // 2
# After a sound, the voice detector has this long to find speech in it.
_HOLD_BLOCKS = 16
# Measuring fewer blocks than this costs no less.
_LEAST_MEASURED = 4 * BLOCK_SAMPLES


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
        self._blocks, self._meter, self._margin = BlockBuffer(), RiseMeter(), Margin()
        self._unmeasured: Floats = np.zeros(0, np.float32)
        self._measured: deque[tuple[Floats, float]] = deque()
        self._pre_roll: deque[Floats] = deque()
        self._left_out = 0
        self._held_blocks = 0
        self._gave_text = False

    def offer(self, samples: Floats) -> bool:
        self._unmeasured = np.concatenate([self._unmeasured, samples])
        if self.is_open or len(self._unmeasured) >= _LEAST_MEASURED:
            self._measure()
            self._pass_quiet()
        return self.is_open

    def recognise(self) -> list[Final]:
        finals = []
        while self.is_open and self._measured:
            block, rise_db = self._measured.popleft()
            self._held_blocks = _HOLD_BLOCKS if self._margin.is_passed(rise_db) else self._held_blocks - 1
            self.heard += len(block)
            finals += self._feed(block)
            if self._held_blocks <= 0 and self.stream.awaited_samples is None:
                finals += self._close()
                self._pass_quiet()
        return finals

    def flush(self, skipped: int = 0) -> list[Final]:
        """End the caption here. `skipped` samples then pass unheard."""
        self._measure()
        self._pass_quiet()
        finals, rest = self.recognise(), self._blocks.finish()
        if self.is_open:
            finals += self._feed(rest) + self._take(self.stream.skip(0))
        else:
            self._left_out += len(rest) + sum(map(len, self._pre_roll))
            self._pre_roll.clear()
        self.heard += len(rest) + skipped
        self._left_out += skipped
        return finals

    def _measure(self) -> None:
        blocks = list(self._blocks.feed(self._unmeasured))
        self._unmeasured = self._unmeasured[:0]
        if blocks:
            self._measured += zip(blocks, self._meter.feed(np.stack(blocks)), strict=True)

    def _pass_quiet(self) -> None:
        while not self.is_open and self._measured:
            block, rise_db = self._measured.popleft()
            self.heard += len(block)
            self._pre_roll.append(block)
            if len(self._pre_roll) > _PRE_ROLL_BLOCKS:
                self._left_out += len(self._pre_roll.popleft())
            if self._margin.is_passed(rise_db):
                self.is_open, self._held_blocks, self._gave_text = True, _HOLD_BLOCKS, False

    def _feed(self, samples: Floats) -> list[Final]:
        events = self.stream.feed(np.concatenate([*self._pre_roll, samples]))
        self._pre_roll.clear()
        if self.stream.speaking:
            if self.speech_began is None or self.heard - self.last_speech > _PAUSE:
                self.speech_began = max(0, self.heard - 2 * BLOCK_SAMPLES)
            self.last_speech = self.heard
        return self._take(events)

    def _close(self) -> list[Final]:
        """A caption may be waiting for its next word, which this speaker may never say."""
        self.is_open = False
        if not self._gave_text:
            self._margin.count_false_alarm()
        return self._take(self.stream.skip(0)) if self.partial else []

    def _take(self, events: Iterable[Partial | Final]) -> list[Final]:
        finals = []
        for event in events:
            if isinstance(event, Partial):
                self.partial = event.text
            elif event.kind == "speech":
                self.partial = ""
                finals.append(_delayed(event, self._left_out / SAMPLE_RATE))
        self._gave_text |= bool(finals or self.partial)
        return finals


def _delayed(final: Final, seconds: float) -> Final:
    words = tuple(
        replace(word, start=round(word.start + seconds, 3), end=round(word.end + seconds, 3))
        for word in final.words
    )
    return replace(
        final, start=round(final.start + seconds, 3), end=round(final.end + seconds, 3), words=words
    )
