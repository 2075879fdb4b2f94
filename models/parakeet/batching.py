"""Joins the encoder steps of concurrent streams, so that one reading of the weights serves several rooms."""

import math
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

Request = TypeVar("Request")
Result = TypeVar("Result")

# The longest that a step waits for another thread's, and then only for one that is due.
_PATIENCE_S = 0.08
# A live step uses half of the cores, so two at once fill the machine; later ones gather meanwhile.
_LANES = 2
_FORGET_AFTER_S = 600.0


class Batcher(Generic[Request, Result]):
    """Each stream calls from its own thread. The first to come runs the batch, for itself and the rest."""

    def __init__(
        self, run: Callable[[Sequence[Request]], Sequence[Result]], patience_s: float = _PATIENCE_S
    ) -> None:
        self._run, self._patience_s = run, patience_s
        self._lanes = threading.Semaphore(_LANES)
        self._changed = threading.Condition()
        self._gathering: dict[Hashable, dict[int, tuple[Request, Future[Result]]]] = {}
        self._arrivals: dict[int, float] = {}  # when each thread last came

    def submit(self, kind: Hashable, request: Request) -> Result:
        """Run `request`, along with any others of the same `kind`. A failed batch fails each of them."""
        thread = threading.get_ident()
        result: Future[Result] = Future()
        with self._changed:
            now, previous = time.monotonic(), self._arrivals.get(thread, -math.inf)
            recent = {other: then for other, then in self._arrivals.items() if now - then < _FORGET_AFTER_S}
            self._arrivals = recent | {thread: now}
            batch = self._gathering.setdefault(kind, {})
            batch[thread] = request, result
            leading = len(batch) == 1
            self._changed.notify_all()
        if leading:
            self._lead(kind, batch, previous)
        return result.result()

    def _lead(
        self, kind: Hashable, batch: dict[int, tuple[Request, Future[Result]]], previous: float
    ) -> None:
        try:
            with self._changed:
                self._changed.wait_for(lambda: not self._is_anyone_due(previous), self._patience_s)
            with self._lanes:
                self._close(kind, batch)
                # In a steady order, so that a batch that recurs can reuse its last outputs as they are.
                members = [batch[thread] for thread in sorted(batch)]
                results = self._run([request for request, _ in members])
            for (_, future), result in zip(members, results, strict=True):
                future.set_result(result)
        except BaseException as error:  # noqa: BLE001 - each waiting thread raises it, this one included.
            self._close(kind, batch)
            for _, future in batch.values():
                if not future.done():
                    future.set_exception(error)

    def _close(self, kind: Hashable, batch: object) -> None:
        with self._changed:
            if self._gathering.get(kind) is batch:
                del self._gathering[kind]

    def _is_anyone_due(self, previous: float) -> bool:
        """Whether a thread that was in step with the leader at its `previous` arrival has yet to come."""
        return any(
            abs(arrived - previous) < self._patience_s
            for thread, arrived in self._arrivals.items()
            if not any(thread in batch for batch in self._gathering.values())
        )
