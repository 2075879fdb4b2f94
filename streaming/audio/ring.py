"""The most recent audio of a stream, in memory, for work that hears it a second time."""

import numpy as np

from captiond.decoder.types import Floats


class AudioRing:
    """Holds the last `capacity` samples. Positions are counted on the stream's clock, in samples."""

    def __init__(self, capacity: int) -> None:
        self._samples = np.zeros(capacity, np.float32)
        self.start = self.end = 0

    def add(self, start: int, samples: Floats) -> None:
        """Time that was skipped before `start` reads as silence."""
        capacity = len(self._samples)
        skipped = min(start - self.end, capacity)
        end = start + len(samples)
        kept = np.concatenate([np.zeros(skipped, np.float32), samples])[-capacity:]
        self._samples[np.arange(end - len(kept), end) % capacity] = kept
        self.start, self.end = max(start if self.start == self.end else self.start, end - capacity), end

    def read(self, start: int, end: int) -> Floats:
        """Return a copy of as much of this stretch as is still held."""
        return self._samples[np.arange(max(start, self.start), min(end, self.end)) % len(self._samples)]

    def clear(self) -> None:
        self._samples[:] = 0
        self.start = self.end
