"""Lines up the audio of inputs that each have a clock and a delay of their own. Times are passed in."""

from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from captiond.daemon.audio.backlog import RATE
from captiond.decoder.types import Floats

# The others wait this long for an input, and then go on without it.
_PATIENCE_S = 1.0
_CAPACITY = 10 * RATE
_FRAME = RATE // 50
_REVIEW_AFTER = 2 * RATE
# Inputs that hear the same voice are matched by how their levels rise and fall. Times are in frames.
_COMPARED, _MOST_OFFSET, _LEAST_OFFSET = 200, 25, 3
_ALIKE = 0.5
# An input that is always this much further ahead has a fast clock, or has caught up after a stall.
_MOST_SURPLUS = (_MOST_OFFSET + 5) * _FRAME
_QUIET_DB, _SILENT_DB = 6.0, -115.0
_PAUSE_KEPT = 5  # frames


def _levels_db(samples: Floats) -> Floats:
    """One for each whole frame of (samples, channels)."""
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME, samples.shape[1])
    levels: Floats = 10 * np.log10(np.square(np.diff(frames, axis=1)).mean(axis=(1, 2)) + np.float32(1e-12))
    return levels


class Track:
    """One input's audio that has come and not yet gone on."""

    def __init__(self, channels: int) -> None:
        self.samples: Floats = np.zeros((0, channels), np.float32)
        self.awaited = True
        self.flowing = False
        self.held = 0  # captured, and still to come
        self.due = 0.0  # when a speaker would have got to the end of the samples
        self.owed = 0  # It is late by this much, which is made up by shortening its pauses.
        self.least_surplus = _CAPACITY
        self._last: Floats = np.zeros((_PAUSE_KEPT * _FRAME, channels), np.float32)
        self.passed: list[Floats] = []
        self.levels: deque[float] = deque(maxlen=_COMPARED)

    @property
    def full(self) -> bool:
        return len(self.samples) >= _CAPACITY

    @property
    def lead(self) -> int:
        return len(self.samples) + self.held

    def waited_s(self, now: float) -> float:
        return now - self.due + len(self.samples) / RATE if len(self.samples) else 0.0

    def catch_up(self) -> None:
        if self.owed >= _FRAME and len(self.samples) >= _FRAME:
            noise = min((level for level in self.levels if level > _SILENT_DB), default=_SILENT_DB)
            quiet = _levels_db(np.concatenate([self._last, self.samples])) <= noise + _QUIET_DB
            spare = sliding_window_view(quiet, _PAUSE_KEPT + 1).all(axis=1)
            dropped = np.flatnonzero(np.repeat(spare, _FRAME))[: self.owed // _FRAME * _FRAME]
            self.samples = np.delete(self.samples, dropped, axis=0)
            self.owed -= len(dropped)
            self.due -= len(dropped) / RATE

    def take(self, count: int) -> Floats:
        taken, self.samples = self.samples[:count], self.samples[count:]
        self._last = np.concatenate([self._last, taken])[len(taken) :]
        self.passed.append(np.pad(taken, ((0, count - len(taken)), (0, 0))))
        return self.passed[-1]


class Synchroniser:
    """It drops only pauses, and puts silence in the place of an input that has stopped."""

    def __init__(self) -> None:
        self.tracks: Sequence[Track] = ()
        self._passed = 0
        self._settling = 0  # So many more reviews would see levels from before the last correction.

    @property
    def held(self) -> int:
        return max((track.lead for track in self.tracks), default=0)

    def arrange(self, tracks: Sequence[Track]) -> None:
        self.tracks, self._passed = tracks, 0
        for track in tracks:
            track.passed.clear()
            track.levels.clear()

    def push(self, track: Track, samples: Floats, now: float, held: int = 0) -> None:
        """Take (samples, channels). An input's first samples are placed beside what the others hear now."""
        late = 0
        if not track.flowing:
            leads = (
                min(len(other.samples), round(other.waited_s(now) * RATE)) + other.held
                for other in self.tracks
                if other.flowing
            )
            late = max(0, max(leads, default=0) - len(track.samples) - len(samples) - held)
        track.due = (max(track.due, now) if len(track.samples) else now) + len(samples) / RATE
        track.samples = np.concatenate([track.samples, np.pad(samples, ((late, 0), (0, 0)))])
        track.awaited = track.flowing = True
        track.held = held

    def stop(self, track: Track) -> None:
        """Wait no longer for this one, until it has audio again."""
        track.awaited = track.flowing = False
        track.held = track.owed = 0

    def take(self, now: float) -> Floats:
        """Return the (samples, channels of every track) that are ready."""
        overdue = any(track.waited_s(now) > _PATIENCE_S for track in self.tracks)
        for track in self.tracks:
            if overdue and not len(track.samples):
                self.stop(track)
            track.catch_up()
        longest = max(len(track.samples) for track in self.tracks)
        count = min((len(track.samples) for track in self.tracks if track.awaited), default=longest)
        frames = np.concatenate([track.take(count) for track in self.tracks], axis=1)
        least = min((track.lead for track in self.tracks if track.flowing), default=0)
        for track in self.tracks:
            # One that is held back at the limit is a recording, which is meant to be ahead.
            surplus = 0 if len(track.samples) + count >= _CAPACITY else track.lead - least
            track.least_surplus = min(track.least_surplus, surplus)
        self._passed += count
        if self._passed >= _REVIEW_AFTER:
            self._review()
        return frames

    def _review(self) -> None:
        for track in self.tracks:
            track.levels.extend(_levels_db(np.concatenate(track.passed)))
            track.passed.clear()
            if track.least_surplus > _MOST_SURPLUS:
                track.owed = track.least_surplus
            track.least_surplus = _CAPACITY
        self._passed = 0
        flowing = [track for track in self.tracks if track.flowing]
        if any(track.owed >= _FRAME for track in flowing):
            self._settling = _COMPARED * _FRAME // _REVIEW_AFTER
        elif self._settling:
            self._settling -= 1
        elif len(flowing) > 1:
            offsets = [_offset(np.array(track.levels), np.array(flowing[0].levels)) for track in flowing]
            for track, offset in zip(flowing, offsets, strict=True):
                track.owed = (offset - min(offsets)) * _FRAME
            self._settling = _COMPARED * _FRAME // _REVIEW_AFTER * any(offsets)


def _offset(levels: Floats, reference: Floats) -> int:
    """By how many frames the first come later; 0 if by too few to matter, or if they are not alike."""
    changes, others = levels[2:] - levels[:-2], reference[2:] - reference[:-2]
    products = np.correlate(np.pad(changes, _MOST_OFFSET), others)
    offset = int(products.argmax()) - _MOST_OFFSET
    alike = products.max() > _ALIKE * np.linalg.norm(changes) * np.linalg.norm(others)
    return offset if alike and abs(offset) >= _LEAST_OFFSET else 0
