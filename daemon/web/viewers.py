"""What a viewer may ask of a feed, whether it came by a room's link or by a course's."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.websockets import WebSocket

from captiond.daemon.feed.feed import Feed, Position
from captiond.daemon.feed.feedback import TAP_LASTS_S, CannotFollow
from captiond.daemon.web.access import credential_of
from captiond.daemon.web.messages import as_json, query_number
from captiond.daemon.web.sockets import connection_of, receive
from captiond.protocol import Final

_FINALS_A_PAGE, _MAX_FINALS_A_PAGE = 200, 500


def position_of(socket: WebSocket) -> Position:
    query = socket.query_params
    return Position(
        query_number(socket, "after"),
        query.get("lecture") or None,
        query.get("cursor"),
        query.get("language"),
    )


def page_of_finals(request: Request, feed: Feed | None, language: str | None) -> Response:
    before, limit = query_number(request, "before"), query_number(request, "limit")
    if limit is not None and not 1 <= limit <= _MAX_FINALS_A_PAGE:
        raise HTTPException(400, f"`limit` must be from 1 to {_MAX_FINALS_A_PAGE}.")
    lecture = feed.lecture if feed else None
    finals: list[bytes] = []
    translations: list[bytes] = []
    more = False
    if feed and credential_of(request).may_read(lecture):
        finals, more = feed.page(before, limit or _FINALS_A_PAGE)
        if finals and language:
            translations = feed.translations.covering(
                language, msgspec.json.decode(finals[0], type=Final).seq - 1, before
            )
    page = {"lecture": lecture and lecture.id, "finals": [*map(msgspec.Raw, finals)], "more": more}
    asked = request.query_params.get("language")
    return as_json(page | ({"translations": [*map(msgspec.Raw, translations)]} if asked else {}))


async def take_feedback(socket: WebSocket, tap: Callable[[], None]) -> None:
    """Read until the viewer leaves, and then raise one of `CLOSED`."""
    tapped_at = -math.inf
    while True:
        message = await receive(socket)
        with suppress(ValueError, RecursionError):
            tag = msgspec.json.decode(message, type=dict).get("type")
            if tag == CannotFollow.__struct_config__.tag and time.monotonic() - tapped_at > TAP_LASTS_S:
                tapped_at = time.monotonic()
                tap()
        if connection_of(socket).is_open:
            await asyncio.sleep(1)  # Viewers have little to say, so one that floods us waits.
