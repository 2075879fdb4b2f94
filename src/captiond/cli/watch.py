"""`captiond watch`."""

import asyncio
from contextlib import aclosing, suppress
from typing import Annotated

from cyclopts import Parameter, validators


def watch(
    url: str = "http://127.0.0.1:8765",
    *,
    room: str | None = None,
    code: str | None = None,
    after: Annotated[int | None, Parameter(validator=validators.Number(gte=0))] = None,
) -> None:
    """Read a room's captions in the terminal, until Ctrl-C. When piped, print one line per caption.

    Args:
        url: The room's link.
        room: The room, if the link does not name it.
        code: The room's access code, if the link does not carry it.
        after: Begin after the caption with this number; 0 shows the whole lecture.
    """
    from captiond.clients import subscribe
    from captiond.clients.terminal import show

    async def follow() -> None:
        async with aclosing(subscribe(url, room=room, code=code, after=after)) as events:
            await show(events)

    with suppress(KeyboardInterrupt):
        asyncio.run(follow())
