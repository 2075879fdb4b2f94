"""Transcripts and QR codes, as responses."""

import asyncio
import io
import re
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import quote
from weakref import WeakKeyDictionary

import msgspec
from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from captiond.daemon.courses.export import (
    MEDIA_TYPES,
    ExportFormat,
    export_lecture,
    translations_for,
    unstored,
)
from captiond.daemon.feed.feed import Feed
from captiond.daemon.threads import in_thread
from captiond.protocol import Final, Lecture, Translation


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
        self._latest: WeakKeyDictionary[
            Feed, dict[tuple[Style, str | None], tuple[object, asyncio.Task[bytes]]]
        ]
        self._latest = WeakKeyDictionary()

    async def current(self, feed: Feed, style: Style, title: str, language: str | None) -> Response:
        """`title` is that of the lecture's course."""
        # A source that a relay only passes on may name no lecture.
        lecture = feed.lecture or Lecture("", "", f"{datetime.now(UTC).date()}T00:00:00Z", 1)
        rendered, version = self._latest.setdefault(feed, {}), (feed.edition, lecture, title)
        if (key := (style, language)) not in rendered or rendered[key][0] != version:
            rendered[key] = (
                version,
                asyncio.create_task(self._render(feed, lecture, style, title, language)),
            )
        content = await asyncio.shield(rendered[key][1])
        return attachment(
            content, style.format, feed.room, lecture.started[:10], lecture.name, language or ""
        )

    async def _render(
        self, feed: Feed, lecture: Lecture, style: Style, title: str, language: str | None
    ) -> bytes:
        encoded = await self._all_finals(feed)
        translated = feed.translations.covering(language, 0)

        def export() -> bytes:
            stored = unstored(feed.room, lecture, [msgspec.json.decode(one, type=Final) for one in encoded])
            stored = replace(
                stored, translations=[msgspec.json.decode(one, type=Translation) for one in translated]
            )
            translations = translations_for(stored, language)
            return export_lecture(
                stored, style.format, title, paragraphs=style.paragraphs, translations=translations
            )

        return await in_thread(export)
