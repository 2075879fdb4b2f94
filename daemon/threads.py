"""Blocking work, kept off the event loop."""

import asyncio
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# The niceness of work that must yield to live captions. At the lowest priority it would starve.
LOW_PRIORITY = 10


class _Thread(threading.Thread):
    busy = False


def workers_busy() -> bool:
    return any(isinstance(thread, _Thread) and thread.busy for thread in threading.enumerate())


class Worker:
    """A thread that makes calls in order. Unlike an executor's, it cannot hold up the process's exit."""

    def __init__(self, name: str, *, low_priority: bool = False) -> None:
        self._low_priority = low_priority
        self._calls: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]] | None] = SimpleQueue()
        self._thread = _Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> asyncio.Future[T]:
        outcome: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._calls.put((partial(function, *args, **kwargs), outcome))
        return outcome

    def close(self) -> None:
        """Let the thread end after the calls that it already has."""
        self._calls.put(None)

    def _run(self) -> None:
        if self._low_priority and sys.platform == "linux":  # Elsewhere this would slow the whole process.
            os.nice(LOW_PRIORITY)
        for call in iter(self._calls.get, None):
            self._make(*call)
            del call  # An idle thread must not keep its last call's audio alive.

    def _make(self, function: Callable[[], Any], outcome: asyncio.Future[Any]) -> None:
        self._thread.busy = True
        result, failure = None, None
        try:
            result = function()
        except Exception as error:  # noqa: BLE001 - raised again where the call is awaited
            failure = error
        self._thread.busy = False
        with suppress(RuntimeError):  # The loop has closed.
            outcome.get_loop().call_soon_threadsafe(_settle, outcome, result, failure)


def _settle(outcome: asyncio.Future[Any], result: object, failure: Exception | None) -> None:
    if outcome.cancelled():
        return
    if failure is None:
        outcome.set_result(result)
    else:
        outcome.set_exception(failure)


async def in_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    worker = Worker("errand")
    try:
        return await worker.call(function, *args, **kwargs)
    finally:
        worker.close()
