"""The bounded queue between a room's source and its recogniser. Times are passed in, so it has no clock."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from captiond.decoder.types import Floats

RATE = 16_000
# A source that can wait is held here. Live audio never gets so far: it is shed first.
CAPACITY_SAMPLES = 30 * RATE
_STEP_SAMPLES = RATE // 2
# Audio is a burst once it is this far ahead of a pace a little above that of speech.
_BURST_S, _LIVE_PACE = 2.0, 1.25


@dataclass
class Audio:
    samples: Floats
    arrived: float
    # It came from a pipe faster than speech, so it was not just said, and is never too late.
    recorded: bool = False


@dataclass
class Skip:
    """Time passed without audio. If speech may have been `lost` in it, readers are told.

    Audio that came but was not recognised is "dropped"; audio that should have come is "missed".
    """

    samples: int
    lost: Literal["dropped", "missed"] | None = None


@dataclass
class Barrier:
    """Called once all that was queued before it has been dealt with."""

    reached: Callable[[], None]


Item = Audio | Skip | Barrier


class Backlog:
    def __init__(self) -> None:
        self.samples = 0
        self._items: deque[Item] = deque()
        self._recorded_samples = 0  # These are the first in the queue.
        self._ahead_s = 0.0
        self._last_arrival = 0.0
        self._due = 0.0  # When a speaker would have got to the end of the queue.

    def __bool__(self) -> bool:
        return bool(self._items)

    @property
    def has_recording(self) -> bool:
        return self._recorded_samples > 0

    def behind_s(self, now: float) -> float:
        """How far the head of the queue trails a speaker, even if the audio came early."""
        return self.samples / RATE - max(0.0, self._due - now)

    def push(self, samples: Floats, now: float, *, can_wait: bool) -> None:
        seconds = len(samples) / RATE
        drained_s = _LIVE_PACE * (now - self._last_arrival)
        self._ahead_s = min(_BURST_S + 1, max(0.0, self._ahead_s - drained_s) + seconds)
        self._last_arrival = now
        self._due = max(self._due if self.samples else now, now) + seconds
        self.samples += len(samples)
        if can_wait and (self._ahead_s > _BURST_S or self.samples > CAPACITY_SAMPLES - 2 * RATE):
            self._recorded_samples = self.samples
        for start in range(0, len(samples), _STEP_SAMPLES):
            self._items.append(Audio(samples[start : start + _STEP_SAMPLES], now))

    def put(self, item: Skip | Barrier) -> None:
        last = self._items[-1] if self._items else None
        if isinstance(item, Skip) and isinstance(last, Skip) and last.lost == item.lost:
            last.samples += item.samples
        else:
            self._items.append(item)

    def take(self) -> Item:
        """Return the next item. Audio is joined into one step, short enough to tell slow from hung."""
        first = self._items.popleft()
        if not isinstance(first, Audio):
            return first
        blocks = [first.samples]
        size = len(first.samples)
        while size < _STEP_SAMPLES and self._items and isinstance(following := self._items[0], Audio):
            self._items.popleft()
            blocks.append(following.samples)
            size += len(following.samples)
        self.samples -= size
        recorded, self._recorded_samples = self._recorded_samples > 0, max(0, self._recorded_samples - size)
        return Audio(np.concatenate(blocks), first.arrived, recorded)

    def put_back(self, item: Item) -> None:
        """Return an item on which the recogniser failed. Audio is not tried again, but becomes a gap."""
        following = self._items[0] if self._items else None
        if isinstance(item, Audio) and isinstance(following, Skip) and following.lost == "dropped":
            following.samples += len(item.samples)
        else:
            self._items.appendleft(_without_audio(item))

    def shed(self) -> None:
        """Turn all the waiting audio into an announced gap."""
        items, self._items = self._items, deque()
        self.samples = self._recorded_samples = 0
        for item in items:
            self.put(_without_audio(item))

    def discard(self) -> None:
        """Turn all that is waiting into time that passes unannounced."""
        self.shed()
        for item in self._items:
            if isinstance(item, Skip):
                item.lost = None


def _without_audio(item: Item) -> Skip | Barrier:
    return Skip(len(item.samples), "dropped") if isinstance(item, Audio) else item
