"""What was said in a room: numbered, divided into lectures, stored, and only then published.

Callers give times on the room's clock, in seconds since it began to listen. Viewers get the lecture's.
"""

import asyncio
import math
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from captiond.daemon.feed.feed import Feed
from captiond.daemon.storage import clock
from captiond.daemon.storage.async_store import AsyncStore
from captiond.daemon.storage.store import FinalRow, LectureRow, RoomRow, Row, Store
from captiond.errors import CaptiondError, UsageError
from captiond.protocol import Correction, Final, Lecture, Partial

# A lecture that begins by itself is dated this long before its first caption shows.
_LEAD_IN_S = 5.0


@dataclass(frozen=True)
class _Saved:
    room: RoomRow | None = None
    lecture: LectureRow | None = None
    finals: tuple[Final, ...] = ()


class Transcript:
    def __init__(self, feed: Feed, archive: AsyncStore, *, storing: bool) -> None:
        self.storing = storing
        self.break_s = math.inf
        self.paused = False
        self.lecture = _new_lecture("", 1)
        self._feed = feed
        self._archive = archive
        self._turn = asyncio.Lock()
        self._origin_s = 0.0  # When the lecture began, on the room's clock.
        self._last_s = 0.0  # When its last caption ended, on its own.
        self._partial_since_s = 0.0

    async def restore(self) -> None:
        """Go on where the last run stopped."""
        saved = _Saved()
        with suppress(CaptiondError):  # The archive has warned of its fault.
            saved = await self._archive.read(self._read)
        if saved.room:
            self._feed.last_seq, self.paused = saved.room.last_seq, saved.room.paused
        if saved.lecture:
            self.lecture, self._last_s = saved.lecture.lecture, saved.lecture.seconds
            # Only here does the wall clock count, and even if it went back, the lecture's does not.
            self._origin_s = -self._last_s - max(0.0, time.time() - saved.lecture.updated)
            if not saved.finals:
                self._origin_s = self._last_s = 0.0
        else:
            self.lecture = _new_lecture("", self._feed.last_seq + 1)
        last_seq = self._feed.last_seq
        self._feed.publish(self.lecture)
        for final in saved.finals:
            self._feed.remember(final)
        self._feed.last_seq = max(self._feed.last_seq, last_seq)
        if saved.lecture is None:
            await self._save(self._lecture_row())

    async def add(self, events: Iterable[Partial | Final], now_s: float) -> None:
        for event in events:
            async with self._turn:
                if self._feed.partial is None:
                    self._partial_since_s = now_s
                    if event.text:
                        await self._break_if_due(event.start if isinstance(event, Final) else now_s)
                if isinstance(event, Final):
                    await self._append(event)
                else:
                    self._feed.publish(replace(event, seq=self._feed.last_seq + 1))

    def set_language(self, language: str | None) -> None:
        self._feed.set_language(language)

    async def salvage(self, now_s: float) -> None:
        """The recogniser has failed: the words already on readers' screens become a final."""
        async with self._turn:
            if partial := self._feed.partial:
                await self._append(Final(0, partial.text, self._partial_since_s, now_s, 0.0, ()))

    async def gap(self, start_s: float, end_s: float) -> None:
        text = f"[{max(1, round(end_s - start_s))} s not captioned]"
        await self.add([Final(0, text, start_s, end_s, 1.0, (), kind="gap")], end_s)

    async def note(self, text: str, now_s: float) -> None:
        async with self._turn:
            partial = self._feed.partial
            if partial is None and not self.lecture.ended:
                await self._break_if_due(now_s)
            # It is listed before the caption in progress, so it must not start after that does.
            start_s = self._origin_s + self._last_s if partial else now_s
            await self._append(Final(0, text, start_s, start_s, 1.0, (), kind="note"))
            if partial:
                self._feed.publish(replace(partial, seq=self._feed.last_seq + 1))

    async def correct(self, seq: int, text: str) -> None:
        async with self._turn:
            final = self._feed.final(seq)
            if final is None:
                raise UsageError(f"The current lecture has no caption {seq}.")
            correction = Correction(seq, text, final.revision + 1)
            await self._save(self._lecture_row(), FinalRow(self.lecture.id, correction.apply(final)))
            self._feed.publish(correction)

    async def set_paused(self, paused: bool) -> None:
        """This is stored, so that a crash cannot make a paused room listen."""
        async with self._turn:
            self.paused = paused
            await self._save()

    async def begin_lecture(self, name: str, now_s: float) -> None:
        async with self._turn:
            await self._begin(name, now_s)

    async def end_lecture(self) -> None:
        async with self._turn:
            self.lecture = replace(self.lecture, ended=True)
            await self._save(self._lecture_row())
            self._feed.publish(self.lecture)

    async def delete(self, lectures: list[str], now_s: float) -> None:
        async with self._turn:
            await self._archive.delete(lectures)
            if self.lecture.id in lectures:
                await self._begin("", now_s, keep_previous=False)

    def _read(self, store: Store) -> _Saved:
        room = store.room(self._feed.room)
        lecture = store.lecture(room.lecture) if room and room.lecture and self.storing else None
        events = store.finals(lecture.lecture.id) if lecture else []
        return _Saved(room, lecture, tuple(msgspec.json.decode(event, type=Final) for event in events))

    async def _break_if_due(self, now_s: float) -> None:
        """With nobody at the console, a term would otherwise be a single lecture."""
        if now_s - self._origin_s - self._last_s > self.break_s:
            unused = self._feed.last_seq < self.lecture.first_seq
            await self._begin(self.lecture.name if unused else "", max(0.0, now_s - _LEAD_IN_S))

    async def _begin(self, name: str, now_s: float, *, keep_previous: bool = True) -> None:
        self.lecture = replace(self.lecture, ended=True)
        previous = [self._lecture_row()] if keep_previous else []
        self.lecture = _new_lecture(name, self._feed.last_seq + 1)
        self._origin_s, self._last_s = now_s, 0.0
        await self._save(*previous, self._lecture_row())
        self._feed.publish(self.lecture)

    async def _append(self, final: Final) -> None:
        words = tuple(replace(w, start=self._time(w.start), end=self._time(w.end)) for w in final.words)
        start, end = self._time(final.start), self._time(final.end)
        language = "en" if final.kind == "gap" else self._feed.language
        final = replace(
            final, seq=self._feed.last_seq + 1, start=start, end=end, words=words, language=language
        )
        self._last_s = max(self._last_s, end)
        await self._save(self._lecture_row(), FinalRow(self.lecture.id, final), last_seq=final.seq)
        self._feed.publish(final)

    def _time(self, room_s: float) -> float:
        return round(max(0.0, room_s - self._origin_s), 3)

    def _lecture_row(self) -> LectureRow:
        return LectureRow(self._feed.room, self.lecture, self._last_s, clock.latest())

    async def _save(self, *rows: Row, last_seq: int = 0) -> None:
        """With storing off, only the room's count and pause are kept."""
        lecture = self.lecture.id if self.storing else None
        room = RoomRow(self._feed.room, max(last_seq, self._feed.last_seq), lecture, self.paused)
        await self._archive.save(room, *(rows if self.storing else ()))


def _new_lecture(name: str, first_seq: int) -> Lecture:
    started = datetime.fromtimestamp(time.time(), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return Lecture(secrets.token_hex(6), name, started, first_seq)
