"""The most recent audio of a stream, in memory, for work that hears it a second time."""

from collections import deque

import numpy as np

from captiond.decoder.types import Floats


class AudioRing:
    """Holds at most the last `capacity` samples, and takes memory only for what it holds.

    Positions are counted on the stream's clock, in samples.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._pieces: deque[tuple[int, Floats]] = deque()
        self.start = self.end = 0

    def add(self, start: int, samples: Floats) -> None:
        """Time that was skipped before `start` reads as silence."""
        if self.start == self.end:
            self.start = start
        self._pieces.append((start, samples.astype(np.float32)))
        self.end = start + len(samples)
        self.forget_before(self.end - self._capacity)

    def read(self, start: int, end: int) -> Floats:
        """Return a copy of as much of this stretch as is still held."""
        start, end = max(start, self.start), min(end, self.end)
        samples = np.zeros(max(0, end - start), np.float32)
        for at, piece in reversed(self._pieces):
            first, last = max(start, at), min(end, at + len(piece))
            if first < last:
                samples[first - start : last - start] = piece[first - at : last - at]
            if at <= start:
                break
        return samples

    def forget_before(self, sample: int) -> None:
        """What is forgotten is also overwritten."""
        self.start = min(max(sample, self.start), self.end)
        while self._pieces:
            at, piece = self._pieces[0]
            piece[: max(0, self.start - at)] = 0
            if at + len(piece) > self.start:
                break
            self._pieces.popleft()

    def clear(self) -> None:
        self.forget_before(self.end)
