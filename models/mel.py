"""The mel filter bank that NeMo's and Whisper's front ends share."""

import numpy as np
from numpy.typing import NDArray

from captiond.models.types import SAMPLE_RATE


def mel_filters(mels: int, fft_samples: int) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Slaney's triangles of equal area, as the few bins that each covers and their weights, `[mels, k]`."""
    # The scale is linear up to 1 kHz, which is 15 mel, and logarithmic above.
    log_step = np.log(6.4) / 27
    scale = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2 / 1000) / log_step, mels + 2)
    edges = np.where(scale < 15, scale * 1000 / 15, 1000 * np.exp((scale - 15) * log_step))[:, None]
    low, peak, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(fft_samples, 1 / SAMPLE_RATE)
    triangles = np.minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak)).clip(min=0)
    bins = np.argsort(triangles == 0, axis=1, stable=True)[:, : np.count_nonzero(triangles, axis=1).max()]
    return bins, np.take_along_axis(triangles * 2 / (high - low), bins, axis=1)
