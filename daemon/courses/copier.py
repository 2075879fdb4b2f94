"""A relay's copies of the rooms' lectures. It compares and fetches, so an outage hides no change."""

import asyncio
import logging
import secrets
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import count

import msgspec
from msgspec.structs import replace

from captiond.daemon.courses.registry import Courses
from captiond.daemon.courses.retention import expired
from captiond.daemon.outputs.mqtt.connection import Connection, Received, ReconnectingClient
from captiond.daemon.outputs.mqtt.copying import FetchPart, Part, Progress, TranslateCopy, digest
from captiond.daemon.outputs.mqtt.messages import Announcement
from captiond.daemon.outputs.mqtt.settings import Broker, MqttSettings
from captiond.daemon.storage import clock
from captiond.daemon.storage.async_store import AsyncStore
from captiond.daemon.storage.rows import Catalogue, CourseFacts, StoredLecture
from captiond.errors import CaptiondError, UsageError

log = logging.getLogger("captiond")

_PATIENCE_S = 10.0
_PROGRESS_PATIENCE_S = 3.0
_EXPIRE_EVERY_S = 600.0
_MAX_BYTES = 64 << 20


class LectureCopier:
    """With no `rooms`, it follows all. It has its own connection, so that no caption queues behind a copy."""

    def __init__(
        self, settings: MqttSettings, rooms: Sequence[str], store: AsyncStore, courses: Courses
    ) -> None:
        self.client = ReconnectingClient(settings, "Relay's copies", self._new_connection)
        # By room: why its lectures could not be copied.
        self.problems: dict[str, str] = {}
        self._prefix, self._rooms, self._store, self._courses = settings.prefix, rooms, store, courses
        self._id = secrets.token_hex(6)
        self._numbers = count()
        self._connection: Connection | None = None
        self._asked: dict[tuple[str, int], asyncio.Future[Part | Progress]] = {}
        self._copying: dict[str, asyncio.Task[None]] = {}
        # By room: the catalogue that we are level with, in which generation of our store.
        self._level: dict[str, tuple[str, int]] = {}
        self._facts: dict[str, list[CourseFacts]] = {}
        self._heard: set[str] = set()

    async def run(self) -> None:
        """Raises `UsageError` if the store is a daemon's, whose own lectures must never pass for copies."""
        if await self._store.read(lambda store: store.has_rooms()):
            raise UsageError("That data folder is a daemon's. Give the relay a --data-dir of its own.")
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.client.keep(self._listen))
            while True:
                self._heard.clear()
                await asyncio.sleep(_EXPIRE_EVERY_S)
                with suppress(CaptiondError):  # The next round tries again.
                    await self.expire(clock.earliest())

    async def expire(self, now: float) -> None:
        """A room that is there deletes its own lectures. For one that is not, we apply its courses' rule."""
        ages = await self._store.read(lambda store: store.ages())
        for age in expired(ages, self._courses, 0, now):
            if age.room not in self._heard:
                self._store.delete(age.id)
                self._level.pop(age.room, None)

    async def translate(self, lecture: str, language: str) -> int | None:
        """Have a lecture's room translate it, and return how many sentences our copy still lacks, if known.

        A room that does not answer leaves the copy as it is.
        """
        if row := await self._store.read(lambda store: store.lecture(lecture)):
            with suppress(TimeoutError):
                request = TranslateCopy(self._id, next(self._numbers), lecture, language)
                progress = await self._request(row.room, request, _PROGRESS_PATIENCE_S)
                if isinstance(progress, Progress) and progress.stamp:
                    ours = await self._store.read(lambda store: store.stamps(row.room))
                    if progress.waiting == 0 and ours.get(lecture) != progress.stamp:
                        self._start_copying(row.room)
                        return None
                    return progress.waiting
        return 0

    def _new_connection(self, broker: Broker) -> Connection:
        return Connection(broker, f"captiond-copier-{self._id}", self._receive)

    async def _listen(self, connection: Connection) -> None:
        kinds = (f"history/{self._id}", "room")
        await connection.follow(
            [f"{self._prefix}/{room}/{kind}" for kind in kinds for room in self._rooms or "+"], qos=0
        )
        self._connection = connection
        self.client.works()
        try:
            await asyncio.Event().wait()
        finally:
            self._connection = None
            for task in self._copying.values():
                task.cancel()

    def _receive(self, received: Received) -> None:
        topic, payload, retained, _ = received
        room, _, kind = topic.removeprefix(f"{self._prefix}/").partition("/")
        if retained:  # It says nothing of whether the room is there to be asked.
            return
        with suppress(ValueError, RecursionError):
            if kind == "room":
                self._compare(room, msgspec.json.decode(payload, type=Announcement).catalogue)
                return
            part = msgspec.json.decode(payload, type=Part | Progress)
            if (answer := self._asked.get((room, part.number))) and not answer.done():
                answer.set_result(part)

    def _compare(self, room: str, catalogue: str | None) -> None:
        if catalogue is None:
            return
        self._heard.add(room)
        if self._level.get(room) != (catalogue, self._store.generation):
            self._start_copying(room)

    def _start_copying(self, room: str) -> None:
        if room not in self._copying:
            self._copying[room] = asyncio.create_task(self._try_to_copy(room))
            self._copying[room].add_done_callback(lambda _: self._copying.pop(room))

    async def _try_to_copy(self, room: str) -> None:
        """After a failure, the room's next announcement starts this again."""
        try:
            await self._copy(room)
        except (CaptiondError, ValueError, RecursionError, TimeoutError) as error:
            cause = (
                "it does not answer; check the broker's access rules"
                if isinstance(error, TimeoutError)
                else error
            )
            problem = f"Lectures of room {room} cannot be copied: {str(cause)[:200].rstrip('.')}."
            if room not in self.problems:
                log.warning(problem)
            self.problems[room] = problem
        else:
            self.problems.pop(room, None)

    async def _copy(self, room: str) -> None:
        generation = self._store.generation
        if (data := await self._fetch(room, None)) is None:
            return
        catalogue = msgspec.json.decode(data, type=Catalogue)
        self._learn(room, catalogue.courses)
        ours = await self._store.read(lambda store: store.stamps(room))
        self._store.delete(*(ours.keys() - catalogue.stamps.keys()))
        await self._flush()
        whole, malformed = True, None
        for lecture, stamp in catalogue.stamps.items():
            if ours.get(lecture) != stamp:
                try:
                    whole &= await self._copy_lecture(room, lecture)
                except ValueError as error:  # It must not keep the others from us.
                    malformed = error
        if malformed:
            raise malformed
        if whole:
            self._level[room] = (digest(data), generation)

    async def _copy_lecture(self, room: str, lecture: str) -> bool:
        if (data := await self._fetch(room, lecture)) is None:
            return False
        copy = msgspec.json.decode(data, type=StoredLecture)
        datetime.fromisoformat(copy.lecture.started)
        numbers = [copy.lecture.first_seq, *(final.seq for final in copy.finals)]
        numbers += (n for one in copy.translations for n in (one.first_seq, one.seq, one.revision))
        if (
            copy.lecture.id != lecture
            or not copy.lecture.ended
            or not all(0 <= one.seq - one.first_seq < len(copy.finals) for one in copy.translations)
            or not all(0 <= seq < 2**53 for seq in numbers)
        ):
            raise ValueError("it sent a malformed lecture")
        known = await self._store.read(lambda store: store.lecture(lecture))
        if known and known.room != room:
            raise ValueError(f"it sent a lecture of room {known.room}")
        self._store.put(replace(copy, room=room))
        await self._flush()
        return True

    def _learn(self, room: str, courses: list[CourseFacts]) -> None:
        """A course may meet at several daemons, and lasts until the final class that any of them knows."""
        self._facts[room] = courses
        told = (facts for known in self._facts.values() for facts in known)
        self._courses.learn(
            {facts.id: facts for facts in sorted(told, key=lambda facts: facts.last_class)}.values()
        )

    async def _flush(self) -> None:
        if problem := await self._store.flush(_PATIENCE_S):
            raise CaptiondError(problem)

    async def _fetch(self, room: str, lecture: str | None) -> bytes | None:
        """Return a lecture or the catalogue; or None if it has changed meanwhile, or gone."""
        data = bytearray()
        while self._connection:
            request = FetchPart(self._id, next(self._numbers), lecture, len(data))
            if not isinstance(part := await self._request(room, request, _PATIENCE_S), Part):
                break
            data += part.data
            if len(data) > _MAX_BYTES:
                raise ValueError("it sent a lecture that is too long")
            if not (part.more and part.data):
                return bytes(data) if data and digest(data) == part.digest else None
        return None

    async def _request(
        self, room: str, request: FetchPart | TranslateCopy, patience_s: float
    ) -> Part | Progress | None:
        if self._connection is None:
            return None
        answer = self._asked[room, request.number] = asyncio.Future[Part | Progress]()
        self._connection.send_and_forget(f"{self._prefix}/{room}/fetch", msgspec.json.encode(request))
        try:
            async with asyncio.timeout(patience_s):
                return await answer
        finally:
            del self._asked[room, request.number]
