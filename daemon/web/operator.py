"""The daemon's site: the viewers' routes, and the operator's beside them."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from websockets.asyncio.server import ServerConnection
from websockets.http11 import Response

from captiond.daemon.feed.feed import Feed
from captiond.daemon.rooms.room import Room, RoomContext
from captiond.daemon.settings.site import SiteSettings
from captiond.daemon.threads import in_thread
from captiond.daemon.web import downloads
from captiond.daemon.web.access import is_local
from captiond.daemon.web.audio_socket import receive_audio
from captiond.daemon.web.console_socket import Console
from captiond.daemon.web.http import Refusal, Request, respond
from captiond.daemon.web.server import Site
from captiond.errors import CaptiondError


class DaemonSite(Site):
    def __init__(
        self,
        feeds: Mapping[str, Feed],
        rooms: Mapping[str, Room],
        settings: SiteSettings,
        shared: RoomContext,
    ) -> None:
        super().__init__(feeds, settings, shared.folder.token)
        self.model = ""
        self.settings_warning = ""
        self._rooms = rooms
        self._shared = shared

    def unready(self) -> str | None:
        captioners = [room.captioner for room in self._rooms.values()]
        if not any(captioner.started.is_set() for captioner in captioners):
            return "loading"
        return "recognition has hung" if all(captioner.hung for captioner in captioners) else None

    async def get(self, call: Request) -> Response:
        match call.path:
            case ("metrics",):
                if not is_local(call):
                    await self.gate.admit_operator(call)
                return respond(generate_latest(self._shared.metrics.registry), CONTENT_TYPE_LATEST)
            case ("v1", "rooms", room, name) if "lecture" in call.query:
                await self.gate.admit_operator(call)
                return await self._past_lecture(self.feed(room), name, call.query["lecture"])
        return await super().get(call)

    async def converse(self, call: Request, connection: ServerConnection) -> None:
        match call.path:
            case ("v1", "rooms", name, "console"):
                room = await self._operated(call, name)
                await Console(connection, room, lambda: self._about(room)).run()
            case ("v1", "rooms", name, "audio"):
                room = await self._operated(call, name)
                await receive_audio(connection, room.intake, call.number("rate"))
            case _:
                await super().converse(call, connection)

    async def _operated(self, call: Request, name: str) -> Room:
        await self.gate.admit_operator(call)
        return self._rooms[self.feed(name).room]

    def _about(self, room: Room) -> dict[str, Any]:
        warnings = [self.settings_warning, self._shared.folder.warning, *self._shared.archive.warnings]
        warnings += room.captioner.warnings
        return {"model": self.model, "link": self.link(room.feed), "warnings": list(filter(None, warnings))}

    async def _past_lecture(self, feed: Feed, name: str, lecture: str) -> Response:
        format = downloads.transcript_format(name)
        if feed.lecture and feed.lecture.id == lecture:
            return await self._downloads.current(feed, format)
        try:
            row, finals = await self._shared.archive.read(lambda s: (s.lecture(lecture), s.finals(lecture)))
        except CaptiondError as error:
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, str(error)) from None
        if row is None or row.room != feed.room:
            raise Refusal(HTTPStatus.NOT_FOUND, "This room has no such lecture.")
        content = await in_thread(downloads.transcript, finals, format)
        return downloads.attachment(content, format, feed.room, row.lecture)
