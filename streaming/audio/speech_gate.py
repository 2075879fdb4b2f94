"""Finds where speech begins in audio that is mostly quiet, at a small part of a voice detector's cost.

The detector is shown only the sounds that stand out from the background.
"""

import math
from collections import deque

import numpy as np

from captiond.decoder.types import Floats
from captiond.streaming.audio.voice import BLOCK_SAMPLES, SpeechLog

_TAPER = np.hanning(BLOCK_SAMPLES).astype(np.float32)
_SPEECH_BINS = slice(8, 110)  # 250 to 3400 Hz
_INAUDIBLE = 2e-5  # the power of noise in the last bit of 16
_SUSTAINED_BLOCKS = 4  # longer than a click, and shorter than a word
_FLOOR_BLOCKS = 48
# The detector hears this much up to a sound, and after it.
_LEAD_BLOCKS, _HOLD_BLOCKS = 8, 6

# Steady noise stays below the least margin. Each false alarm raises it, so that a restless room is soon
# ignored, but never so far as to shut out a voice near its microphone.
_LEAST_MARGIN_DB, _MOST_MARGIN_DB = 2.5, 18.0
_FALSE_ALARM_DB = 4.0
_RECOVERY_DB = 0.006  # for each block: a decibel in five seconds


def band_powers(blocks: Floats) -> list[float]:
    """For each of `[n, BLOCK_SAMPLES]` blocks."""
    spectra = np.fft.rfft(blocks * _TAPER)[:, _SPEECH_BINS]
    powers: list[float] = (np.square(np.abs(spectra)).sum(axis=1) + _INAUDIBLE).tolist()
    return powers


class SpeechGate:
    """Each block goes to `push`, which is cheap. If the gate is then `alert`, `confirm` decides."""

    def __init__(self) -> None:
        self._powers: deque[float] = deque(maxlen=_SUSTAINED_BLOCKS)
        # The audio may begin in the middle of a word, so for a moment any sound stands out.
        self._floors = deque([_INAUDIBLE, *[math.inf] * (_FLOOR_BLOCKS - _LEAD_BLOCKS)], _FLOOR_BLOCKS)
        self._margin_db = 0.0
        self._held_blocks = 0
        self._unheard: deque[Floats] = deque(maxlen=_LEAD_BLOCKS)
        self._speech: SpeechLog | None = None

    @property
    def alert(self) -> bool:
        return self._held_blocks > 0

    def push(self, block: Floats, power: float) -> None:
        self._unheard.append(block)
        self._powers.append(power)
        self._floors.append(sum(self._powers) / len(self._powers))
        self._margin_db = max(0.0, self._margin_db - _RECOVERY_DB)
        if min(self._powers) > min(self._floors) * 10 ** (max(_LEAST_MARGIN_DB, self._margin_db) / 10):
            self._held_blocks = _HOLD_BLOCKS
        elif self._held_blocks:
            self._held_blocks -= 1

    def confirm(self) -> bool:
        """Tell whether the sound has proved to be speech."""
        speech = self._speech = self._speech or SpeechLog()
        before = speech.heard
        while self._unheard:
            speech.push(self._unheard.popleft())
        if speech.any_between(before, speech.heard):
            self._held_blocks, self._margin_db = 0, 0.0
            return True
        if speech.speaking:
            self._held_blocks = max(2, self._held_blocks)
        elif self._held_blocks == 1:
            self._held_blocks = 0
            self._margin_db = min(_MOST_MARGIN_DB, self._margin_db + _FALSE_ALARM_DB)
        return False
