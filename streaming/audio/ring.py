"""The most recent audio of a stream, in memory, for work that hears it a second time."""

import numpy as np

from captiond.decoder.types import Floats


class AudioRing:
    """Holds the last `capacity` samples. Positions are counted on the stream's clock, in samples."""

    def __init__(self, capacity: int) -> None:
        self._samples = np.zeros(capacity, np.float32)  # It is zero wherever nothing is held.
        self.start = self.end = 0

    def add(self, start: int, samples: Floats) -> None:
        """Time that was skipped before `start` reads as silence."""
        capacity, end = len(self._samples), start + len(samples)
        oldest = max(start if self.start == self.end else self.start, end - capacity)
        self.forget_before(oldest)
        kept = samples[-capacity:]
        first, second = self._views(end - len(kept), end)
        first[:], second[:] = kept[: len(first)], kept[len(first) :]
        self.start, self.end = oldest, end

    def read(self, start: int, end: int) -> Floats:
        """Return a copy of as much of this stretch as is still held."""
        return np.concatenate(self._views(max(start, self.start), min(end, self.end)))

    def forget_before(self, sample: int) -> None:
        start = min(max(sample, self.start), self.end)
        for view in self._views(self.start, start):
            view[:] = 0
        self.start = start

    def clear(self) -> None:
        self.forget_before(self.end)

    def _views(self, start: int, end: int) -> tuple[Floats, Floats]:
        """A stretch is in two parts if it goes round the end."""
        at, count = start % len(self._samples), max(0, end - start)
        first = self._samples[at : at + count]
        return first, self._samples[: count - len(first)]
