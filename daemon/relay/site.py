"""The relay's site: the viewers' routes, for rooms that it may not have caught up with yet."""

import asyncio
import hmac
import time
from collections.abc import Callable
from http import HTTPStatus

from msgspec.structs import replace
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, ProcessCollector, generate_latest
from websockets.asyncio.server import ServerConnection
from websockets.http11 import Response
from websockets.protocol import State

from captiond.daemon.feed.broadcaster import HEARTBEAT_S
from captiond.daemon.feed.feed import Feed
from captiond.daemon.outputs.mqtt.messages import code_digest
from captiond.daemon.relay.replica import NO_WORD, RoomReplica
from captiond.daemon.relay.subscriber import RoomSubscriber
from captiond.daemon.settings.site import SiteSettings
from captiond.daemon.web.access import Credential, is_local, same_secret
from captiond.daemon.web.http import Refusal, Request, respond
from captiond.daemon.web.server import Site
from captiond.protocol import Heartbeat, encode

# Longer than a room takes to find a broker that has come back.
_APPEAR_S = 4.0
_ANSWER_S = 2.0


class RelaySite(Site):
    def __init__(self, rooms: RoomSubscriber, settings: SiteSettings) -> None:
        super().__init__(rooms, settings)
        self._rooms = rooms
        self._metrics = CollectorRegistry()
        ProcessCollector(registry=self._metrics)
        figures: list[tuple[str, str, Callable[[], float]]] = [
            ("connected", "1 while the broker is reached", lambda: rooms.line.up),
            ("rooms", "Rooms followed", lambda: len(rooms)),
            ("viewers", "Viewers connected", lambda: self._viewers),
            ("ignored_messages", "Malformed messages since the start", lambda: rooms.ignored),
        ]
        for name, about, read in figures:
            Gauge(f"captiond_relay_{name}", about, registry=self._metrics).set_function(read)

    def unready(self) -> str | None:
        return None if self._rooms.line.up else "The MQTT broker is not reached."

    def opens(self, feed: Feed, code: str) -> bool:
        """We learn a room's code from the first viewer who has it, and need it for the join page."""
        replica = self._rooms.replicas.get(feed.room)
        digest = replica.announced.code_digest if replica and replica.announced else None
        if replica is None or digest is None:
            return False
        if replica.feed.code is None and hmac.compare_digest(code_digest(feed.room, code), digest):
            replica.feed.code = code
        return same_secret(code, replica.feed.code)

    def feed(self, room: str) -> Feed:
        if room not in self.feeds and (reason := self.unready()):
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, reason)
        return super().feed(room)

    async def get(self, call: Request) -> Response:
        match call.path:
            case ("metrics",) if is_local(call):
                return respond(generate_latest(self._metrics), CONTENT_TYPE_LATEST)
            case ("console",):
                raise Refusal(HTTPStatus.NOT_FOUND, "This is a relay; the console is on the room's computer.")
            case ("v1", "rooms", room, name) if name.startswith("transcript."):
                await self._admit(call, self.feed(room))
                if "lecture" in call.query:
                    raise Refusal(HTTPStatus.NOT_FOUND, "Past lectures are on the room's computer.")
                if not self._replica(room).covers(None):
                    raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "The room has not sent this lecture yet.")
        return await super().get(call)

    async def converse(self, call: Request, connection: ServerConnection) -> None:
        match call.path:
            case ("v1", "rooms", room, "captions"):
                # "No such room" makes a viewer give up, and we may only have started before the room did.
                await _until(lambda: room in self.feeds, connection, _APPEAR_S)
        await super().converse(call, connection)

    async def attend(
        self,
        connection: ServerConnection,
        admitted: Credential,
        feed: Feed,
        after: int | None,
        lecture: str | None,
    ) -> None:
        """A viewer may come from a relay that is further on. It waits for us, rather than go back."""
        replica = self._replica(feed.room)
        known = replica.feed.lecture
        if replica.announced and not (replica.covers(after) and known and lecture in (None, known.id)):
            digest = replica.announced.code_digest
            if greeted := not await _consult(replica, connection, after):
                await self._keep_waiting(connection, replica, after)
            if admitted is Credential.CODE and replica.announced.code_digest != digest:
                raise Refusal(HTTPStatus.UNAUTHORIZED, "The access code has changed; ask the lecturer.")
            if greeted:
                return await self._serve_greeted(connection, admitted, replica, after, lecture)
        return await super().attend(connection, admitted, replica.feed, after, lecture)

    async def _keep_waiting(
        self, connection: ServerConnection, replica: RoomReplica, after: int | None
    ) -> None:
        """Tell the viewer why nothing comes, without making it forget what it has read."""
        feed, levelled = replica.feed, replica.levelled
        status = feed.status if feed.status.state in ("offline", "lagging") else NO_WORD
        hello = replace(
            feed.hello(), state=status.state, reason=status.reason, last_seq=after or 0, lecture=None
        )
        for event in (hello, status):
            await connection.send(encode(event), text=True)
        while not await _until(lambda: replica.levelled not in (0, levelled), connection, HEARTBEAT_S):
            self.feed(feed.room)  # It raises if the room has been closed.
            await connection.send(encode(Heartbeat()), text=True)

    async def _serve_greeted(
        self,
        connection: ServerConnection,
        admitted: Credential,
        replica: RoomReplica,
        after: int | None,
        lecture: str | None,
    ) -> None:
        feed = replica.feed
        assert feed.lecture is not None
        renumbered = lecture not in (None, feed.lecture.id) and (after or 0) >= feed.lecture.first_seq
        if renumbered or not replica.covers(after):  # Only a new `hello` can take a viewer back.
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "The room has started again.")
        _, *opening = feed.opening(after, lecture)
        await feed.audience.serve(connection, admitted, [encode(feed.lecture), *opening])

    def _replica(self, room: str) -> RoomReplica:
        return self._rooms.replicas[self.feed(room).room]


async def _consult(replica: RoomReplica, viewer: ServerConnection, after: int | None) -> bool:
    """Ask the room how far it has got, and tell whether the viewer can be served now."""

    async def answered() -> bool:
        levelled = replica.levelled
        replica.refresh()
        return await _until(lambda: replica.levelled not in (0, levelled), viewer, _ANSWER_S)

    # The first answer may have been on its way already, and so be older than what the viewer has read.
    return (await answered() and (replica.covers(after) or await answered())) or replica.covers(after)


async def _until(condition: Callable[[], bool], viewer: ServerConnection, patience_s: float) -> bool:
    """Look less and less often: a whole hall may be waiting for a room that is switched off."""
    deadline, pause_s = time.monotonic() + patience_s, 0.02
    while not condition():
        if viewer.state is not State.OPEN or time.monotonic() > deadline:
            return False
        await asyncio.sleep(pause_s)
        pause_s = min(2 * pause_s, 0.5)
    return True
