"""A room's past, for the broker after an outage and for the relays that ask."""

import asyncio
import time
from contextlib import suppress

from captiond.daemon.feed.codes import code_digest
from captiond.daemon.outputs.mqtt.messages import MAX_MESSAGE_BYTES, Announcement, Fetch, History
from captiond.daemon.outputs.types import OutputRoom
from captiond.protocol import VERSION, Correction, Event, Final, Lecture, encode

_PAGE_FINALS = 100
_PAGE_BYTES = MAX_MESSAGE_BYTES // 4
_DISK_PATIENCE_S = 2.0
# Past lectures are the operator's. A relay that was cut off may only finish one that it was showing.
_OPEN_AFTER_END_S = 3600.0


class Backfill:
    def __init__(self, room: OutputRoom) -> None:
        assert room.feed.lecture is not None
        self._room, self._feed = room, room.feed
        self._lecture = room.feed.lecture
        self._corrections = 0
        self._lately_ended: dict[str, tuple[int, float]] = {}  # The first seq, and until when it is open.

    @property
    def lecture(self) -> Lecture:
        return self._lecture

    def note(self, event: Event) -> None:
        if isinstance(event, Correction):
            self._corrections += 1
        elif isinstance(event, Lecture):
            if event.id != self._lecture.id:
                now = time.monotonic()
                self._lately_ended = {id_: kept for id_, kept in self._lately_ended.items() if kept[1] > now}
                self._lately_ended[self._lecture.id] = (self._lecture.first_seq, now + _OPEN_AFTER_END_S)
            self._lecture = event

    def announcement(self) -> Announcement:
        feed = self._feed
        digest = code_digest(feed.room, feed.code) if feed.code else None
        return Announcement(
            VERSION,
            feed.session,
            feed.title,
            digest,
            self._lecture,
            feed.last_seq,
            self._corrections,
            feed.status,
            time.time(),
            feed.language,
            feedback=True,
            health=feed.health(),
            translations=feed.translations.available,
            lacking=feed.translations.lacking,
        )

    async def page(self, after: int) -> tuple[list[Lecture | Final], bool]:
        """Return the next events above `after`, and whether there may be more."""
        last_seq = self._feed.last_seq
        events: list[Lecture | Final] = []
        size, reached = 0, None
        for event in await self._stored(after):
            events.append(event)
            size += len(encode(event))
            if isinstance(event, Final):
                reached = event.seq
                if size > _PAGE_BYTES:
                    break
        return events, (last_seq if reached is None else reached) < self._feed.last_seq

    async def answer(self, fetch: Fetch) -> History:
        first_seq, open_until = self._lately_ended.get(fetch.lecture or "", (0, 0.0))
        if open_until < time.monotonic():
            first_seq = self._lecture.first_seq
        known = fetch.lecture == self._lecture.id or open_until >= time.monotonic()
        events, more = await self.page(max(first_seq - 1, fetch.after if known else 0))
        return History(fetch.number, events, more, self.announcement(), self._feed.partial)

    async def _stored(self, after: int) -> list[Lecture | Final]:
        with suppress(TimeoutError):
            async with asyncio.timeout(_DISK_PATIENCE_S):
                return await self._room.stored(after, _PAGE_FINALS)
        # The current lecture needs no disk.
        return await self._room.stored(max(after, self._lecture.first_seq - 1), _PAGE_FINALS)
