"""The demonstration: a daemon and a terminal viewer in one process."""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator
from contextlib import aclosing
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

from captiond.clients import subscribe
from captiond.clients.terminal import show
from captiond.daemon.daemon import Daemon
from captiond.daemon.logs import start_logging
from captiond.daemon.settings.serve import load_settings
from captiond.daemon.settings.site import DEFAULT_PORT
from captiond.daemon.web.listen import is_free
from captiond.protocol import Event, Hello, Status
from captiond.sample import LECTURE


async def play(port: int | None, recognition: dict[str, Any]) -> None:
    start_logging(logging.WARNING)
    if port is None:
        port = DEFAULT_PORT if is_free(DEFAULT_PORT) else 0
    with TemporaryDirectory(prefix="captiond-demo-", ignore_cleanup_errors=True) as folder:
        # Better late than with gaps: nobody is speaking.
        flags = {"input": str(LECTURE), "port": port, "max_lag": 60, "data_dir": folder}
        flags |= {"second_pass": "off", **recognition}  # It would be over before a second model had come.
        daemon = Daemon(partial(load_settings, None, flags))
        link = daemon.site.local_url
        print(f"Captioning a short lecture (silently). Read it here, or open {link}", file=sys.stderr)
        tasks = [asyncio.create_task(daemon.run()), asyncio.create_task(_watch(link))]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)


async def _watch(link: str) -> None:
    async with aclosing(subscribe(link, after=0)) as events:
        # The terminal belongs to the model's progress bars until it has loaded.
        async for event in events:
            if isinstance(event, Hello | Status) and event.state not in ("loading", "offline"):
                await show(_until_the_end(event, events))
                break
    print("That was the demonstration. For your own voice, run `captiond serve`.", file=sys.stderr)
    if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
        print(f"The page stays at {link} until you press Ctrl-C.", file=sys.stderr)
        await asyncio.Future()


async def _until_the_end(first: Event, events: AsyncIterator[Event]) -> AsyncIterator[Event]:
    yield first
    async for event in events:
        if isinstance(event, Status) and event.state == "ended":
            return
        yield event
