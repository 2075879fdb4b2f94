"""Transcripts and QR codes, as responses."""

import asyncio
import io
import re
from collections.abc import Iterable
from http import HTTPStatus
from typing import cast, get_args
from urllib.parse import quote
from weakref import WeakKeyDictionary

import msgspec
from websockets.http11 import Response

from captiond.daemon.feed.feed import Feed
from captiond.daemon.threads import in_thread
from captiond.daemon.web.http import JSON, TEXT, Refusal, respond
from captiond.formats import Format, render
from captiond.protocol import Final, Lecture

_TYPES = {"txt": TEXT, "srt": "application/x-subrip", "vtt": "text/vtt; charset=utf-8", "json": JSON}


def transcript_format(file_name: str) -> Format:
    stem, _, extension = file_name.partition(".")
    if stem != "transcript" or extension not in get_args(Format):
        raise Refusal(HTTPStatus.NOT_FOUND, "Ask for transcript.txt, .srt, .vtt or .json.")
    return cast(Format, extension)


def transcript(finals: Iterable[bytes], format: Format) -> bytes:
    """Render encoded finals, leaving out those that were withdrawn."""
    decoded = (msgspec.json.decode(final, type=Final) for final in finals)
    return "".join(render((final for final in decoded if final.text), format)).encode()


def attachment(content: bytes, format: Format, room: str, lecture: Lecture | None) -> Response:
    words = re.findall(r"\w+", f"{room} {lecture.started[:10]} {lecture.name}" if lecture else room)
    name = f"{'-'.join(words)[:80]}.{format}"
    plain = re.sub(r"[^ -~]", "_", name)
    response = respond(content, _TYPES[format])
    response.headers["Content-Disposition"] = f"attachment; filename={plain}; filename*=UTF-8''{quote(name)}"
    return response


def qr_code(link: str) -> Response:
    import segno

    image = io.BytesIO()
    segno.make_qr(link, error="m").save(image, kind="svg", scale=8, light="#fff", omitsize=True)
    return respond(image.getvalue(), "image/svg+xml")


class Downloads:
    """Renders a lecture once for the whole class that asks for it at the end."""

    def __init__(self) -> None:
        self._latest: WeakKeyDictionary[Feed, dict[Format, tuple[int, asyncio.Task[bytes]]]]
        self._latest = WeakKeyDictionary()

    async def current(self, feed: Feed, format: Format) -> Response:
        rendered = self._latest.setdefault(feed, {})
        if format not in rendered or rendered[format][0] != feed.edition:
            task = asyncio.create_task(in_thread(transcript, feed.replay(0), format))
            rendered[format] = (feed.edition, task)
        return attachment(await asyncio.shield(rendered[format][1]), format, feed.room, feed.lecture)
