"""Which microphones have a sound of their own, and which only hear the others'.

Two people who speak at once seldom fill the same band at the same moment, so each band is judged alone.
"""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from captiond.decoder.types import Floats
from captiond.streaming.microphones.bleed import BANDS, Bleed, decibels

Flags = NDArray[np.bool_]

# Times are in blocks of 32 ms. Sound reaches the microphones at different moments, so peaks are compared.
_AHEAD, _BEHIND = 2, 2
# It takes two blocks in a row to open a microphone.
DELAY_BLOCKS = _AHEAD + 1
_HANGOVER = 8
_DOUBT_AFTER = 32
_ALONE_AFTER = 6
_ECHO_HOLD = 4
_ECHO_DECAY = 0.63  # 2 dB a block, as in a room that echoes for a second

_NOISE_PARTS, _NOISE_PART = 8, 16
_ABOVE_NOISE = 8.0
_LEAST_BANDS = 2
_CLEAR_SHARE, _GOING_ON_SHARE = 0.5, 0.25
# Bands count by loudness and not by power, so that a resonance of the room cannot outweigh the rest.
_LOUDNESS_EXPONENT = 0.3
# Someone who is far from every microphone must not be captioned from two.
_HYSTERESIS_DB = 3.0
_ABOVE_BLEED_DB = 8.0


class NoiseFloor:
    """The least power of the last four seconds, by microphone and band."""

    def __init__(self, microphones: int) -> None:
        self._least = np.full((_NOISE_PARTS, microphones, BANDS), np.inf, np.float32)
        self._recent: deque[Floats] = deque(maxlen=3)
        self._blocks = 0

    def push(self, powers: Floats) -> Floats:
        # Exact silence is a microphone that is muted or absent, and says nothing about its noise.
        self._recent.append(np.where(powers > 0, powers, np.float32(np.inf)))
        part = self._least[self._blocks // _NOISE_PART % _NOISE_PARTS]
        if self._blocks % _NOISE_PART == 0:
            part[:] = np.inf
        np.minimum(part, np.mean(self._recent, axis=0), out=part)
        self._blocks += 1
        least = self._least.min(axis=0)
        return np.where(np.isfinite(least), least, powers)


class Activity:
    """Its answers are about the block `DELAY_BLOCKS` before the newest.

    Attributes:
        holder: The microphone that has the floor, or had it last.
        sounding: Those with a sound of their own.
        active: Those that have, or had a moment ago.
        overhearing: Those that have nothing but the active ones' bleed.
        bleed_db: How loud each voice is thought to be in each microphone.
    """

    def __init__(self, bleed: Bleed) -> None:
        count = len(bleed.microphones)
        self.holder: int | None = None
        self.active = self.overhearing = self.sounding = np.zeros(count, bool)
        self.bleed_db: Floats = np.zeros((count, count, BANDS), np.float32)
        self._bleed = bleed
        self._floor = NoiseFloor(count)
        self._noise = self._peaks = self._echoes = np.zeros((count, BANDS), np.float32)
        self._sounds = deque([self._peaks] * (_BEHIND + 1 + _AHEAD), maxlen=_BEHIND + 1 + _AHEAD)
        self._earlier_peaks: deque[Floats] = deque(maxlen=_ECHO_HOLD)
        self._passed = np.zeros((3, count), bool)
        self._since_loudest = self._since_clear = np.full(count, _DOUBT_AFTER)
        self._since_sound = np.full(count, _HANGOVER + 1)
        self._itself = np.where(np.eye(count, dtype=bool), -np.inf, 0).astype(np.float32)[..., None]

    def push(self, powers: Floats) -> None:
        """Take a block's (microphones, bands) power."""
        noise = self._noise = self._floor.push(powers)
        self._sounds.append(np.where(powers > _ABOVE_NOISE * noise, powers - noise, 0))
        self._peaks = np.max(self._sounds, axis=0)
        self._earlier_peaks.append(self._peaks)
        self._echoes = np.maximum(np.max(self._earlier_peaks, axis=0), _ECHO_DECAY * self._echoes)

        loudest, clear, goes_on = self._compare(self._bleed.balance_db(noise))
        self._since_loudest = np.where(loudest, 0, self._since_loudest + 1)
        self._since_clear = np.where(clear, 0, self._since_clear + 1)
        # A voice that was clear a moment ago may go on beneath a louder one.
        self.sounding = clear | (goes_on & (self._since_clear < _DOUBT_AFTER))
        self._since_sound = np.where(self.sounding, 0, self._since_sound + 1)

        self.active = self._since_sound <= _HANGOVER
        self.overhearing = ~self.active & self.active.any()
        if self.active.any() and (self.holder is None or not self.active[self.holder]):
            self.holder = int(self._since_sound.argmin())

    @property
    def alone(self) -> int | None:
        """The microphone whose sound stands out right now, if no other's just has."""
        recent = self._since_loudest < _ALONE_AFTER
        return int(recent.argmax()) if recent.sum() == 1 and not self._since_loudest.min() else None

    def learn(self, voice: int, *, speech: bool) -> None:
        """Take note of the sound that is `alone`."""
        self._bleed.learn(voice, self._peaks, self._noise, speech=speech)

    def _compare(self, balance: Floats) -> Flags:
        """Three tests, each easier than the one before, that must be passed twice in a row.

        A microphone is the loudest; it has clearly more than bleed; a good part of it is more than bleed.
        """
        self.bleed_db = self._bleed.level_db(balance)
        loudest = self._favouring_holder(balance)
        clear = np.minimum(loudest, self._bleed.most_db(balance) + _ABOVE_BLEED_DB)
        goes_on = np.minimum(balance, self.bleed_db + _ABOVE_BLEED_DB)
        tests = (loudest, _CLEAR_SHARE), (clear, _CLEAR_SHARE), (goes_on, _GOING_ON_SHARE)
        before, self._passed = self._passed, np.array([self._exceeds(*test) for test in tests])
        return before & self._passed

    def _favouring_holder(self, balance: Floats) -> Floats:
        favour = np.zeros(len(balance), np.float32)
        favour[self.holder or 0] = _HYSTERESIS_DB
        favoured: Floats = balance + (favour[:, None] - favour)[..., None]
        return favoured

    def _exceeds(self, limits_db: Floats, share: float) -> Flags:
        """Tell which have this share of their sound in bands that are so far above every other's."""
        others = (decibels(self._echoes)[:, None] + limits_db + self._itself).max(axis=0)
        sound = self._sounds[_BEHIND] ** _LOUDNESS_EXPONENT
        own = np.where(decibels(self._peaks) > others, sound, 0)
        wide = (own > 0).sum(axis=1) >= _LEAST_BANDS
        exceeds: Flags = wide & (own.sum(axis=1) > share * sound.sum(axis=1))
        return exceeds
