"""Follows the channel that carries the speech.

Loudness cannot tell: a spare input may carry louder hum or music. So each channel gets a voice detector,
and among those that speak, the one furthest above its own noise wins.
"""

import math
from collections import deque

import numpy as np

from captiond.decoder.types import Floats
from captiond.streaming.audio.voice import BLOCK_SAMPLES, VoiceDetector

# A detector needs a moment to be sure. While nobody speaks, output lags by this much, so that a change of
# channel still catches the first word. During speech it does not lag.
_HOLD_BLOCKS = 16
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
        self.speech_blocks = 0
        self.quiet_blocks = _GONE_BLOCKS

    @property
    def idle_db(self) -> float:
        """The recent level, or infinity once the channel has clearly nothing plugged into it."""
        return math.inf if self._dead_blocks > _GONE_BLOCKS else _decibels(self._level)

    @property
    def speech_db(self) -> float:
        return _decibels(self._speech_power)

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
        self._voiced_run = self._voiced_run + 1 if self.probability > 0.6 else 0
        if self._voiced_run < _ONSET_BLOCKS:
            self.quiet_blocks += 1
            return
        self.quiet_blocks = 0
        self.speech_blocks += 1
        self._speech_power += (power - self._speech_power) / min(self.speech_blocks, _FLOOR_BLOCKS)

    def _detect(self, block: Floats) -> float:
        # An idle input only hisses or hums; on a large interface, most do.
        if max(self._powers) <= 2 * min(self._powers):
            return 0.0
        return self._detector.probability(block)


class ChannelSelector:
    """Takes (samples, channels) at 16 kHz, and gives the samples of one channel at a time."""

    def __init__(self, channels: int) -> None:
        self.index = 0
        self._listeners = [_ChannelStatistics() for _ in range(channels)]
        self._held: Floats = np.empty((0, channels), np.float32)
        self._heard = 0  # how many of the held samples the listeners have had

    @property
    def held(self) -> int:
        return len(self._held)

    def feed(self, samples: Floats) -> Floats:
        self._held = np.concatenate([self._held, samples])
        ready = [self._release(0)]
        while len(self._held) - self._heard >= BLOCK_SAMPLES:
            self._listen(self._held[self._heard : self._heard + BLOCK_SAMPLES])
            self._heard += BLOCK_SAMPLES
            self.index = self._choose()
            current = self._listeners[self.index]
            settled = current.quiet_blocks < _PAUSE_BLOCKS and current.speech_blocks >= 2 * _ONSET_BLOCKS
            ready.append(self._release(self._heard - (0 if settled else _HOLD_BLOCKS * BLOCK_SAMPLES)))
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
        needed_db = _INTERRUPT_DB if current.quiet_blocks < _PAUSE_BLOCKS else _TURN_DB
        return rival if lead_db > needed_db else self.index

    def _quietest(self) -> int:
        """Where to wait for the first word: loud noise just before it would set the model's level wrongly."""
        levels = [listener.idle_db for listener in self._listeners]
        return int(np.argmin(levels)) if min(levels) < levels[self.index] - _QUIETER_DB else self.index
