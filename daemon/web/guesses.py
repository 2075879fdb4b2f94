"""Slows down the guessing of access codes, without shutting out the guesser's classmates."""

import asyncio
import time
from dataclasses import dataclass, field

from starlette.exceptions import HTTPException

MAX_WRONG_GUESSES = 20
_WINDOW_S = 60.0
_TURN_S = 1.0
_MAX_WAITING = 2000
# Less than the server allows for a request.
_PATIENCE_S = 25.0


@dataclass
class _Waiting:
    since: float
    requests: int = 0
    gets_turn: asyncio.Future[bool] = field(default_factory=asyncio.Future)


class GuessLimiter:
    """After too many wrong guesses, an address has one guess checked a second, over all its connections.

    Right guesses wait too: if they did not, the wait itself would tell a guesser the result. A whole class
    may share the address, so requests with the same code share a turn, and the most asked goes first.
    """

    def __init__(self) -> None:
        self._wrong: dict[str, set[int]] = {}
        self._window_began = time.monotonic()
        self._queues: dict[str, dict[int, _Waiting]] = {}

    async def wait_for_turn(self, address: str, guess: int) -> None:
        if time.monotonic() - self._window_began > _WINDOW_S:
            self._window_began, self._wrong = time.monotonic(), {}
        if not self._is_over_limit(address, guess):
            return
        if address not in self._queues:
            self._queues[address] = {}
            asyncio.get_running_loop().call_later(_TURN_S, self._give_turn, address)
        queue = self._queues[address]
        waiting = queue.setdefault(guess, _Waiting(time.monotonic()))
        waiting.requests += 1
        if len(queue) > _MAX_WAITING:
            queue.pop(next(iter(queue))).gets_turn.set_result(False)
        if not await asyncio.shield(waiting.gets_turn):
            raise _too_many()

    def count_wrong(self, address: str, guess: int) -> None:
        if self._is_over_limit(address, guess):
            raise _too_many()
        self._wrong.setdefault(address, set()).add(guess)

    def _is_over_limit(self, address: str, guess: int) -> bool:
        """A class that shares an old link repeats one guess, and each must be told that it is wrong."""
        wrong = self._wrong.get(address, ())
        return len(wrong) >= MAX_WRONG_GUESSES and guess not in wrong

    def _give_turn(self, address: str) -> None:
        queue = self._queues[address]
        for guess in [guess for guess in queue if time.monotonic() - queue[guess].since > _PATIENCE_S]:
            queue.pop(guess).gets_turn.set_result(False)
        if not queue:
            del self._queues[address]
            return
        # Of equals the newest, or a student would wait behind each of a guesser's connections.
        queue.pop(max(reversed(queue), key=lambda guess: queue[guess].requests)).gets_turn.set_result(True)
        asyncio.get_running_loop().call_later(_TURN_S, self._give_turn, address)


def _too_many() -> HTTPException:
    return HTTPException(429, "Too many wrong codes from this address; check yours.")
