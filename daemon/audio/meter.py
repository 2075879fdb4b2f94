"""The console's level meter."""

import math
import time
from collections import deque
from typing import NamedTuple

import numpy as np

from captiond.decoder.types import Floats

FLOOR_DB = -100.0
_NOW_S, _CLIPPING_S, _QUIET_S = 0.3, 2.0, 5.0
# Even the loudest syllables stay under this when a microphone is too far away or turned down.
_QUIET_DB = -45.0
_FULL_SCALE = 0.99


class Level(NamedTuple):
    level: float
    peak: float
    hint: str


class LevelMeter:
    def __init__(self) -> None:
        self._blocks: deque[tuple[float, float, float]] = deque(maxlen=1000)  # Time, RMS and peak.

    def add(self, samples: Floats) -> None:
        samples = samples.ravel()
        rms = math.sqrt(float(np.dot(samples, samples)) / len(samples))
        self._blocks.append((time.monotonic(), rms, float(np.abs(samples).max())))

    def read(self) -> Level:
        level, peak = self._loudest(_NOW_S)
        if self._loudest(_CLIPPING_S)[1] >= _FULL_SCALE:
            hint = "clipping"
        else:
            hint = "quiet" if FLOOR_DB < _decibels(self._loudest(_QUIET_S)[0]) < _QUIET_DB else ""
        return Level(_decibels(level), _decibels(peak), hint)

    def _loudest(self, seconds: float) -> tuple[float, float]:
        since = time.monotonic() - seconds
        recent = [block for block in self._blocks if block[0] > since] or [(0.0, 0.0, 0.0)]
        return max(block[1] for block in recent), max(block[2] for block in recent)


def _decibels(amplitude: float) -> float:
    return round(20 * math.log10(max(amplitude, 10 ** (FLOOR_DB / 20))), 1)
