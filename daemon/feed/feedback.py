"""Readers' taps on "I can't follow the captions". Nothing is kept of one but its time."""

import time
from collections import deque
from collections.abc import Callable

from msgspec import Struct

# A tap is shown for this long, and a connection's next one counts only afterwards.
TAP_LASTS_S = 60.0
MAX_TAPS = 50


class CannotFollow(Struct, frozen=True, tag="cannot-follow"):
    """A reader sends it on the caption socket, and a relay passes it on to the room."""


class Feedback:
    """`enabled` says whether a console will learn of a tap. On a relay, `forward` takes it there."""

    def __init__(self) -> None:
        self.enabled = True
        self.forward: Callable[[], None] = lambda: None
        self._taps: deque[float] = deque()

    @property
    def recent(self) -> int:
        while self._taps and self._taps[0] < time.monotonic() - TAP_LASTS_S:
            self._taps.popleft()
        return len(self._taps)

    def tap(self) -> None:
        if self.enabled and self.recent < MAX_TAPS:
            self._taps.append(time.monotonic())
            self.forward()
