"""Music is notes: tones that hold a pitch of the scale, and give way to others.

A voice glides, an engine or an echo is out of tune, a fan never changes, and an alarm has one tone or two.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from captiond.decoder.types import Floats
from captiond.streaming.audio.voice import BLOCK_SAMPLES

FRAME_SAMPLES = 2048  # bins of 7.8 Hz
_TAPER = np.hanning(FRAME_SAMPLES).astype(np.float32)
_LOWEST, _HIGHEST = 12, 400  # bins
_NEIGHBOURS = 10  # bins on each side
_HELD_FRAMES = 6
_STANDS_OUT_DB, _WAVERS_DB = 12.0, 7.0
_RISES_DB, _RANGE_DB = 10.0, 35.0
_LEAST_SOUNDING_FRAMES = 27
_LEAST_SHARE = 0.05  # of the power, in the notes' own bins
_LEAST_TUNING = 0.7
_LEAST_PITCHES, _LEAST_PITCH_FRAMES = 3, 3


class Notes:
    """The tones of the last `frames` frames, which are a block apart."""

    def __init__(self, frames: int) -> None:
        self._frames = frames
        self._power: Floats = np.empty((0, _HIGHEST - _LOWEST + 2 * _NEIGHBOURS), np.float32)
        self._levels: Floats = np.empty((0, _HIGHEST - _LOWEST), np.float32)
        self._pitches: Floats = self._levels  # in semitones, and 0 where there is no tone

    def add(self, samples: Floats) -> None:
        """Take at least `_HELD_FRAMES` frames, which overlap the last as they do each other."""
        frames = sliding_window_view(samples, FRAME_SAMPLES)[::BLOCK_SAMPLES]
        bins = np.fft.rfft(frames * _TAPER)[:, _LOWEST - _NEIGHBOURS : _HIGHEST + _NEIGHBOURS]
        self._power = np.concatenate([self._power[1 - _HELD_FRAMES :], np.abs(bins) ** 2 + np.float32(1e-12)])
        levels, pitches = _tones(self._power)
        self._levels = np.concatenate([self._levels, levels])[-self._frames :]
        self._pitches = np.concatenate([self._pitches, pitches])[-self._frames :]

    def music_age(self) -> int | None:
        """How many frames ago the first note began, if these are music."""
        notes = self._notes()
        sounding = notes.any(axis=1)
        if sounding.sum() < _LEAST_SOUNDING_FRAMES:
            return None
        power = 10 ** (self._levels[sounding] / 10)
        if np.mean((power * notes[sounding]).sum(axis=1) / power.sum(axis=1)) < _LEAST_SHARE:
            return None
        # A pitch is an angle within its semitone, so that the scale may be tuned to any frequency.
        weights = 10 ** (self._levels[notes] / 40)
        tuning = np.average(np.exp(2j * np.pi * self._pitches[notes]), weights=weights)
        loudest = np.where(notes, self._levels, -np.inf).argmax(axis=1)[sounding]
        tune = self._pitches[sounding, loudest] - np.angle(tuning) / (2 * np.pi)
        degrees = np.rint(tune[np.abs(tune - np.rint(tune)) < 0.25]).astype(int) % 12
        if (
            abs(tuning) < _LEAST_TUNING
            or (np.bincount(degrees) >= _LEAST_PITCH_FRAMES).sum() < _LEAST_PITCHES
        ):
            return None
        return len(notes) - int(sounding.argmax()) + _HELD_FRAMES

    def any_notes(self) -> bool:
        """Too little to call it music, but enough to say that music goes on."""
        return bool(self._notes().any(axis=1).sum() >= _LEAST_SOUNDING_FRAMES)

    def _notes(self) -> NDArray[np.bool_]:
        """A hum is a tone too, but it does not come and go, except with everything else."""
        levels, notes = self._levels, self._pitches > 0
        if notes.any():
            relative = levels - levels.max(axis=1, keepdims=True)
            notes &= (levels > levels.min(axis=0) + _RISES_DB) & (levels > levels.max() - _RANGE_DB)
            notes &= relative > relative.min(axis=0) + _RISES_DB
        return notes


def _tones(power: Floats) -> tuple[Floats, Floats]:
    """Each bin's decibels over the next few frames, and its pitch if it is a steady peak all that time."""
    held = [power[at : len(power) - _HELD_FRAMES + 1 + at] for at in range(_HELD_FRAMES)]
    mean, least = 10 * np.log10(np.mean(held, axis=0)), 10 * np.log10(np.min(held, axis=0))
    sums, width = np.cumsum(np.pad(mean, ((0, 0), (1, 0))), axis=1), 2 * _NEIGHBOURS + 1
    around = (sums[:, width:] - sums[:, :-width]) / width
    below, levels, above = (mean[:, _NEIGHBOURS + at : at - _NEIGHBOURS] for at in (-1, 0, 1))
    peaks = (levels > around + _STANDS_OUT_DB) & (levels >= below) & (levels > above)
    peaks &= least[:, _NEIGHBOURS:-_NEIGHBOURS] > levels - _WAVERS_DB
    # The top of a parabola through the three bins.
    offsets = (below - above)[peaks] / (2 * (below - 2 * levels + above)[peaks] - 1e-6)
    pitches = np.zeros_like(levels)
    pitches[peaks] = 12 * np.log2(_LOWEST + peaks.nonzero()[1] + offsets)
    return levels, pitches
