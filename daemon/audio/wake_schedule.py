"""When to wake a room's recogniser. Times are passed in, so it has no clock.

Waking for every packet costs a good part of what recognition does. So audio gathers for a moment, but never
past the sample that completes a step of the encoder.
"""

from captiond.daemon.audio.backlog import RATE

GATHER_S = 0.17
_PACKET_S = 0.02


class WakeSchedule:
    """Counts samples from the room's first.

    Attributes:
        beat: The sample that would have been heard when the clock read 0.
        step_at: The sample that completes the encoder's next step, if that is known.
    """

    def __init__(self) -> None:
        self.beat = 0
        self.step_at = 0
        self._heard = 0
        self._ripe_at = 0

    def push(self, total: int, now: float) -> bool:
        """The room has had `total` samples by now. Return whether they are worth waking for."""
        ripe = total >= self._ripe_at or self._heard < self.step_at <= total
        if ripe:
            self._ripe_at = total + round(GATHER_S * RATE)
        self._heard, self.beat = total, total - round(now * RATE)
        return ripe

    def spare_s(self, now: float) -> float:
        """How long a source may leave live audio unread without making a step late."""
        due = (self._ripe_at - self.beat) / RATE + _PACKET_S
        if self.step_at > self._heard:
            due = min(due, (self.step_at - self.beat) / RATE - _PACKET_S)
        return max(0.0, due - now)
