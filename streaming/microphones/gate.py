"""Leaves each microphone with only its own voice."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from captiond.decoder.types import Floats
from captiond.streaming.audio.voice import BLOCK_SAMPLES, VoiceDetector
from captiond.streaming.microphones.activity import DELAY_BLOCKS, Activity, Flags
from captiond.streaming.microphones.bleed import BANDS, Bleed

_HOP = BLOCK_SAMPLES // 2
_WINDOW = np.sqrt(np.hanning(BLOCK_SAMPLES + 1)[:-1]).astype(np.float32)
_BINS = np.arange(_HOP + 1)
# From 125 Hz, above rumble and mains hum, to 7 kHz.
_EDGES = np.round(np.geomspace(4 + 16, 224 + 16, BANDS + 1) - 16).astype(int)
_BAND_OF_BIN = np.clip(np.searchsorted(_EDGES, _BINS, side="right") - 1, 0, BANDS - 1)
_IN_BAND = (_EDGES[:-1] <= _BINS[:, None]) & (_BINS[:, None] < _EDGES[1:])
# Speech is weak in the high bands, so they are weighted up.
_BAND_WEIGHTS = (_IN_BAND * (_BINS[:, None] + 16) / 32).astype(np.float32)
_VOICED = 0.5
# How many times its estimate the bleed is taken to be, since an echo fills the bins unevenly.
_OVERSUBTRACTION = 2.0
_ECHO_DECAY = 0.75  # a block


@dataclass(frozen=True)
class GatedBlock:
    """
    Attributes:
        start: Its first sample, on the stream's clock.
        samples: (microphones, samples), each without the others' voices.
        mix: The voices together, equally loud.
        active: The microphones that have a sound of their own.
    """

    start: int
    samples: Floats
    mix: Floats
    active: Flags

    @property
    def end(self) -> int:
        return self.start + len(self.mix)


class BleedGate:
    """Silences the microphones that only overhear, and filters the bleed out of those in use at once.

    The output is a tenth of a second behind. Any split of the same audio gives the same blocks.
    """

    def __init__(self, bleed: Bleed, first_sample: int = 0) -> None:
        count = len(bleed.microphones)
        self._bleed, self._activity, self._detector = bleed, Activity(bleed), VoiceDetector()
        self._input = np.zeros((count, _HOP), np.float32)
        self._output = np.zeros((count + 1, _HOP), np.float32)
        self._echoes: Floats = np.zeros((count, 1, len(_BINS)), np.float32)
        self._spectra: deque[NDArray[np.complex64]] = deque()
        self._first = self.end = first_sample
        self._next = first_sample - _HOP

    def feed(self, frames: Floats) -> list[GatedBlock]:
        """Take (samples, microphones) at 16 kHz."""
        self.end += len(frames)
        return list(self._blocks(frames.T))

    def finish(self) -> list[GatedBlock]:
        """Return what is still held, so that the output lasts exactly as long as the input."""
        silence = np.zeros((len(self._input), (DELAY_BLOCKS + 2) * BLOCK_SAMPLES), np.float32)
        return list(self._blocks(silence))

    def _blocks(self, samples: Floats) -> Iterator[GatedBlock]:
        self._input = np.concatenate([self._input, samples], axis=1)
        while self._input.shape[1] >= _HOP + BLOCK_SAMPLES:
            frames = np.stack([self._input[:, at : at + BLOCK_SAMPLES] for at in (0, _HOP)], axis=1)
            self._input = self._input[:, BLOCK_SAMPLES:]
            spectra = np.fft.rfft(frames * _WINDOW).astype(np.complex64)
            self._spectra.append(spectra)
            self._activity.push(np.square(np.abs(spectra)).sum(axis=1) @ _BAND_WEIGHTS)
            if len(self._spectra) > DELAY_BLOCKS and (block := self._release()):
                yield block

    def _release(self) -> GatedBlock | None:
        activity = self._activity
        spectra = self._without_bleed(self._spectra.popleft())
        mixed = activity.active | (np.arange(len(spectra)) == (activity.holder or 0))
        mix = np.tensordot(mixed * self._bleed.gains, spectra, 1)
        frames = np.fft.irfft(np.concatenate([spectra, mix[None]])).astype(np.float32) * _WINDOW
        halves = frames[:, 0, :_HOP] + self._output, frames[:, 0, _HOP:] + frames[:, 1, :_HOP]
        samples, self._output = np.concatenate(halves, axis=1), frames[:, 1, _HOP:]
        if (voice := activity.alone) is not None:
            activity.learn(voice, speech=self._detector.probability(samples[voice]) > _VOICED)

        start, self._next = self._next, self._next + BLOCK_SAMPLES
        samples = samples[:, max(0, self._first - start) : max(0, self.end - start)]
        if not samples.size:
            return None
        return GatedBlock(max(start, self._first), samples[:-1], samples[-1], activity.active)

    def _without_bleed(self, spectra: NDArray[np.complex64]) -> NDArray[np.complex64]:
        """Both are (microphones, frames, bins)."""
        activity, powers = self._activity, np.square(np.abs(spectra))
        self._echoes = np.maximum(powers.max(axis=1, keepdims=True), _ECHO_DECAY * self._echoes)
        spectra[activity.overhearing] = 0
        if len(voices := np.flatnonzero(activity.active)) > 1:
            shares = 10 ** (activity.bleed_db[np.ix_(voices, voices)][..., _BAND_OF_BIN] / 10)
            shares[np.diag_indices(len(voices))] = 0
            # Allowing for echo also takes some of a microphone's own voice, so only its pauses get that.
            direct, echo = (
                np.einsum("vmk,vtk->mtk", shares, each[voices]) for each in (powers, self._echoes)
            )
            bleed = _OVERSUBTRACTION * np.where(activity.sounding[voices, None, None], direct, echo)
            spectra[voices] *= np.maximum(0, 1 - bleed / (powers[voices] + 1e-20))
        return spectra
