"""The life of the process: its event loop, the signals that stop it, and a prompt exit."""

import asyncio
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import uvloop

from captiond.daemon.threads import workers_busy

# In the default 5 ms, a busy Python thread can take longer than the delivery to a whole class.
_SWITCH_INTERVAL_S = 0.001
# At the default of 700, a hall that joins sets off several full collections, each of which stops captions.
_OBJECTS_A_COLLECTION = 5000
# Cleaning up has shorter limits of its own. This is for what ignores them, such as a frozen disk.
_DEADLINE_S = 2.8
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def run_until_signalled(main: Coroutine[Any, Any, None]) -> None:
    """Run `main` until it returns, or cancel it, once, on Ctrl-C or SIGTERM and let it clean up."""

    async def supervised() -> None:
        task = asyncio.create_task(main)
        for number in _STOP_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, _stop, task)
        with suppress(asyncio.CancelledError):
            await task

    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    uvloop.run(supervised())


@contextmanager
def killed_by_signals() -> Iterator[None]:
    """For native code that holds the GIL for long, so that no handler of ours could run."""
    handlers = {number: signal.signal(number, signal.SIG_DFL) for number in _STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _stop(task: asyncio.Task[None]) -> None:
    if not task.cancelling():
        task.cancel()
        deadline = threading.Timer(_DEADLINE_S, os._exit, [0])
        deadline.daemon = True
        deadline.start()


def exit_now() -> None:
    """Exit now if a thread is still loading or hung, since native code may crash as Python winds down."""
    if workers_busy() or any(not thread.daemon for thread in threading.enumerate()[1:]):
        logging.shutdown()
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(0)
