"""Follows the channel that carries the speech.

Loudness cannot tell: a spare input may carry louder hum or music. So each channel gets a voice detector,
and among those that speak, the one furthest above its own noise wins.
"""

import math
from collections import deque
from statistics import fmean

import numpy as np

from captiond.decoder.types import Floats
from captiond.streaming.audio.voice import BLOCK_SAMPLES, VoiceDetector

# A detector needs a moment to be sure. While nobody speaks, output lags by this much, so that a change of
# channel still catches the first word. During speech it does not lag, nor in a short pause, unless a new
# sound begins on another channel.
_HOLD_BLOCKS = 16
_VOICED = 0.6
_ONSET_BLOCKS = 4
_PAUSE_BLOCKS = 32
_GONE_BLOCKS = 320
_FLOOR_BLOCKS = 64

# How much clearer a rival must be: to interrupt the speaker, and to take a turn in a pause.
_INTERRUPT_DB = 6.0
_TURN_DB = -6.0
# Noise this far below the loudest speech no longer matters, so faint crosstalk cannot win by being clean.
_CLEAN_DB = 25.0
_QUIETER_DB = 10.0
# Ratios of powers.
_STANDS_OUT = 4.0
_NEW_SPEAKER = 30.0
_CROSSTALK = 100.0
_DEAD_POWER = 1e-12


def _decibels(power: float) -> float:
    return 10 * math.log10(max(power, _DEAD_POWER))


class _ChannelStatistics:
    """What has been heard on one channel."""

    def __init__(self) -> None:
        self._detector = VoiceDetector()
        self._powers: deque[float] = deque(maxlen=_FLOOR_BLOCKS)
        self._level = 0.0
        self._dead_blocks = 0
        self._voiced_run = 0
        self._speech_power = 0.0
        self.probability = 0.0
        self.voiced = False
        self.speech_blocks = 0
        self.quiet_blocks = _GONE_BLOCKS

    @property
    def idle_db(self) -> float:
        """The recent level, or infinity once the channel has clearly nothing plugged into it."""
        return math.inf if self._dead_blocks > _GONE_BLOCKS else _decibels(self._level)

    @property
    def speech_db(self) -> float:
        return _decibels(self._speech_power)

    def stands_out_from(self, other: "_ChannelStatistics") -> bool:
        """Tell whether the last block held a sound that is neither this channel's noise nor the other's."""
        return self._powers[-1] > _STANDS_OUT * max(min(self._powers), other._powers[-1], _DEAD_POWER)

    def clarity_db(self, loudest_db: float) -> float:
        return self.speech_db - max(_decibels(min(self._powers)), loudest_db - _CLEAN_DB)

    def push(self, block: Floats, twin: "_ChannelStatistics | None") -> None:
        """Take a block. `twin` has just heard the same signal, which saves running the detector again."""
        # Differencing weighs the band of speech above offsets, rumble and mains hum.
        power = float(np.square(np.diff(block), dtype=np.float64).mean())
        self._powers.append(power)
        self._level += (float(block.var(dtype=np.float64)) - self._level) / _FLOOR_BLOCKS
        self._dead_blocks = self._dead_blocks + 1 if power < _DEAD_POWER else 0
        self.probability = twin.probability if twin else self._detect(block)

    def overhears(self, other: "_ChannelStatistics") -> bool:
        """Tell whether the voice is crosstalk: far louder on the other, for the level of its speech."""
        louder = other._powers[-1] * self._speech_power > _CROSSTALK * self._powers[-1] * other._speech_power
        return louder and other.speech_blocks > 0 and other.probability > _VOICED

    def count(self, *, crosstalk: bool) -> None:
        """Add the last block to the account of speech."""
        self.voiced = self.probability > _VOICED and not crosstalk
        self._voiced_run = self._voiced_run + 1 if self.voiced else 0
        if self._voiced_run < _ONSET_BLOCKS:
            self.quiet_blocks += 1
            return
        self.quiet_blocks = 0
        self.speech_blocks += 1
        self._speech_power += (self._powers[-1] - self._speech_power) / min(self.speech_blocks, _FLOOR_BLOCKS)
        # A level that was learned from crosstalk gives way at once when the channel's own speaker begins.
        recent = fmean(list(self._powers)[-_HOLD_BLOCKS:])
        if recent > _NEW_SPEAKER * self._speech_power:
            self._speech_power, self.speech_blocks = recent, 1

    def _detect(self, block: Floats) -> float:
        # An idle input only hisses or hums; on a large interface, most do.
        if max(self._powers) <= 2 * min(self._powers):
            return 0.0
        return self._detector.probability(block)


class ChannelSelector:
    """Takes (samples, channels) at 16 kHz, and gives the samples of one channel at a time.

    If it `may_lag`, a change of channel loses no word.
    """

    def __init__(self, channels: int, *, may_lag: bool = True) -> None:
        self.index = 0
        self._lag = _HOLD_BLOCKS * BLOCK_SAMPLES if may_lag else 0
        self._listeners = [_ChannelStatistics() for _ in range(channels)]
        self._held: Floats = np.empty((0, channels), np.float32)
        self._heard = 0  # how many of the held samples the listeners have had
        self._turn_blocks = 0  # for so many more, another channel may be taking its turn

    @property
    def held(self) -> int:
        return len(self._held)

    def feed(self, samples: Floats) -> Floats:
        self._held = np.concatenate([self._held, samples])
        ready = [self._release(0)]
        while len(self._held) - self._heard >= BLOCK_SAMPLES:
            self._listen(self._held[self._heard : self._heard + BLOCK_SAMPLES])
            self._heard += BLOCK_SAMPLES
            self._watch_for_turn()
            self.index = self._choose()
            current = self._listeners[self.index]
            settled = current.quiet_blocks < _PAUSE_BLOCKS and current.speech_blocks >= 2 * _ONSET_BLOCKS
            lag = 0 if settled and not self._turn_blocks else self._lag
            ready.append(self._release(self._heard - lag))
        return np.concatenate(ready)

    def finish(self) -> Floats:
        return self._release(len(self._held))

    def _release(self, count: int) -> Floats:
        count = max(count, 0)
        samples, self._held = self._held[:count, self.index], self._held[count:]
        self._heard = max(self._heard - count, 0)
        return samples

    def _listen(self, block: Floats) -> None:
        wide = block.astype(np.float64)
        products = wide.T @ wide
        power = products.diagonal()
        alike = np.square(products) > 0.9999 * np.outer(power, power)
        for index, listener in enumerate(self._listeners):
            twins = np.flatnonzero(alike[index, :index])
            listener.push(block[:, index], self._listeners[twins[0]] if len(twins) else None)
        crosstalk = [any(map(listener.overhears, self._listeners)) for listener in self._listeners]
        for listener, overheard in zip(self._listeners, crosstalk, strict=True):
            listener.count(crosstalk=overheard)

    def _watch_for_turn(self) -> None:
        current = self._listeners[self.index]
        if current.voiced:
            self._turn_blocks = 0
        elif any(other.stands_out_from(current) for other in self._listeners):
            self._turn_blocks = _HOLD_BLOCKS
        else:
            self._turn_blocks = max(self._turn_blocks - 1, 0)

    def _choose(self) -> int:
        listeners = self._listeners
        current = listeners[self.index]
        speaking = [index for index, listener in enumerate(listeners) if listener.quiet_blocks == 0]
        if not speaking:
            return self.index if current.speech_blocks else self._quietest()
        loudest_db = max(listeners[index].speech_db for index in (*speaking, self.index))
        rival = max(speaking, key=lambda index: listeners[index].clarity_db(loudest_db))
        if current.quiet_blocks >= _GONE_BLOCKS:
            return rival
        lead_db = listeners[rival].clarity_db(loudest_db) - current.clarity_db(loudest_db)
        paused = current.quiet_blocks >= (_ONSET_BLOCKS if self._turn_blocks else _PAUSE_BLOCKS)
        needed_db = _TURN_DB if paused else _INTERRUPT_DB
        return rival if lead_db > needed_db else self.index

    def _quietest(self) -> int:
        """Where to wait for the first word: loud noise just before it would set the model's level wrongly."""
        levels = [listener.idle_db for listener in self._listeners]
        return int(np.argmin(levels)) if min(levels) < levels[self.index] - _QUIETER_DB else self.index
