"""Cuts speech into chunks of about a second, each of which is likely to hold one voice."""

from dataclasses import dataclass

import numpy as np

from captiond.decoder.types import Floats
from captiond.streaming.audio.voice import BLOCK_SAMPLES

# These are counted in blocks.
_LEAD = 3  # The voice detector answers this late.
_PAUSE = 2
_SHORTEST = 8
_EARLIEST_CUT, _LONGEST = 18, 44
_VALLEY = np.hanning(7)


@dataclass(eq=False)
class Chunk:
    """Times are samples. Its `samples` are kept only until it has an `embedding`."""

    start: int
    end: int
    pause: int  # how long nobody had spoken before it
    samples: Floats
    embedding: Floats | None = None


class Chunker:
    """Voices change in pauses, and otherwise between words, so unbroken speech is cut where it is softest."""

    def __init__(self) -> None:
        self._blocks: list[Floats] = []
        self._open = False
        self._quiet = 0
        self._end = 0
        self._last_end = 0

    def feed(self, block: Floats, end: int, *, speaking: bool) -> Chunk | None:
        """Take the block that ends at sample `end`, and return the chunk that it completes."""
        self._blocks.append(block)
        self._end, self._open = end, self._open or speaking
        self._quiet = 0 if speaking else self._quiet + 1
        if not self._open:
            del self._blocks[:-_LEAD]
        elif self._quiet >= _PAUSE:
            self._open = False
            return self._cut(len(self._blocks) - _PAUSE)
        elif len(self._blocks) >= _LONGEST:
            levels = np.convolve(np.log(np.var(self._blocks, axis=1) + 1e-12), _VALLEY, "valid")
            reach = len(_VALLEY) // 2
            return self._cut(_EARLIEST_CUT + int(levels[_EARLIEST_CUT - reach :].argmin()))
        return None

    def peek(self) -> Chunk | None:
        """The chunk in progress, as far as it goes."""
        return self._chunk(len(self._blocks)) if self._open else None

    def finish(self) -> Chunk | None:
        chunk = self._cut(len(self._blocks)) if self._open else None
        self._blocks, self._open = [], False
        return chunk

    def _cut(self, count: int) -> Chunk | None:
        if chunk := self._chunk(count):
            self._last_end = chunk.end
        del self._blocks[:count]
        return chunk

    def _chunk(self, count: int) -> Chunk | None:
        if count < _SHORTEST:
            return None
        start = self._end - len(self._blocks) * BLOCK_SAMPLES
        samples = np.concatenate(self._blocks[:count])
        return Chunk(start, start + len(samples), start - self._last_end, samples)
