"""The waits between attempts at something that keeps failing."""

import asyncio
import random


class Backoff:
    """Each wait is twice the one before, up to `last_s`, less a random part of up to a half.

    The random part spreads out a crowd that lost its server at the same moment.
    """

    def __init__(self, first_s: float, last_s: float) -> None:
        self._first_s, self._last_s = first_s, last_s
        self._ceiling_s = first_s

    def next_s(self) -> float:
        wait_s = self._ceiling_s * random.uniform(0.5, 1)
        self._ceiling_s = min(2 * self._ceiling_s, self._last_s)
        return wait_s

    async def sleep(self) -> None:
        await asyncio.sleep(self.next_s())

    def reset(self) -> None:
        self._ceiling_s = self._first_s
