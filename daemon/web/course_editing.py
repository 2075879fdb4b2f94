"""What only a daemon does for a course: its timetable, and a lecturer's changes."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING, Any

from msgspec import UNSET, Struct, UnsetType
from starlette.requests import Request
from starlette.responses import Response

from captiond.daemon.commands import MAX_NAME, one_line
from captiond.daemon.courses import subtitles
from captiond.daemon.courses.edits import parse_edit
from captiond.daemon.rooms.room import Room
from captiond.daemon.rooms.term import Term
from captiond.daemon.web.access import credential_of
from captiond.daemon.web.course_site import NO_CLASS, CourseSite
from captiond.daemon.web.messages import as_json, read_body, read_json
from captiond.daemon.web.routes import MAX_CONSOLE_MESSAGE_BYTES
from captiond.protocol import Status

if TYPE_CHECKING:
    from captiond.daemon.web.site import Site


class _Choices(Struct, forbid_unknown_fields=True):
    language: str | UnsetType | None = UNSET
    hold: bool | UnsetType = UNSET


class _GlossaryText(Struct):
    text: str
    version: str | None = None


class _NewTerm(Struct):
    term: str


class EditableCourseSite(CourseSite):
    def __init__(self, site: Site, term: Term, rooms: Mapping[str, Room]) -> None:
        super().__init__(site, term.courses, term.library)
        self._term, self._rooms = term, rooms
        # Each request opens the file for itself, so two at once could lose a change.
        self._changing_glossary = asyncio.Lock()

    async def edit(self, request: Request) -> Response:
        lecture = await self._summary(request)
        return as_json(await self._term.editor.apply(lecture.id, parse_edit(await read_body(request))))

    async def import_subtitles(self, request: Request) -> Response:
        lecture, data = await self._summary(request), await read_body(request, subtitles.MAX_BYTES)
        return as_json(await self._term.editor.import_subtitles(lecture.id, data))

    async def delete(self, request: Request) -> Response:
        await self._term.editor.delete((await self._summary(request)).id)
        return Response(status_code=204)

    async def glossary(self, request: Request) -> Response:
        return as_json((await self._term.glossary(self._course(request).id)).summary())

    async def save_glossary(self, request: Request) -> Response:
        new = await read_json(request, _GlossaryText, MAX_CONSOLE_MESSAGE_BYTES)
        async with self._changing_glossary:
            glossary = await self._term.glossary(self._course(request).id)
            saved = await glossary.save(new.text, new.version)
        return as_json(glossary.summary() | saved)

    async def add_term(self, request: Request) -> Response:
        term = one_line((await read_json(request, _NewTerm)).term, "A term", MAX_NAME, needed=True)
        async with self._changing_glossary:
            glossary = await self._term.glossary(self._course(request).id)
            await glossary.add(term)
        return as_json(glossary.summary())

    async def choose(self, request: Request) -> Response:
        choices = await read_json(request, _Choices)
        await self._courses.choose(self._course(request).id, language=choices.language, hold=choices.hold)
        return await self.describe(request)

    def _description(self, request: Request) -> dict[str, Any]:
        course, about = self._course(request).id, super()._description(request)
        if found := self._term.next_class(course):
            room, following = found
            about["next"] = {
                "room": room,
                "name": following.name,
                "starts": following.start,
                "ends": following.end,
            }
        if credential_of(request).is_staff:
            consoles = [name for name, room in self._rooms.items() if room.classes.open_to(course)]
            about |= {"editable": True, "consoles": consoles}
        return about

    def _between_classes(self, course: str) -> Status:
        if (found := self._term.next_class(course)) is None:
            return NO_CLASS
        room, following = found
        zone = None if following.utc_offset is None else timezone(timedelta(seconds=following.utc_offset))
        start = datetime.fromtimestamp(following.start, zone)
        place = self._rooms[room].feed.title if room in self._rooms else room
        return Status(
            "paused", f"The next class begins on {start:%A} {start.day} {start:%B at %H:%M}, in {place}."
        )

    def _undo_depth(self, lecture: str) -> int:
        return self._term.editor.undo_depth(lecture)
