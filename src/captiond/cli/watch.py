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
    # CAPTIOND_LANGUAGE is the language that is spoken.
    language: Annotated[str | None, Parameter(allow_config=False)] = None,
    model_corrections: bool = False,
) -> None:
    """Read a room's captions in the terminal, until Ctrl-C. When piped, print one line per caption.

    Args:
        url: The room's link.
        room: The room, if the link does not name it.
        code: The room's access code, if the link does not carry it.
        after: Begin after the caption with this number; 0 shows the whole lecture.
        language: Read a machine translation into this language, such as de, if the room offers it.
        model_corrections: Give a second pass's corrections lines of their own, as a person's have.
    """
    from captiond.clients import subscribe
    from captiond.clients.address import Address
    from captiond.clients.terminal import show

    language = language or Address.parse(url).language

    async def follow() -> None:
        async with aclosing(subscribe(url, room=room, code=code, after=after, language=language)) as events:
            await show(events, language=language, model_corrections=model_corrections)

    with suppress(KeyboardInterrupt):
        asyncio.run(follow())
