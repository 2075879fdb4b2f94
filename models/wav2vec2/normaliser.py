"""wav2vec2 normalises over a whole clip. A stream has no whole, so this uses its last few seconds."""

from collections import deque

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from captiond.decoder.types import Floats
from captiond.models.types import SAMPLE_RATE
from captiond.models.wav2vec2.config import Config

# Live, a quiet voice is garbled for as long as a louder one is remembered. A file's long steps hear ahead.
_LIVE_MEMORY_SAMPLES, _FILE_MEMORY_SAMPLES = 6 * SAMPLE_RATE, 30 * SAMPLE_RATE
_PART_SAMPLES = SAMPLE_RATE // 6
_QUIET_POWER = 0.05  # of the mean
_MOST_QUIET = 0.25  # of the time that is not quiet


class _Moments:
    """The mean and covariance of recent windows of audio."""

    def __init__(self, width: int, stride: int, live: bool) -> None:
        self._width, self._stride, self._live = width, stride, live
        self._parts: deque[NDArray[np.float64]] = deque()

    def push(self, samples: Floats) -> None:
        windows = sliding_window_view(samples, self._width)[:: self._stride]
        for some in np.array_split(windows, max(1, len(samples) // _PART_SAMPLES) if self._live else 1):
            # With a row of ones, one product holds the count, the sums and the sums of products.
            rows = np.ones((self._width + 1, len(some)))
            rows[1:] = some.T
            self._parts.append(np.einsum("in,jn->ij", rows, rows))  # BLAS would leave threads spinning.
        held = sum(part[0, 0] for part in self._parts)
        memory = _LIVE_MEMORY_SAMPLES if self._live else _FILE_MEMORY_SAMPLES
        while (held - self._parts[0][0, 0]) * self._stride >= memory:
            held -= self._parts.popleft()[0, 0]

    def read(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        parts = np.array(self._parts)
        total = np.einsum("n,nij->ij", _weights(parts), parts)
        average = total / total[0, 0]
        mean = average[0, 1:]
        return mean, average[1:, 1:] - np.outer(mean, mean)


def _weights(parts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Let pauses count no more than in a clip of speech. More would make speech too loud for the model."""
    counts = parts[:, 0, 0]
    powers = np.maximum(parts[:, 1, 1] / counts - np.square(parts[:, 0, 1] / counts), 0)
    quiet = powers < _QUIET_POWER * np.average(powers, weights=counts)
    allowed = _MOST_QUIET * counts[~quiet].sum()
    return np.where(quiet, allowed / max(counts[quiet].sum(), allowed, 1), 1.0)


class RunningNormaliser:
    """A file is taken in long pieces, pauses and all, so that a short one is normalised as in training."""

    def __init__(self, config: Config, *, live: bool) -> None:
        self._standardise = config.do_normalize
        self._samples = _Moments(1, 1, live)
        self._windows = _Moments(config.conv_kernel[0], config.conv_stride[0], live)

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
