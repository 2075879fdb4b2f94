"""NeMo's log-mel front end, a few samples at a time."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from captiond.decoder.types import Floats
from captiond.models.mel import mel_filters
from captiond.models.parakeet.config import HOP_SAMPLES
from captiond.models.types import SAMPLE_RATE

_WINDOW_SAMPLES = 400
_HALF_WINDOW = _WINDOW_SAMPLES // 2
_FFT_SAMPLES = 512
_BLOCK_SAMPLES = SAMPLE_RATE
_LOG_GUARD = 2.0**-24
_HANN = np.hanning(_WINDOW_SAMPLES)  # symmetric, not periodic


class LogMel:
    """The rows of one stream, `[n, mels]`, of which it keeps those not yet forgotten.

    Row `i` is centred on sample `160 * i`, with zeros beyond both ends of the audio. Each row is computed
    from its own samples alone, so any split of the audio gives the same rows.
    """

    def __init__(self, mels: int, preemphasis: float) -> None:
        self.count = 0
        self._bins, self._weights = mel_filters(mels, _FFT_SAMPLES)
        self._preemphasis = preemphasis
        self._last_sample = 0.0
        self._sample_count = 0
        self._pending = [np.zeros(_HALF_WINDOW)]  # emphasised, from the start of the next row's window
        self._kept: Floats = np.empty((0, mels), np.float32)
        self._first = 0  # the number of the first kept row

    def feed(self, samples: Floats) -> None:
        joined = np.concatenate([[self._last_sample], samples])
        self._last_sample = joined[-1]
        self._pending.append(joined[1:] - self._preemphasis * joined[:-1])
        self._sample_count += len(samples)
        self.count = max(0, (self._sample_count - _HALF_WINDOW) // HOP_SAMPLES + 1)

    def samples_until(self, count: int) -> int:
        """How many more samples bring the rows to `count`."""
        return (count - 1) * HOP_SAMPLES + _HALF_WINDOW - self._sample_count

    def finish(self) -> None:
        self._pending.append(np.zeros(_HALF_WINDOW))
        self.count = self._sample_count // HOP_SAMPLES

    def rows(self, start: int, stop: int) -> Floats:
        """Those rows from `start` to `stop` that the audio has, none of which may have been forgotten."""
        # Only now, because one transform of a whole chunk is much cheaper than one for each packet.
        if missing := self.count - self._first - len(self._kept):
            self._kept = np.concatenate([self._kept, self._compute(missing)])
        return self._kept[max(start, 0) - self._first : stop - self._first]

    def forget(self, before: int) -> None:
        first = min(max(before, 0), self.count)
        self._kept, self._first = self.rows(first, self.count), first

    def _compute(self, count: int) -> Floats:
        signal = np.concatenate(self._pending)
        self._pending = [signal[count * HOP_SAMPLES :].copy()]
        windows = sliding_window_view(signal, _WINDOW_SAMPLES)[::HOP_SAMPLES][:count]
        # NeMo centres the window in the transform; where it sits changes only the phase.
        spectrum = np.fft.rfft(windows * _HANN, _FFT_SAMPLES)
        power = spectrum.real**2 + spectrum.imag**2
        # Not a matrix product, which would leave BLAS's threads spinning between chunks.
        energies = np.einsum("nmk,mk->nm", power[:, self._bins], self._weights)
        return np.asarray(np.log(energies + _LOG_GUARD), np.float32)


def blocks(samples: Floats) -> Iterator[Floats]:
    """Pieces small enough that the features of a long recording are never all held at once."""
    return (samples[start : start + _BLOCK_SAMPLES] for start in range(0, len(samples), _BLOCK_SAMPLES))


def normalise(rows: Floats) -> Floats:
    """Give each band zero mean and unit deviation, as offline models expect of a whole recording."""
    centred = rows - rows.mean(axis=0, dtype=np.float64)
    deviation = np.sqrt(np.square(centred).sum(axis=0) / max(1, len(rows) - 1))
    return np.asarray(centred / (deviation + 1e-5), np.float32)
