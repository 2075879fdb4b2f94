"""wav2vec2 normalises over a whole clip. A stream has no whole, so this uses its last half minute."""

from collections import deque

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from captiond.decoder.types import Floats
from captiond.models.types import SAMPLE_RATE
from captiond.models.wav2vec2.config import Config

_MEMORY_SAMPLES = 30 * SAMPLE_RATE


class _Moments:
    """The mean and covariance of recent windows of audio."""

    def __init__(self, width: int, stride: int) -> None:
        self._width, self._stride = width, stride
        self._parts: deque[NDArray[np.float64]] = deque()

    def push(self, samples: Floats) -> None:
        windows = sliding_window_view(samples, self._width)[:: self._stride]
        # With a row of ones, one product holds the count, the sums and the sums of products.
        rows = np.ones((self._width + 1, len(windows)))
        rows[1:] = windows.T
        self._parts.append(np.einsum("in,jn->ij", rows, rows))  # BLAS would leave threads spinning.
        while (
            sum(part[0, 0] for part in self._parts) - self._parts[0][0, 0]
        ) * self._stride >= _MEMORY_SAMPLES:
            self._parts.popleft()

    def read(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        total = np.sum(self._parts, axis=0)
        average = total / total[0, 0]
        mean = average[0, 1:]
        return mean, average[1:, 1:] - np.outer(mean, mean)


class RunningNormaliser:
    def __init__(self, config: Config) -> None:
        self._standardise = config.do_normalize
        self._samples = _Moments(1, 1)
        self._windows = _Moments(config.conv_kernel[0], config.conv_stride[0])

    def normalise(self, samples: Floats) -> tuple[Floats, Floats, Floats]:
        """Standardise new samples; also give the mean and spread of the first convolution's windows."""
        offset, gain = 0.0, 1.0
        if self._standardise:
            self._samples.push(samples)
            offset, variance = (moment.item() for moment in self._samples.read())
            # transformers always adds 1e-7, which would make very quiet audio depend on its level.
            gain = max(variance + min(1e-7, variance / 100), 1e-20) ** -0.5
        self._windows.push(samples)
        mean, covariance = self._windows.read()
        # The covariance of speech is too ill-conditioned for float32; its square root is not.
        variances, directions = np.linalg.eigh(covariance)
        spread = (directions * np.sqrt(np.maximum(variances, 0))).T * gain
        return (
            ((samples - offset) * gain).astype(np.float32)[None, :, None],
            ((mean - offset) * gain).astype(np.float32)[None],
            np.ascontiguousarray(spread, np.float32),
        )
