"""Fits the length of a room's steps to the computer, before its captions fall behind."""

from captiond.models.types import SAMPLE_RATE

_PERIOD_SAMPLES = 8 * SAMPLE_RATE
# Seconds of work per second of audio. Longer steps may halve it, so the way back is under half of the way in.
_TIGHT_ABOVE, _ROOMY_BELOW = 0.8, 0.38


class LoadMonitor:
    """Judges all along, since rooms, other programs and heat all change what the computer can do."""

    def __init__(self) -> None:
        self.tight = False
        self._samples = 0
        self._seconds = 0.0

    def add(self, samples: int, seconds: float) -> None:
        """Recognising this many samples took this long."""
        self._samples += samples
        self._seconds += seconds
        if self._samples >= _PERIOD_SAMPLES:
            share = self._seconds * SAMPLE_RATE / self._samples
            self.tight = share > (_ROOMY_BELOW if self.tight else _TIGHT_ABOVE)
            self._samples, self._seconds = 0, 0.0
