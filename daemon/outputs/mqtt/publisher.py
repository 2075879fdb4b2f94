"""A room's events on an MQTT broker, and what comes back: relays' fetches, and commands."""

import asyncio
import logging
import time
from collections import deque
from contextlib import suppress

import aiomqtt
import msgspec
from msgspec.structs import replace

from captiond.daemon import commands
from captiond.daemon.feed.feedback import CannotFollow
from captiond.daemon.outputs.mqtt import home_assistant
from captiond.daemon.outputs.mqtt.backfill import Backfill
from captiond.daemon.outputs.mqtt.connection import Connection, Received, ReconnectingClient, TopicDenied
from captiond.daemon.outputs.mqtt.copying import CopySource, FetchPart, TranslateCopy
from captiond.daemon.outputs.mqtt.messages import ANNOUNCE_EVERY_S, Fetch
from captiond.daemon.outputs.mqtt.settings import Broker, MqttSettings
from captiond.daemon.outputs.mqtt.translating import FetchTranslations, TranslationSource
from captiond.daemon.outputs.state import OutputState
from captiond.daemon.outputs.types import OutputRoom, OutputStatus
from captiond.errors import CaptiondError, UsageError
from captiond.protocol import Correction, Event, Final, Lecture, Partial, Status, Translation, encode

log = logging.getLogger("captiond")

ID = "mqtt"
# Past this the queue is given up, and finals are read back from the transcript instead.
MAX_QUEUED = 200
_MAX_CORRECTIONS = 1000
_MAX_FETCHES = 256
_MAX_COMMANDS = 16
_MAX_REQUEST_BYTES = 4096
_FAREWELL_S = 0.3
_ALLOWED = (
    commands.Pause | commands.Resume | commands.StartLecture | commands.EndLecture | commands.ExtendClass
)
_Request = Fetch | FetchPart | FetchTranslations | TranslateCopy | CannotFollow
_WILL = Status("offline", "The room's computer has stopped, or lost its network.")


class _Numbered(msgspec.Struct):
    id: int | None = None


class MqttPublisher:
    """One task publishes everything, so that a subscriber sees the room's events in their order."""

    def __init__(self, room: OutputRoom, settings: MqttSettings, memory: OutputState) -> None:
        self._room, self._feed, self._settings, self._memory = room, room.feed, settings, memory
        self._root = f"{settings.prefix}/{room.feed.room}"
        self._client = ReconnectingClient(settings, f"Room {room.feed.room}", self._connection)
        self._backfill = Backfill(room)
        # What an earlier run left unsent is still owed, if it is of this lecture.
        sent = self._feed.last_seq if memory.published is None else memory.published
        memory.published = self._sent = min(
            max(sent, self._backfill.lecture.first_seq - 1), room.feed.last_seq
        )
        self._sent_lecture: Lecture | None = None
        self._queue: deque[Status | Partial | Final | Lecture] = deque()
        self._behind = True
        self._corrections: dict[int, Correction] = {}
        self._translations = TranslationSource(room.feed)
        self._fetches: dict[str, Fetch] = {}
        self._commands: asyncio.Queue[bytes] = asyncio.Queue(_MAX_COMMANDS)
        self._replies: deque[bytes] = deque(maxlen=_MAX_COMMANDS)
        self._refusals: dict[str, str] = {}
        self._announce_at = 0.0
        self._work = asyncio.Event()
        self._copies = CopySource(room, self._announce_soon, self._work.set)
        self._leaving = False

    @property
    def status(self) -> OutputStatus:
        if trouble := self._client.trouble:
            return OutputStatus(ID, "mqtt", "MQTT", "retrying", trouble)
        detail = next(iter(self._refusals.values()), "")
        return OutputStatus(ID, "mqtt", "MQTT", "ok" if self._client.up else "connecting", detail)

    def send(self, event: Event) -> None:
        self._backfill.note(event)
        if isinstance(event, Correction):
            self._corrections[event.seq] = event
            if len(self._corrections) > _MAX_CORRECTIONS:
                del self._corrections[next(iter(self._corrections))]
        elif isinstance(event, Translation):
            self._translations.put(event)
        elif isinstance(event, Status | Final | Lecture) or (
            isinstance(event, Partial) and self._settings.partials
        ):
            self._enqueue(event)
        if isinstance(event, Status | Lecture):
            self._announce_soon()
        self._work.set()

    async def run(self) -> None:
        self._leaving = False
        self._feed.watchers.append(self._announce_soon)
        self._translations.open(self._settings.translate)
        publishing = asyncio.create_task(self._client.keep(self._publish_all))
        obeying = asyncio.create_task(self._obey())
        copying = asyncio.create_task(self._copies.run())
        try:
            await asyncio.shield(publishing)
        finally:
            self._feed.watchers.remove(self._announce_soon)
            self._translations.close()
            obeying.cancel()
            copying.cancel()
            self._leaving = True
            self._work.set()
            if self._client.up:
                await asyncio.wait([publishing], timeout=_FAREWELL_S)
            publishing.cancel()

    def _connection(self, broker: Broker) -> Connection:
        will = aiomqtt.Will(f"{self._root}/status", encode(_WILL), qos=1, retain=True)
        # Always the same name: the broker then drops a dead connection of ours before its will can go stale.
        return Connection(broker, self._root.replace("/", "-"), self._receive, will)

    def _enqueue(self, event: Status | Partial | Final | Lecture) -> None:
        if self._queue and isinstance(self._queue[-1], Partial) and isinstance(event, Partial):
            self._queue.pop()
        self._queue.append(event)
        if self._behind or len(self._queue) > MAX_QUEUED:
            self._behind = True
            self._queue.clear()

    def _announce_soon(self) -> None:
        self._announce_at = 0.0
        self._work.set()

    async def _publish_all(self, connection: Connection) -> None:
        self._behind = True
        self._refusals.clear()
        await self._introduce(connection)
        while True:
            self._work.clear()
            if await self._publish_next(connection):
                continue
            if self._leaving:
                break
            self._client.works()
            with suppress(TimeoutError):
                async with asyncio.timeout(self._announce_at - time.monotonic()):
                    await self._work.wait()
        if self._feed.status.state != "offline":  # A broker publishes no will after a clean exit.
            await self._publish(connection, Status("offline", "The room has left this broker."))

    async def _introduce(self, connection: Connection) -> None:
        """A restarted broker may have forgotten all that was retained."""
        for name in ("fetch", "command") if self._settings.commands else ("fetch",):
            try:
                await connection.follow([f"{self._root}/{name}"], qos=1)
            except TopicDenied as refusal:
                self._note_refusal(name, refusal)
        await self._announce(connection)
        if self._settings.home_assistant:
            for topic, config in home_assistant.discovery(self._root, self._feed):
                await self._offer(connection, topic, config, retain=True)

    async def _publish_next(self, connection: Connection) -> bool:
        """Publish the most urgent thing, if there is any.

        Announcements and history tell of the present, so they wait until all before it has gone.
        """
        if self._behind:
            await self._catch_up(connection)
        elif self._queue and not _closes(self._queue[0]):
            await self._publish(connection, self._queue.popleft())
        elif await self._publish_revision(connection):
            pass
        elif self._queue:
            await self._publish(connection, self._queue.popleft())
        elif self._replies:
            await self._offer(connection, f"{self._root}/reply", self._replies.popleft())
        elif time.monotonic() >= self._announce_at:
            await self._announce(connection)
        elif self._fetches:
            fetch = self._fetches.pop(next(iter(self._fetches)))
            history = msgspec.json.encode(await self._backfill.answer(fetch))
            await self._offer(connection, f"{self._root}/history/{fetch.relay}", history)
        elif answer := self._translations.answer():
            await self._offer(connection, f"{self._root}/history/{answer[0]}", msgspec.json.encode(answer[1]))
        elif self._copies.answers and not self._leaving:
            relay, part = self._copies.answers.popleft()
            await self._offer(connection, f"{self._root}/history/{relay}", part)
        else:
            return False
        return True

    async def _publish_revision(self, connection: Connection) -> bool:
        """Publish a correction or else a translation, of a final that has gone, if there is any."""
        sent = self._sent if self._queue else self._feed.last_seq
        if correction := next((one for one in self._corrections.values() if one.seq <= sent), None):
            await self._publish(connection, correction)
            if self._corrections.get(correction.seq) is correction:
                del self._corrections[correction.seq]
        elif translation := self._translations.next(sent):
            topic = f"{self._root}/translation/{translation.language}"
            await self._offer(connection, topic, encode(translation))
            self._translations.sent(translation)
        else:
            return False
        return True

    async def _catch_up(self, connection: Connection) -> None:
        last_seq = self._feed.last_seq
        events, _ = await self._backfill.page(self._sent)
        for event in events:
            if event != self._sent_lecture:
                await self._publish(connection, event)
        if last_seq == self._feed.last_seq and not any(isinstance(event, Final) for event in events):
            self._behind = False
            self._queue.clear()
            if self._backfill.lecture != self._sent_lecture:
                self._queue.append(self._backfill.lecture)
            self._queue.append(self._feed.status)

    async def _publish(
        self, connection: Connection, event: Status | Partial | Final | Correction | Lecture
    ) -> None:
        await connection.send(
            f"{self._root}/{event.__struct_config__.tag}",
            encode(event),
            qos=0 if isinstance(event, Partial) else 1,
            retain=isinstance(event, Status),
            lecture=self._sent_lecture.id
            if self._sent_lecture and isinstance(event, Partial | Final)
            else None,
        )
        if isinstance(event, Final):
            self._memory.published = self._sent = event.seq
            self._memory.save()
        elif isinstance(event, Lecture):
            self._sent_lecture = event

    async def _announce(self, connection: Connection) -> None:
        self._announce_at = time.monotonic() + ANNOUNCE_EVERY_S
        announcement = msgspec.json.encode(
            replace(self._backfill.announcement(), catalogue=self._copies.digest)
        )
        await self._offer(connection, f"{self._root}/room", announcement, retain=True)
        if self._settings.home_assistant:
            await self._offer(connection, f"{self._root}/health", home_assistant.health(self._room))

    async def _offer(
        self, connection: Connection, topic: str, payload: bytes, *, retain: bool = False
    ) -> None:
        """Publish something that captions can flow without, should the broker refuse it."""
        kind = topic.removeprefix(f"{self._root}/").partition("/")[0]
        try:
            await connection.send(topic, payload, retain=retain)
            self._refusals.pop(kind, None)
        except TopicDenied as refusal:
            self._note_refusal(kind, refusal)

    def _note_refusal(self, kind: str, refusal: TopicDenied) -> None:
        if kind not in self._refusals:
            self._refusals[kind] = f"The MQTT broker is reached, but {refusal}."
            log.warning("Room %s: %s", self._feed.room, self._refusals[kind])

    def _receive(self, received: Received) -> None:
        topic, payload, retained, _ = received
        # A retained "resume" would undo a pause at every reconnection.
        if retained or not 0 < len(payload) <= _MAX_REQUEST_BYTES:
            return
        if topic == f"{self._root}/command" and self._settings.commands:
            with suppress(asyncio.QueueFull):
                self._commands.put_nowait(payload)
            return
        with suppress(ValueError, RecursionError):
            request = msgspec.json.decode(payload, type=_Request)
            if isinstance(request, CannotFollow):
                self._feed.feedback.tap()
            elif isinstance(request, FetchPart | TranslateCopy):
                self._copies.ask(request)
            elif isinstance(request, FetchTranslations):
                self._translations.ask(request)
                self._work.set()
            elif len(self._fetches) < _MAX_FETCHES:
                self._fetches[request.relay] = request
                self._work.set()

    async def _obey(self) -> None:
        while True:
            message, number, problem = await self._commands.get(), None, ""
            with suppress(ValueError, RecursionError):
                number = msgspec.json.decode(message, type=_Numbered).id
            try:
                command = commands.parse_command(message)
                if not isinstance(command, _ALLOWED):
                    raise UsageError(
                        "MQTT takes only pause, resume, start-lecture, extend-class and end-lecture."
                    )
                await self._room.command(command)
            except CaptiondError as error:
                problem = str(error)
            reply = {"type": "reply", "id": number, "ok": not problem, "error": problem}
            self._replies.append(msgspec.json.encode(reply))
            self._work.set()


def _closes(event: Status | Partial | Final | Lecture) -> bool:
    """A subscriber may stop reading a lecture at these, so its corrections and translations go first."""
    return isinstance(event, Lecture) or (isinstance(event, Status) and event.state == "ended")
