"""The relay's site: the readers' routes, for rooms that it may not have caught up with yet."""

import time
from collections.abc import Callable

from msgspec.structs import replace
from prometheus_client import CollectorRegistry, Gauge, ProcessCollector
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.websockets import WebSocket

from captiond.backoff import Backoff
from captiond.daemon.feed.broadcaster import HEARTBEAT_S
from captiond.daemon.feed.codes import CODE_CHANGED, Role
from captiond.daemon.feed.feed import Feed, Position
from captiond.daemon.relay.archive import RelayArchive
from captiond.daemon.relay.replica import NO_WORD, RoomReplica
from captiond.daemon.relay.subscriber import RoomSubscriber
from captiond.daemon.settings.site import SiteSettings
from captiond.daemon.web.access import credential_of
from captiond.daemon.web.course_site import CourseSite
from captiond.daemon.web.site import Site
from captiond.daemon.web.sockets import connection_of
from captiond.protocol import Heartbeat, encode

# Longer than a room takes to find a broker that has come back.
_APPEAR_S = 4.0
_ANSWER_S = 2.0


class RelaySite(Site):
    def __init__(
        self, rooms: RoomSubscriber, settings: SiteSettings, archive: RelayArchive | None = None
    ) -> None:
        registry = CollectorRegistry()
        if archive:
            super().__init__(rooms, settings, registry, archive.folder.token, archive.courses)
            self.course_site = CourseSite(self, archive.courses, archive.library)
        else:
            super().__init__(rooms, settings, registry)
        self._rooms, self._archive = rooms, archive
        ProcessCollector(registry=registry)
        figures: list[tuple[str, str, Callable[[], float]]] = [
            ("connected", "1 while the broker is reached", lambda: rooms.client.up),
            ("rooms", "Rooms followed", lambda: len(rooms)),
            ("viewers", "Viewers connected", lambda: self.viewers),
            ("ignored_messages", "Malformed messages since the start", lambda: rooms.ignored),
        ]
        for name, about, read in figures:
            Gauge(f"captiond_relay_{name}", about, registry=registry).set_function(read)

    def warnings(self) -> list[str]:
        return list(filter(None, [self.unready(), *(self._archive.warnings if self._archive else ())]))

    def unready(self) -> str | None:
        return None if self._rooms.client.up else "The MQTT broker is not reached."

    async def find_feed(self, request: HTTPConnection) -> Feed:
        room = request.path_params["room"]
        if isinstance(request, WebSocket):
            # "No such room" makes a viewer give up, and we may only have started before the room did.
            await _until(lambda: room in self.feeds, request, _APPEAR_S)
        if room not in self.feeds and (reason := self.unready()):
            raise HTTPException(503, reason)
        return await super().find_feed(request)

    async def translate_stored(self, lecture: str, language: str) -> int | None:
        return await self._archive.copier.translate(lecture, language) if self._archive else 0

    async def earlier_finals(self, request: Request) -> Response:
        await self._require_lecture(request)
        return await super().earlier_finals(request)

    async def transcript(self, request: Request) -> Response:
        await self._require_lecture(request)
        return await super().transcript(request)

    async def opening(self, socket: WebSocket, position: Position) -> tuple[Feed, list[bytes]]:
        """A viewer may come from a relay that is further on. It waits for us, rather than go back."""
        replica = await self._replica(socket)
        greeted = False
        if not replica.is_level_with(position):
            digest = replica.feed.code_digest
            if greeted := not await _consult(replica, socket, position):
                await self._keep_waiting(socket, replica, position)
            if credential_of(socket).role is Role.READER and replica.feed.code_digest != digest:
                raise HTTPException(401, CODE_CHANGED)
        feed = replica.feed
        opening = feed.opening(position, with_text=credential_of(socket).may_read(feed.lecture))
        if greeted and feed.lecture:
            other = position.lecture not in (None, feed.lecture.id)
            if not replica.covers(position.after) or (
                other and (position.after or 0) >= feed.lecture.first_seq
            ):
                raise HTTPException(503, "The room has started again.")  # Only a `hello` takes a viewer back.
            opening[0] = encode(feed.lecture)
        return feed, opening

    async def _keep_waiting(self, socket: WebSocket, replica: RoomReplica, position: Position) -> None:
        """Tell the viewer why nothing comes, without making it forget what it has read."""
        feed, levelled = replica.feed, replica.levelled
        status = feed.status if feed.status.state in ("offline", "lagging") else NO_WORD
        hello = replace(
            feed.hello(), state=status.state, reason=status.reason, last_seq=position.after or 0, lecture=None
        )
        for event in (hello, status):
            await socket.send_text(encode(event).decode())
        while not await _until(lambda: replica.levelled not in (0, levelled), socket, HEARTBEAT_S):
            await self.find_feed(socket)  # It raises if the room has been closed.
            await socket.send_text(encode(Heartbeat()).decode())

    async def _require_lecture(self, request: Request) -> None:
        if not (await self._replica(request)).covers(None):
            raise HTTPException(503, "The room has not sent this lecture yet.")

    async def _replica(self, request: HTTPConnection) -> RoomReplica:
        return self._rooms.replicas[(await self.find_feed(request)).room]


async def _consult(replica: RoomReplica, viewer: WebSocket, position: Position) -> bool:
    """Ask the room how far it has got, and tell whether the viewer can be served now."""

    async def answered() -> bool:
        levelled = replica.levelled
        replica.refresh()
        return await _until(lambda: replica.levelled not in (0, levelled), viewer, _ANSWER_S)

    # The first answer may have been on its way already, and so be older than what the viewer has read.
    if await answered() and (replica.is_level_with(position) or await answered()):
        return True
    return replica.is_level_with(position)


async def _until(condition: Callable[[], bool], viewer: WebSocket, patience_s: float) -> bool:
    """Look less and less often: a whole hall may be waiting for a room that is switched off."""
    deadline, backoff = time.monotonic() + patience_s, Backoff(0.02, 0.5)
    while not condition():
        if not connection_of(viewer).is_open or time.monotonic() > deadline:
            return False
        await backoff.sleep()
    return True
