"""Tells from the level alone when a voice may have begun, at a small part of a voice detector's cost."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from captiond.decoder.types import Floats
from captiond.streaming.audio.voice import BLOCK_SAMPLES

_TAPER = np.hanning(BLOCK_SAMPLES).astype(np.float32)
_SPEECH_BINS = slice(8, 110)  # 250 to 3400 Hz
_SUSTAINED_BLOCKS = 4  # longer than a click, and shorter than a word
_FLOOR_BLOCKS = 48
_INAUDIBLE = 2e-5  # the power of noise in the last bit of 16

# Steady noise stays below the least margin. Each false alarm raises it, so that a restless room is soon
# ignored, but never so far as to shut out a voice near its microphone.
_LEAST_MARGIN_DB, _MOST_MARGIN_DB = 3.0, 18.0
_FALSE_ALARM_DB = 4.0
_RECOVERY_DB = 0.003  # for each block: a decibel in ten seconds


class RiseMeter:
    def __init__(self) -> None:
        self._powers = np.zeros(_FLOOR_BLOCKS - 1)

    def feed(self, blocks: Floats) -> list[float]:
        """How far each of `[n, BLOCK_SAMPLES]` blocks has stayed above the recent background, in decibels."""
        spectra = np.abs(np.fft.rfft(blocks * _TAPER)[:, _SPEECH_BINS])
        powers = np.concatenate([self._powers, np.square(spectra).sum(axis=1)])
        self._powers = powers[len(blocks) :]
        recent = sliding_window_view(powers + _INAUDIBLE, _FLOOR_BLOCKS)
        floors = (recent[:, :-2] + recent[:, 1:-1] + recent[:, 2:]).min(axis=1) / 3
        rises: list[float] = (10 * np.log10(recent[:, -_SUSTAINED_BLOCKS:].min(axis=1) / floors)).tolist()
        return rises


class Margin:
    """The rise that counts as a sound."""

    def __init__(self) -> None:
        self._learnt_db = 0.0

    def is_passed(self, rise_db: float) -> bool:
        """Call it once for each block."""
        self._learnt_db = max(0.0, self._learnt_db - _RECOVERY_DB)
        return rise_db > max(_LEAST_MARGIN_DB, self._learnt_db)

    def count_false_alarm(self) -> None:
        self._learnt_db = min(_MOST_MARGIN_DB, self._learnt_db + _FALSE_ALARM_DB)
