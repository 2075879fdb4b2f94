"""Transcripts and QR codes, as responses."""

import asyncio
import io
import re
from collections.abc import Awaitable, Callable, Iterable
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import quote
from weakref import WeakKeyDictionary

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from captiond.daemon.courses.export import MEDIA_TYPES, ExportFormat, export_lecture, unstored
from captiond.daemon.feed.feed import Feed
from captiond.daemon.threads import in_thread
from captiond.protocol import Final, Lecture


class Style(NamedTuple):
    format: ExportFormat
    paragraphs: bool


def style_of(request: Request) -> Style:
    format = request.path_params["format"]
    if format not in MEDIA_TYPES:
        raise HTTPException(404, "Ask for transcript.txt, .srt, .vtt, .json, .html or .docx.")
    asked = request.query_params.get("paragraphs", "0") not in ("0", "false")
    return Style(format, format in ("html", "docx") or (format == "txt" and asked))


def attachment(content: bytes, format: ExportFormat, *names: str) -> Response:
    words = re.findall(r"\w+", " ".join(names))
    name = f"{'-'.join(words)[:80] or 'transcript'}.{format}"
    plain = re.sub(r"[^ -~]", "_", name)
    response = Response(content, media_type=MEDIA_TYPES[format])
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
        self._latest: WeakKeyDictionary[Feed, dict[Style, tuple[object, asyncio.Task[bytes]]]]
        self._latest = WeakKeyDictionary()

    async def current(self, feed: Feed, style: Style, title: str) -> Response:
        """`title` is that of the lecture's course."""
        # A source that a relay only passes on may name no lecture.
        lecture = feed.lecture or Lecture("", "", f"{datetime.now(UTC).date()}T00:00:00Z", 1)
        rendered, version = self._latest.setdefault(feed, {}), (feed.edition, lecture, title)
        if style not in rendered or rendered[style][0] != version:
            rendered[style] = (version, asyncio.create_task(self._render(feed, lecture, style, title)))
        content = await asyncio.shield(rendered[style][1])
        return attachment(content, style.format, feed.room, lecture.started[:10], lecture.name)

    async def _render(self, feed: Feed, lecture: Lecture, style: Style, title: str) -> bytes:
        return await in_thread(_export, feed.room, lecture, await self._all_finals(feed), style, title)


def _export(room: str, lecture: Lecture, encoded: Iterable[bytes], style: Style, title: str) -> bytes:
    finals = [msgspec.json.decode(final, type=Final) for final in encoded]
    return export_lecture(unstored(room, lecture, finals), style.format, title, paragraphs=style.paragraphs)
