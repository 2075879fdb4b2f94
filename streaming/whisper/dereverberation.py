"""Removes a room's late echo by weighted prediction error (WPE), as the audio comes.

In each frequency bin, whatever can be predicted from frames more than a moment old is echo. The predictor is
solved again after each second and a half of speech, which costs far less than at every frame.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from captiond.decoder.types import Floats

_FFT_SAMPLES, _HOP = 512, 256
_BINS = _FFT_SAMPLES // 2 + 1
_WINDOW = np.sqrt(np.hanning(_FFT_SAMPLES + 1)[:-1]).astype(np.float32)
# The rest are in frames.
_DELAY = 2  # what counts as the direct sound
_TAPS = 27
_BATCH = 32  # A larger product would wake BLAS's threads, which then spin at twice the cost of the work.
_SOLVE_EVERY = 3 * _BATCH
# A room changes slowly, so once it has been learnt, one run of speech in so many is enough to follow it.
_LEARNT_AFTER, _THINNING = 20 * _SOLVE_EVERY, 3
_PRIOR = 30.0  # how much speech it takes to outweigh the belief that there is no echo
_MEMORY = 0.99  # what each batch keeps of those before
_FLOOR = 1e-3  # of a bin's mean power, so that near silence does not outweigh the speech
# The filter costs dry speech a few words, so it is used only while echo has this share of the energy.
_ECHO_ABOVE, _DRY_BELOW = 0.04, 0.02
_ECHO_MEMORY = 0.998  # a frame

LATENCY_SAMPLES = _FFT_SAMPLES - _HOP


class Dereverberator:
    def __init__(self) -> None:
        self._input = np.zeros(LATENCY_SAMPLES, np.float32)
        self._output = np.zeros(LATENCY_SAMPLES, np.float32)
        self._spectra = np.zeros((_TAPS + _DELAY - 1, _BINS), np.complex64)
        self._filter = np.zeros((_TAPS, _BINS), np.complex64)
        # Of each frame of speech: the frames that predict it followed by itself, and its power without echo.
        self._examples = np.zeros((_BATCH, _TAPS + 1, _BINS), np.complex64)
        self._powers = np.zeros((_BATCH, _BINS), np.float32)
        self._covariance = np.zeros((_BINS, _TAPS + 1, _TAPS + 1), np.complex64)
        self._echo_energy = self._energy = 0.0
        self._echoing = False
        self._spoken = self._learnt = 0

    def feed(self, block: Floats, *, speaking: bool) -> Floats:
        """Take a whole number of hops, and return as many samples, `LATENCY_SAMPLES` late."""
        signal = np.concatenate([self._input, block])
        self._input = signal[len(block) :]
        spectra = np.fft.rfft(sliding_window_view(signal, _FFT_SAMPLES)[::_HOP] * _WINDOW)
        joined = np.concatenate([self._spectra, spectra])
        self._spectra = joined[len(spectra) :]
        output = np.concatenate([self._output, np.zeros(len(block), np.float32)])
        dry = spectra.copy()
        for index, wet in enumerate(spectra):
            past = joined[index : index + _TAPS]
            due = self._spoken < _LEARNT_AFTER or self._spoken // _SOLVE_EVERY % _THINNING == 0
            if self._echoing or (speaking and due):
                dry[index] -= (past * self._filter).sum(axis=0)
            if speaking and due:
                self._learn(past, wet, dry[index])
            self._spoken += speaking
        for index, frame in enumerate(np.fft.irfft(dry if self._echoing else spectra) * _WINDOW):
            output[index * _HOP :][:_FFT_SAMPLES] += frame
        self._output = output[len(block) :]
        return output[: len(block)]

    def forget_audio(self) -> None:
        """Keep only what has been learnt of the room."""
        for held in (self._input, self._output, self._spectra, self._examples, self._powers):
            held[:] = 0

    def _learn(
        self, past: NDArray[np.complex64], wet: NDArray[np.complex64], dry: NDArray[np.complex64]
    ) -> None:
        row, power = self._learnt % _BATCH, self._powers
        self._examples[row, :-1], self._examples[row, -1], power[row] = past, wet, dry.real**2 + dry.imag**2
        self._echo_energy = _ECHO_MEMORY * self._echo_energy + float(np.sum(np.abs(wet - dry) ** 2))
        self._energy = _ECHO_MEMORY * self._energy + float(np.sum(np.abs(wet) ** 2))
        self._echoing = self._echo_energy > (_DRY_BELOW if self._echoing else _ECHO_ABOVE) * self._energy
        self._learnt += 1
        if self._learnt % _BATCH == 0:
            power[:, 1:-1] = (
                power[:, :-2] + power[:, 1:-1] + power[:, 2:]
            ) / 3  # One bin is a poor estimate.
            weights = (power + _FLOOR * power.mean(axis=0) + 1e-20) ** -0.5
            weighted = np.ascontiguousarray((self._examples * weights[:, None]).transpose(2, 0, 1))
            self._covariance *= _MEMORY
            self._covariance += weighted.conj().swapaxes(1, 2) @ weighted
        if self._learnt % _SOLVE_EVERY == 0:
            pasts, present = self._covariance[:, :-1, :-1], self._covariance[:, :-1, -1:]
            solution = np.linalg.solve(pasts + _PRIOR * np.eye(_TAPS), present)
            self._filter = np.ascontiguousarray(solution[:, :, 0].T, np.complex64)
