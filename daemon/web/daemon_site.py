"""What only the daemon serves: the console, the audio socket and past lectures."""

from collections.abc import Mapping
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.websockets import WebSocket

from captiond.daemon.feed.feed import Feed
from captiond.daemon.rooms.room import Room, RoomContext
from captiond.daemon.settings.site import SiteSettings
from captiond.daemon.threads import in_thread
from captiond.daemon.web import downloads
from captiond.daemon.web.audio_socket import receive_audio
from captiond.daemon.web.console_socket import Console
from captiond.daemon.web.pages import static_file
from captiond.daemon.web.site import Site, query_number
from captiond.errors import CaptiondError


class DaemonSite(Site):
    def __init__(
        self,
        feeds: Mapping[str, Feed],
        rooms: Mapping[str, Room],
        settings: SiteSettings,
        shared: RoomContext,
    ) -> None:
        super().__init__(feeds, settings, shared.metrics.registry, shared.folder.token)
        self.model = ""
        self.settings_warning = ""
        self._rooms = rooms
        self._shared = shared

    def unready(self) -> str | None:
        captioners = [room.captioner for room in self._rooms.values()]
        if not any(captioner.started.is_set() for captioner in captioners):
            return "loading"
        return "recognition has hung" if all(captioner.hung for captioner in captioners) else None

    async def all_finals(self, feed: Feed) -> list[bytes]:
        return await self._rooms[feed.room].transcript.all_finals()

    async def console_page(self, request: Request) -> Response:
        return await static_file(request, "console.html")

    async def console(self, socket: WebSocket) -> None:
        room = self._rooms[(await self.find_feed(socket)).room]
        await Console(socket, room, lambda: self._about(room)).run()

    async def audio(self, socket: WebSocket) -> None:
        room = self._rooms[(await self.find_feed(socket)).room]
        await receive_audio(socket, room.intake, query_number(socket, "rate"))

    async def transcript(self, request: Request) -> Response:
        feed, lecture = await self.find_feed(request), request.query_params.get("lecture")
        if lecture is None or (feed.lecture and feed.lecture.id == lecture):
            return await super().transcript(request)
        format = downloads.format_of(request)
        try:
            row, finals = await self._shared.archive.read(lambda s: (s.lecture(lecture), s.finals(lecture)))
        except CaptiondError as error:
            raise HTTPException(503, str(error)) from None
        if row is None or row.room != feed.room:
            raise HTTPException(404, "This room has no such lecture.")
        content = await in_thread(downloads.transcript, finals, format)
        return downloads.attachment(content, format, feed.room, row.lecture)

    def _about(self, room: Room) -> dict[str, Any]:
        warnings = [self.settings_warning, self._shared.folder.warning, *self._shared.archive.warnings]
        warnings += room.captioner.warnings
        return {"model": self.model, "link": self.link(room.feed), "warnings": list(filter(None, warnings))}
