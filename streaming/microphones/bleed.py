"""How loudly each voice bleeds into the other microphones, learnt while one person speaks.

Arrays are indexed [voice, microphone, band], where a voice has its own microphone's number.
"""

from collections.abc import Sequence

import numpy as np

from captiond.decoder.types import Floats
from captiond.streaming.microphones.names import Microphone

BANDS = 16

_MEMORY = 0.985  # what each block of speech keeps of those before: about two seconds
_KNOWN_AFTER = 10.0  # blocks
# A band in which a voice has little power takes the figure of the whole spectrum.
_POOLING = 0.003
_USUAL_DB = -12.0  # beside the balance, until the voice has been heard
# A microphone that hears less than the first may be switched off, so it says nothing about its gain.
_INAUDIBLE_DB, _FAINT_DB = -38.0, -30.0
# While only one of two voices is known, the balance lies between these distances from it.
_NEAREST_DB, _FURTHEST_DB = 6.0, 15.0
_MOST_GUESSED_DB = 9.0
_MISTAKEN_DB, _MISTAKEN_AFTER = 15.0, 6
_MOST_GAIN = 10.0


def decibels(power: Floats) -> Floats:
    levels: Floats = 10 * np.log10(power + np.float32(1e-20))
    return levels


class Bleed:
    """What `earlier` knew of the same microphones is kept."""

    def __init__(self, microphones: Sequence[Microphone], earlier: "Bleed | None" = None) -> None:
        self.microphones = tuple(microphones)
        count = len(microphones)
        # Fading sums: of levels, each weighted by its band's share of the voice, and of those weights.
        self._sums = np.zeros((count, count, 2, BANDS), np.float32)
        self._loudness = np.zeros((count, 2), np.float32)  # likewise of the voice's power, and of blocks
        self._spoken = np.zeros(count, bool)
        self._lower_blocks = np.zeros((count, count), int)
        if earlier:
            new = [at for at, each in enumerate(microphones) if each in earlier.microphones]
            old = [earlier.microphones.index(microphones[at]) for at in new]
            self._sums[np.ix_(new, new)] = earlier._sums[np.ix_(old, old)]
            self._loudness[new], self._spoken[new] = earlier._loudness[old], earlier._spoken[old]
        self._estimate()

    @property
    def gains(self) -> Floats:
        """What brings each voice up to the loudest."""
        levels = np.sqrt(self._loudness[:, 0] / np.maximum(self._loudness[:, 1], 1))
        gains: Floats = np.divide(levels.max(), levels, out=np.ones_like(levels), where=levels > 0)
        return gains.clip(max=_MOST_GAIN)

    def learn(self, voice: int, sounds: Floats, noise: Floats, *, speech: bool) -> None:
        """Take the (microphones, bands) power above the noise, and that of the noise, as one voice speaks.

        Bleed that is lost in the noise counts as being as loud as the noise. Typing or music bleeds quite
        unlike a voice, so it counts only until the microphone has had one, and never for the balance.
        """
        if speech != self._spoken[voice]:
            if not speech:
                return
            self._sums[voice], self._spoken[voice] = 0, True
        heard, power = decibels(sounds + noise), sounds[voice].sum()
        levels, weights = np.maximum(heard - heard[voice], 2 * _INAUDIBLE_DB), sounds[voice] / power
        overall = levels @ weights
        switched_on = self._inaudible[voice, :, 0] & (overall > _FAINT_DB)
        # Then what was learnt was the other's voice, which unequal gains had made louder here.
        lower = overall < self._overall_db[voice, :, 0] - _MISTAKEN_DB
        self._lower_blocks[voice] = (self._lower_blocks[voice] + 1) * lower
        self._sums[voice, switched_on | (self._lower_blocks[voice] == _MISTAKEN_AFTER)] = 0
        self._sums[voice] *= _MEMORY
        self._sums[voice, :, 0] += levels * weights
        self._sums[voice, :, 1] += weights
        self._loudness[voice] = _MEMORY * self._loudness[voice] + (power * speech, speech)
        self._estimate()

    def balance_db(self, noise: Floats) -> Floats:
        """How much louder than the voice's own a microphone is, for a sound halfway between the two.

        That is the difference of their gains. Before either voice is known, the (microphones, bands) `noise`
        is the only hint. A noisier microphone may have more gain or only more hiss, so it counts by half.
        """
        noise_db = decibels(noise).mean(axis=1)
        guess = np.clip((noise_db - noise_db[:, None]) / 2, -_MOST_GUESSED_DB, _MOST_GUESSED_DB)[..., None]
        level, overall = np.maximum(self._level_db, _FAINT_DB), np.maximum(self._overall_db, _FAINT_DB)
        known = self._known & ~self._inaudible & self._spoken[:, None, None]
        from_one = np.where(known, np.clip(guess, overall + _NEAREST_DB, overall + _FURTHEST_DB), guess)
        from_either = np.where(known, np.maximum(from_one, level + _NEAREST_DB), -from_one.swapaxes(0, 1))
        from_both = (level - level.swapaxes(0, 1)) / 2
        balance: Floats = np.where(known & known.swapaxes(0, 1), from_both, from_either)
        return balance

    def level_db(self, balance_db: Floats) -> Floats:
        """How loud each voice is in each microphone, beside its own."""
        return np.where(self._known, self._level_db, balance_db + _USUAL_DB)

    def most_db(self, balance_db: Floats) -> Floats:
        """The same, where it has been measured, but never so low that a small change would exceed it."""
        return np.where(self._known, np.maximum(self._level_db, balance_db + _USUAL_DB), np.float32(np.inf))

    def _estimate(self) -> None:
        totals = self._sums.sum(axis=3, keepdims=True)
        pooled = self._sums + _POOLING * totals
        self._known = totals[:, :, 1] >= _KNOWN_AFTER
        self._overall_db = totals[:, :, 0] / np.maximum(totals[:, :, 1], 1e-9)
        self._inaudible = self._overall_db < _INAUDIBLE_DB
        self._level_db: Floats = pooled[:, :, 0] / np.maximum(pooled[:, :, 1], 1e-9)
