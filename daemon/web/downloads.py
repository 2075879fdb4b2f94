"""Transcripts and QR codes, as responses."""

import asyncio
import io
import re
from collections.abc import Awaitable, Callable, Iterable
from typing import cast, get_args
from urllib.parse import quote
from weakref import WeakKeyDictionary

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from captiond.daemon.feed.feed import Feed
from captiond.daemon.threads import in_thread
from captiond.formats import Format, render
from captiond.protocol import Final, Lecture

_TYPES = {"txt": "text/plain", "srt": "application/x-subrip", "vtt": "text/vtt", "json": "application/json"}


def format_of(request: Request) -> Format:
    if request.path_params["format"] not in get_args(Format):
        raise HTTPException(404, "Ask for transcript.txt, .srt, .vtt or .json.")
    return cast(Format, request.path_params["format"])


def transcript(finals: Iterable[bytes], format: Format) -> bytes:
    """Render encoded finals, leaving out those that were withdrawn."""
    decoded = (msgspec.json.decode(final, type=Final) for final in finals)
    return "".join(render((final for final in decoded if final.text), format)).encode()


def attachment(content: bytes, format: Format, room: str, lecture: Lecture | None) -> Response:
    words = re.findall(r"\w+", f"{room} {lecture.started[:10]} {lecture.name}" if lecture else room)
    name = f"{'-'.join(words)[:80]}.{format}"
    plain = re.sub(r"[^ -~]", "_", name)
    response = Response(content, media_type=_TYPES[format])
    response.headers["Content-Disposition"] = f"attachment; filename={plain}; filename*=UTF-8''{quote(name)}"
    return response


def qr_code(link: str) -> Response:
    import segno

    image = io.BytesIO()
    segno.make_qr(link, error="m").save(image, kind="svg", scale=8, light="#fff", omitsize=True)
    return Response(image.getvalue(), media_type="image/svg+xml")


class Downloads:
    """Renders a lecture once for the whole class that asks for it at the end."""

    def __init__(self, all_finals: Callable[[Feed], Awaitable[list[bytes]]]) -> None:
        self._all_finals = all_finals
        self._latest: WeakKeyDictionary[Feed, dict[Format, tuple[int, asyncio.Task[bytes]]]]
        self._latest = WeakKeyDictionary()

    async def current(self, feed: Feed, format: Format) -> Response:
        rendered = self._latest.setdefault(feed, {})
        if format not in rendered or rendered[format][0] != feed.edition:
            rendered[format] = (feed.edition, asyncio.create_task(self._render(feed, format)))
        return attachment(await asyncio.shield(rendered[format][1]), format, feed.room, feed.lecture)

    async def _render(self, feed: Feed, format: Format) -> bytes:
        return await in_thread(transcript, await self._all_finals(feed), format)
