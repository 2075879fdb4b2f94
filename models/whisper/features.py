"""Whisper's log-mel front end."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from captiond.decoder.types import Floats
from captiond.models.mel import mel_filters
from captiond.models.whisper.config import HOP_SAMPLES

_FFT_SAMPLES = 400
HALF_WINDOW = _FFT_SAMPLES // 2
_HANN = np.hanning(_FFT_SAMPLES + 1)[:-1].astype(np.float32)  # periodic
_RANGE = 8  # decades below the loudest value

_filters = cache(mel_filters)


def log_mel(samples: Floats, first: int, stop: int, mels: int) -> Floats:
    """Those rows, `[n, mels]`. Row `i` is centred on sample `160 * i`, and zeros follow the audio."""
    start, end = first * HOP_SAMPLES - HALF_WINDOW, (stop - 1) * HOP_SAMPLES + HALF_WINDOW
    signal = samples[max(start, 0) : end]
    signal = np.pad(signal, (0, end - max(start, 0) - len(signal)))
    signal = np.pad(signal, (max(-start, 0), 0), mode="reflect")
    spectrum = np.fft.rfft(sliding_window_view(signal, _FFT_SAMPLES)[::HOP_SAMPLES] * _HANN)
    power = spectrum.real**2 + spectrum.imag**2
    bins, weights = _filters(mels, _FFT_SAMPLES)
    # Not a matrix product, which would leave BLAS's threads spinning between steps.
    energies = np.einsum("nmk,mk->nm", power[:, bins], weights.astype(np.float32))
    return np.asarray(np.log10(np.maximum(energies, 1e-20)), np.float32)


def normalise(rows: Floats, loudest: float) -> Floats:
    return np.asarray((np.maximum(rows, max(loudest - _RANGE, -10)) + 4) / 4, np.float32)
