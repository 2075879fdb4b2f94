"""Applause is a dense crackle that is loudest at 1 to 2 kHz, where hands resonate.

Rain and ventilation are smoother, traffic and murmur are lower, and typing is brighter and has gaps.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from captiond.decoder.types import Floats
from captiond.models.types import SAMPLE_RATE

_FRAME_SAMPLES = 128  # 8 ms, about as long as a clap
_TAPER = np.hanning(_FRAME_SAMPLES).astype(np.float32)
_CLAPS_HZ = (750, 2500)
_OTHER_BANDS_HZ = ((250, 750), (2500, 4000), (4000, 7000))
# How much weaker those must be. A crowd in a hall is too dense to crackle, so its spectrum must say more.
_WEAKER_DB, _WEAKER_IF_SMOOTH_DB = (1.0, 7.0, 11.0), (4.0, 8.5, 18.0)
_SLOW_FRAMES = 8
_MOST_SWING_DB = 11.0
_LEAST_CRACKLE = 0.15
_LEAST_FLATNESS = 0.5


def is_applause(samples: Floats) -> bool:
    """Judge a second or two of sound, at any level."""
    frames = sliding_window_view(samples, _FRAME_SAMPLES)[:: _FRAME_SAMPLES // 2]
    power = np.abs(np.fft.rfft(frames * _TAPER)) ** 2 + np.float32(1e-14)
    typical = np.exp(np.log(power).mean(axis=0))
    claps = _band(typical, *_CLAPS_HZ)
    weaker = np.array([_decibels(claps.mean() / _band(typical, *band).mean()) for band in _OTHER_BANDS_HZ])
    if any(weaker < _WEAKER_DB) or np.exp(np.log(claps).mean()) < _LEAST_FLATNESS * claps.mean():
        return False
    relative = _band(power / typical, 750, 4000)
    if _swing_db(relative) > _MOST_SWING_DB:
        return False
    return all(weaker >= _WEAKER_IF_SMOOTH_DB) or _crackle(relative) >= _LEAST_CRACKLE


def _swing_db(power: Floats) -> float:
    """How much the loudness varies, once single claps are smoothed out."""
    whole = len(power) - len(power) % _SLOW_FRAMES
    soft, loud = np.percentile(power[:whole].reshape(whole // _SLOW_FRAMES, -1).mean(axis=1), [10, 90])
    return _decibels(loud / soft)


def _crackle(power: Floats) -> float:
    """How far the low and the high bins jump together, from 0 for steady noise to 1 for clicks."""
    jumps = np.log(power[2:] / power[:-2])
    middle = jumps.shape[1] // 2
    low, high = jumps[:, : middle - 1].mean(axis=1), jumps[:, middle + 1 :].mean(axis=1)
    return float(low @ high / (np.linalg.norm(low) * np.linalg.norm(high) + 1e-9))


def _band(power: Floats, low_hz: int, high_hz: int) -> Floats:
    return power[..., low_hz * _FRAME_SAMPLES // SAMPLE_RATE : high_hz * _FRAME_SAMPLES // SAMPLE_RATE]


def _decibels(ratio: float) -> float:
    return float(10 * np.log10(ratio))
