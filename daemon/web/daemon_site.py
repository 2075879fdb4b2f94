"""What only the daemon serves: the console, the audio socket and past lectures."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.websockets import WebSocket

from captiond.daemon.commands import Command
from captiond.daemon.courses.library import NoSuchLecture
from captiond.daemon.feed.feed import Feed
from captiond.daemon.rooms.health import shared_warnings
from captiond.daemon.rooms.room import Room, RoomContext
from captiond.daemon.settings.site import SiteSettings
from captiond.daemon.storage.rows import Summary
from captiond.daemon.web import downloads
from captiond.daemon.web.access import check_live, check_stored, credential_of, permitted
from captiond.daemon.web.audio_socket import receive_audio
from captiond.daemon.web.console_socket import Console
from captiond.daemon.web.course_editing import EditableCourseSite
from captiond.daemon.web.languages import language_among, until_translated
from captiond.daemon.web.messages import query_number
from captiond.daemon.web.pages import static_file
from captiond.daemon.web.site import Site
from captiond.protocol import Lecture


class DaemonSite(Site):
    def __init__(
        self,
        feeds: Mapping[str, Feed],
        rooms: Mapping[str, Room],
        settings: SiteSettings,
        shared: RoomContext,
    ) -> None:
        registry, token = shared.metrics.registry, shared.folder.token
        super().__init__(feeds, settings, registry, token, shared.term.courses, self._in_class)
        self.course_site = self.course_editing = EditableCourseSite(self, shared.term, rooms)
        self.model = ""
        self.settings_warning = ""
        self._rooms = rooms
        self._shared = shared

    def warnings(self) -> list[str]:
        return list(filter(None, [self.settings_warning, *shared_warnings(self._shared)]))

    def unready(self) -> str | None:
        if not self._rooms:
            return None if self.model else "loading"
        captioners = [room.captioner for room in self._rooms.values()]
        if not any(captioner.started.is_set() for captioner in captioners):
            return "loading"
        return "recognition has hung" if all(captioner.hung for captioner in captioners) else None

    async def all_finals(self, feed: Feed) -> list[bytes]:
        return await self._rooms[feed.room].transcript.all_finals()

    async def translate_stored(self, lecture: str, language: str) -> int | None:
        return await self._shared.stored_translator.catch_up(lecture, language)

    async def console_page(self, request: Request) -> Response:
        return await static_file(request, "console.html")

    async def console(self, socket: WebSocket) -> None:
        room, credential = self._rooms[(await self.find_feed(socket)).room], credential_of(socket)

        async def permit(command: Command) -> Command:
            library = self._shared.term.library
            command = await permitted(credential, command, lambda: room.transcript.lecture, library)
            self.access.confirm(socket)
            return command

        await Console(socket, room, lambda: self._about(room, socket), permit).run()

    async def audio(self, socket: WebSocket) -> None:
        room = self._rooms[(await self.find_feed(socket)).room]
        await receive_audio(socket, room.intake, query_number(socket, "rate"), self.access.confirm)

    async def transcript(self, request: Request) -> Response:
        room, credential = self._rooms[(await self.find_feed(request)).room], credential_of(request)
        current, style = room.feed.lecture, downloads.style_of(request)
        assert current is not None
        wanted, library = request.query_params.get("lecture", current.id), self._shared.term.library
        lecture: Lecture | Summary = current
        if wanted == current.id:
            # Only the store knows of pauses and of a shift, but the feed works on a failing disk too.
            edited = current.course and current.ended
            if not (room.transcript.storing and (style.paragraphs or edited)) or self._shared.archive.failing:
                return await super().transcript(request)
            check_live(credential, current)
        else:
            lecture = await library.summary(wanted)
            if lecture.room != room.name:
                raise NoSuchLecture
            check_stored(credential, lecture.course, held=lecture.held)
        title = self.course_title(lecture.course)
        if language := language_among(request, [room.feed]):
            await until_translated(partial(self.translate_stored, wanted, language))
            if wanted == current.id:  # The class may have ended meanwhile.
                check_live(
                    credential,
                    room.feed.lecture
                    if room.transcript.lecture.id == wanted
                    else replace(current, ended=True),
                )
        content = await library.export(
            wanted, style.format, title, paragraphs=style.paragraphs, language=language
        )
        return downloads.attachment(
            content, style.format, room.name, lecture.started[:10], lecture.name, language or ""
        )

    def _in_class(self, room: str, course: str) -> bool:
        return room in self._rooms and self._rooms[room].classes.open_to(course)

    def _about(self, room: Room, socket: WebSocket) -> dict[str, Any] | None:
        try:
            self.access.confirm(socket)
        except HTTPException:
            return None
        return {
            "model": self.model,
            "link": self.link(room.feed),
            "warnings": [
                *self.warnings(),
                *room.captioner.warnings,
                *room.second_pass.warnings,
                *room.translator.warnings,
            ],
            "role": credential_of(socket).role.name.lower(),
            "translations": room.feed.translations.offered,
            "class": room.classes.summary(),
        }
