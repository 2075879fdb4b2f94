"""The rooms that a relay follows, and its connection to the broker. Nothing on a topic is taken on trust."""

import asyncio
import logging
import math
import re
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from captiond.daemon.feed.feed import Feed
from captiond.daemon.outputs.mqtt.connection import Connection, Received, ReconnectingClient, TopicDenied
from captiond.daemon.outputs.mqtt.messages import MAX_MESSAGE_BYTES, Announcement, History
from captiond.daemon.outputs.mqtt.settings import Broker, MqttSettings
from captiond.daemon.outputs.mqtt.translating import TranslationPage
from captiond.daemon.relay.replica import Message, Request, RoomReplica
from captiond.daemon.settings.site import ROOM_NAME
from captiond.protocol import VERSION, Correction, Final, Lecture, Partial, Status, Translation

log = logging.getLogger("captiond")

MAX_ROOMS = 10_000
# Five times the longest note, with every character escaped.
MAX_EVENT_BYTES = 64 * 1024
_TICK_S = 0.25
_COMPLAIN_EVERY_S = 60.0
# By the last level of the topic. Announcements come first, so that they are known before any caption.
_KINDS: dict[str, type[Message]] = {
    "room": Announcement,
    "status": Status,
    "lecture": Lecture,
    "final": Final,
    "correction": Correction,
    "partial": Partial,
}


class RoomSubscriber(Mapping[str, Feed]):
    """With no `names`, every room on the broker is followed."""

    def __init__(self, settings: MqttSettings, names: Sequence[str]) -> None:
        self.replicas: dict[str, RoomReplica] = {}
        self.client = ReconnectingClient(settings, "Relay", self._new_connection)
        self.ignored = 0
        self._prefix, self._names = settings.prefix, names
        self._id = secrets.token_hex(6)
        self._answers = f"history/{self._id}"
        self._kinds: dict[str, Any] = {
            **_KINDS,
            "translation": Translation,
            self._answers: History | TranslationPage,
        }
        self._connection: Connection | None = None
        self._complained_at = -math.inf

    def __getitem__(self, room: str) -> Feed:
        return self.replicas[room].feed

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self.replicas))

    def __len__(self) -> int:
        return len(self.replicas)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.client.keep(self._listen))
            while True:
                await asyncio.sleep(_TICK_S)
                self._tick()

    def _tick(self) -> None:
        now = time.monotonic()
        for replica in self.replicas.values():
            replica.tick(now, linked=self._connection is not None)

    def _new_connection(self, broker: Broker) -> Connection:
        return Connection(broker, f"captiond-relay-{self._id}", self._receive)

    async def _listen(self, connection: Connection) -> None:
        # At QoS 0: whatever is lost shows in the numbers and is fetched, so acknowledging would only cost.
        rooms = self._names or ["+"]
        await connection.follow([f"{self._prefix}/{room}/{self._answers}" for room in rooms], qos=0)
        self._connection = connection
        try:
            self._tick()
            await connection.follow(
                [f"{self._prefix}/{room}/{kind}" for kind in _KINDS for room in rooms], qos=0
            )
            with suppress(TopicDenied):  # They then come a little later, with the answers to our fetches.
                await connection.follow([f"{self._prefix}/{room}/translation/+" for room in rooms], qos=0)
            self.client.works()
            await asyncio.Event().wait()
        finally:
            self._connection = None
            self._tick()

    def _ask(self, room: str, request: Request) -> None:
        if self._connection:
            self._connection.send_and_forget(f"{self._prefix}/{room}/fetch", msgspec.json.encode(request))

    def _receive(self, received: Received) -> None:
        topic, payload, retained, lecture = received
        room, _, kind = topic.removeprefix(f"{self._prefix}/").partition("/")
        if not payload:
            if kind == "room" and (gone := self.replicas.pop(room, None)):
                gone.feed.audience.dismiss(4404, "This room has been closed.")
            return
        try:
            message = self._decode(kind, payload, retained)
            self._replica(room).take(message, time.monotonic(), retained=retained, lecture=lecture)
        except (ValueError, RecursionError):
            self.ignored += 1
            if time.monotonic() - self._complained_at > _COMPLAIN_EVERY_S:
                self._complained_at = time.monotonic()
                log.warning("Ignored a malformed message on %a (%d so far).", topic[:100], self.ignored)

    def _decode(self, kind: str, payload: bytes, retained: bool) -> Message:
        kind = "translation" if kind.startswith("translation/") else kind
        if kind not in self._kinds or (retained and kind not in ("room", "status")):
            raise ValueError("no room sends this")
        if len(payload) > (MAX_MESSAGE_BYTES if kind == self._answers else MAX_EVENT_BYTES):
            raise ValueError("too long")
        message: Message = msgspec.json.decode(payload, type=self._kinds[kind])
        if isinstance(message, Announcement) and message.protocol != VERSION:
            raise ValueError("another protocol")
        if not 0 < getattr(message, "seq", getattr(message, "first_seq", 1)) < 2**53:
            raise ValueError("no such number")
        return message

    def _replica(self, room: str) -> RoomReplica:
        if room not in self.replicas:
            if not re.match(ROOM_NAME, room) or len(self.replicas) >= MAX_ROOMS:
                raise ValueError("no such room")
            self.replicas[room] = RoomReplica(room, self._id, self._ask, time.monotonic())
        return self.replicas[room]
