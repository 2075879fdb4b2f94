"""Listens for sounds while nobody speaks, and reports each stretch of one once."""

import math
from collections import deque
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from captiond.decoder.types import Floats
from captiond.streaming.audio.voice import BLOCK_SAMPLES, SpeechLog
from captiond.streaming.sounds.applause import is_applause
from captiond.streaming.sounds.music import FRAME_SAMPLES, Notes

_STEP_BLOCKS = 16  # half a second
_STEP = _STEP_BLOCKS * BLOCK_SAMPLES
_MUSIC_BLOCKS, _APPLAUSE_BLOCKS = 90, 48
_OVERLAP_BLOCKS = FRAME_SAMPLES // BLOCK_SAMPLES - 1
_STEPS_TO_BEGIN = 2
# A stretch ends after so many steps of quiet or speech. Other noise may be a part of it, and counts for less.
_STEPS_TO_END, _NOISE_WEIGHT = 6.0, 0.3
_QUIETER_DB = 15.0
# Applause breaks out. What is always there is the weather or a machine.
_APPLAUSE_RISES_DB = 10.0
_BACKGROUND_STEPS = 60


class Sound(NamedTuple):
    """It lasts from `start` at least until `end`, in samples."""

    name: str
    start: int
    end: int


@dataclass
class _Stretch:
    under_way: bool = False
    level_db: float = 0.0
    found: int = 0  # steps in a row
    missed: float = 0.0

    def begins(self, *, found: bool, level_db: float, displaced: bool) -> bool:
        self.found = self.found + 1 if found else 0
        if not found:
            self.missed += 1.0 if displaced or level_db < self.level_db - _QUIETER_DB else _NOISE_WEIGHT
            self.under_way &= self.missed < _STEPS_TO_END
            return False
        begins = not self.under_way and self.found >= _STEPS_TO_BEGIN
        self.level_db = max(level_db, self.level_db - 1) if self.under_way else level_db
        self.under_way, self.missed = self.under_way or begins, 0.0
        return begins


class SoundDetector:
    """For one unbroken run of audio. Its answers do not depend on the microphone's level."""

    def __init__(self) -> None:
        self._blocks: deque[Floats] = deque(maxlen=_APPLAUSE_BLOCKS)
        self._unheard = 0
        self._wordless_blocks = 0
        self._floors_db: deque[float] = deque([-math.inf], _BACKGROUND_STEPS)  # It may begin in applause.
        self._notes = Notes(_MUSIC_BLOCKS)
        self._music, self._applause = _Stretch(), _Stretch()

    def feed(self, block: Floats, speech: SpeechLog) -> list[Sound]:
        """Take the block that `speech` has just had, and return the sounds that prove to have begun."""
        self._blocks.append(block)
        self._unheard += 1
        if self._unheard < _STEP_BLOCKS:
            return []
        self._unheard, now = 0, speech.heard
        # Differences leave out the rumble that is the loudest thing in most rooms.
        powers = np.diff(self._last(_STEP_BLOCKS).reshape(_STEP_BLOCKS, -1)).var(axis=1) + 1e-14
        level_db = float(10 * np.log10(powers.mean()))
        self._floors_db.append(float(10 * np.log10(powers.min())))
        if spoken := speech.any_between(now - _STEP, now):
            self._wordless_blocks, self._notes = 0, Notes(_MUSIC_BLOCKS)
        else:
            self._wordless_blocks += _STEP_BLOCKS
            self._notes.add(self._last(_STEP_BLOCKS + _OVERLAP_BLOCKS))
        applause, age = self._hears_applause(level_db), self._notes.music_age()
        music = age is not None or (self._music.under_way and self._notes.any_notes())

        sounds = []
        if self._music.begins(found=music, level_db=level_db, displaced=spoken or applause):
            sounds.append(Sound("music", now - (age or 0) * BLOCK_SAMPLES, now))
        if self._applause.begins(found=applause, level_db=level_db, displaced=spoken or music):
            sounds.append(Sound("applause", now - _APPLAUSE_BLOCKS * BLOCK_SAMPLES - _STEP, now))
        return sounds

    def _hears_applause(self, level_db: float) -> bool:
        risen = self._applause.under_way or level_db >= min(self._floors_db) + _APPLAUSE_RISES_DB
        return (
            risen and self._wordless_blocks >= _APPLAUSE_BLOCKS and is_applause(self._last(_APPLAUSE_BLOCKS))
        )

    def _last(self, blocks: int) -> Floats:
        return np.concatenate(list(islice(self._blocks, max(0, len(self._blocks) - blocks), None)))
