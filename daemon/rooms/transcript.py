"""What was said in a room: numbered, divided into lectures, stored, and only then published.

Callers give times on the room's clock, in seconds. Viewers get the lecture's.

A number is never used twice in one lecture. A final is published only once it is in the store or, on a
failing disk, once the room's state counts it; and a restart continues a lecture only if the two agree.
"""

import asyncio
import logging
import math
import secrets
import time
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Coroutine, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import msgspec
from msgspec.structs import asdict, replace

from captiond.daemon.feed.feed import Feed
from captiond.daemon.rooms.recovery import Recovery
from captiond.daemon.storage import clock
from captiond.daemon.storage.async_store import AsyncStore
from captiond.daemon.storage.room_state import ClassState, RoomState, RoomStateFile
from captiond.daemon.storage.rows import FinalRow, HoldRow, LectureRow, PauseRow, RoomRow, Row
from captiond.errors import CaptiondError, UsageError
from captiond.protocol import Correction, Final, Lecture, Partial, encode

log = logging.getLogger("captiond")
P = ParamSpec("P")

# A lecture that begins by itself is dated this long before its first caption shows.
_LEAD_IN_S = 5.0
# How many past lectures an output that was cut off can catch up on.
_RECENT_LECTURES = 100
_START_PATIENCE_S = 5.0


def _atomic(
    change: Callable[Concatenate["Transcript", P], Awaitable[None]],
) -> Callable[Concatenate["Transcript", P], Coroutine[Any, Any, None]]:
    """Changes are made one at a time, and none stops between storing and publishing if its caller does."""

    @wraps(change)
    async def run(self: "Transcript", /, *args: P.args, **kwargs: P.kwargs) -> None:
        async def in_turn() -> None:
            async with self._turn:
                if not self._closed:
                    await change(self, *args, **kwargs)

        await asyncio.shield(in_turn())

    return run


class Transcript:
    """`now_s` reads the room's clock."""

    def __init__(
        self, feed: Feed, store: AsyncStore, file: RoomStateFile, now_s: Callable[[], float], *, storing: bool
    ) -> None:
        self.storing = storing
        self.break_s = math.inf
        self.paused = False
        self.class_state = ClassState()
        # Tells whether a course's lectures begin held back.
        self.holds: Callable[[str | None], bool] = lambda _: False
        # The caption that each console has open.
        self.editing: dict[object, int | None] = {}
        self.lecture = _new_lecture("", 1, time.time())
        self._feed, self._store, self._file, self._now_s = feed, store, file, now_s
        self._generation = store.generation
        self._recent: deque[str] = deque(maxlen=_RECENT_LECTURES)
        self._turn = asyncio.Lock()
        self._closed = False
        self._last_seq = 0
        self._origin_s = 0.0  # When the lecture began, on the room's clock.
        self._origin_unix = 0.0  # The same on the wall clock; 0 until the room's clock is known to run.
        self._last_s = 0.0  # When its last caption ended, on its own clock.
        self._heard_s = 0.0  # No speech was missed unmarked before this, on its own clock.
        self._paused_s = 0.0  # When it was last paused, on its own clock.
        self._partial_since_s = 0.0

    @property
    def origin_s(self) -> float:
        """When the lecture began, on the room's clock."""
        return self._origin_s

    async def restore(
        self, last: Recovery, start_clock: Callable[[float], None], *, over: bool = False
    ) -> None:
        """Go on from the last run. If a lecture was under way, `start_clock` is told the time since.

        If its class is `over`, the room is paused, and the lecture is not begun again.
        """
        self.paused, self._last_seq, self.class_state = last.paused or over, last.last_seq, last.class_state
        now, away_s = time.time(), last.away_s
        if not last.can_continue and away_s is not None and away_s > self.break_s:
            away_s = None
        if away_s is not None:
            start_clock(away_s)
        if last.lecture and last.can_continue:
            self.lecture, self._last_s = last.lecture.lecture, last.lecture.seconds
            self._origin_s, self._heard_s, self._paused_s = -last.heard_s, last.heard_s, last.heard_s
            self._origin_unix = 0.0 if away_s is None else now - away_s - last.heard_s
            self._file.put(self._state())
            # Unless the state now says that we are running, the next start could not tell what we showed.
            if not await self._file.flush(_START_PATIENCE_S):
                self._publish_lecture()
                for final in last.finals:
                    self._feed.remember(final)
                return
        self.lecture = _new_lecture("", last.last_seq + 1, now - (away_s or 0.0))
        self._origin_s = self._last_s = self._heard_s = 0.0
        self._origin_unix = 0.0 if away_s is None else now - away_s
        if last.lecture and away_s is not None:
            before = last.lecture.lecture
            if over or (before.ended and self.paused):
                self.lecture = replace(self.lecture, ended=True)
            else:
                self.lecture = replace(self.lecture, name=before.name, course=before.course)
            log.warning(
                "Room %s: captions may be missing from the disk, so a new lecture begins.", self._feed.room
            )
        await self._save_lecture()
        await self._file.flush(_START_PATIENCE_S)

    async def close(self, heard_s: float, patience_s: float) -> None:
        """Keep the words on readers' screens, and record a clean stop. `heard_s` is how far captions got."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._finish(heard_s), patience_s)
            await self._file.close(self._state(), patience_s)

    @_atomic
    async def add(self, events: Sequence[Partial | Final], now_s: float) -> None:
        for event in events:
            if self._feed.partial is None and event.text:
                self._partial_since_s = now_s
                await self._break_if_due(event.start if isinstance(event, Final) else now_s)
            if isinstance(event, Final):
                await self._append(event)
                continue
            if not self._origin_unix:  # A crash would lose these words, so the next start must mark a gap.
                self._read_wall_clock()
                self._file.put(self._state())
                await self._file.crash_safe()
            self._feed.publish(replace(event, seq=self._last_seq + 1))

    def set_language(self, language: str | None) -> None:
        self._feed.set_language(language)

    @_atomic
    async def salvage(self, now_s: float) -> None:
        """The words already on readers' screens will get no more, so they become a final."""
        await self._salvage(now_s)

    @_atomic
    async def gap(self, start_s: float, end_s: float, *, may_begin_lecture: bool) -> None:
        """Tell readers that speech may have been missed."""
        if may_begin_lecture:
            await self._break_if_due(start_s)
        elif self._break_is_due(end_s):
            return
        if end_s >= self._origin_s:
            text = f"[{max(1, round(end_s - max(start_s, self._origin_s)))} s not captioned]"
            start_s = min(end_s, max(start_s, self._origin_s + self._last_s))  # A note may lie within it.
            await self._append(Final(0, text, start_s, end_s, 1.0, (), kind="gap"))

    @_atomic
    async def note(self, text: str) -> None:
        partial, now_s = self._feed.partial, self._now_s()
        if partial is None and not self.lecture.ended:
            await self._break_if_due(now_s)
        # It is listed before the caption in progress, so it must not start after that does.
        start_s = self._origin_s + self._last_s if partial else now_s
        await self._append(Final(0, text, start_s, start_s, 1.0, (), kind="note"))
        if partial:
            self._feed.publish(replace(partial, seq=self._last_seq + 1))

    @_atomic
    async def correct(self, seq: int, text: str, revision: int | None = None) -> None:
        """If a `revision` is named, no person may have changed the caption since."""
        final = self._feed.final(seq)
        if final is None:
            raise UsageError(f"The current lecture has no caption {seq}.")
        if revision not in (None, final.revision) and final.by != "model":
            change = f"changed this caption, to “{final.text}”" if final.text else "withdrawn this caption"
            raise UsageError(f"Someone else has just {change}. Check it, and save again.")
        correction = Correction(seq, text, final.revision + 1)
        await self._save(FinalRow(self.lecture.id, correction.apply(final)))
        self._feed.publish(correction)

    @_atomic
    async def amend(self, lecture: str, finals: Sequence[Final]) -> None:
        """Take a person's next revision of each of these captions, or of none."""
        if lecture != self.lecture.id:
            self._store.put(*(FinalRow(lecture, final) for final in finals))
            return
        revised = []
        for final in finals:
            shown = self._feed.final(final.seq)
            if shown is None or shown.revision < final.revision:
                revised.append(final)
            elif shown.corrected_by_person:
                raise UsageError("Someone else has just changed this lecture. Check it, and try again.")
            elif final.by == "model":  # The person changed only its speaker.
                revised.append(replace(shown, revision=shown.revision + 1, speaker=final.speaker))
            else:
                revised.append(replace(final, revision=shown.revision + 1, speaker=shown.speaker))
        await self._revise(revised)

    @_atomic
    async def correct_by_model(
        self, lecture: str, seqs: Collection[int], reword: Callable[[set[int]], Sequence[Final]]
    ) -> None:
        """Take the text and words of the captions that `reword` returns, all in one step.

        It is told which of `seqs` it must leave alone, since a person has changed them or has them open.
        """
        if lecture != self.lecture.id:
            return
        shown = {
            seq: final
            for seq in {*seqs} - {*self.editing.values()}
            if (final := self._feed.final(seq)) and not final.corrected_by_person
        }
        revised = []
        for new in reword({*seqs} - shown.keys()):
            old = shown[new.seq]
            revised.append(Correction(old.seq, new.text, old.revision + 1, "model", new.words).apply(old))
        await self._revise(revised)

    @_atomic
    async def set_speaker(self, name: str, chosen: Callable[[Final], bool]) -> None:
        """Give this speaker to the current lecture's captions that are `chosen`. Their text stays."""
        revised = []
        for final in filter(chosen, (msgspec.json.decode(each, type=Final) for each in self._feed.replay(0))):
            by = None if final.corrected_by_person else "model"
            revised.append(replace(final, speaker=name or None, revision=final.revision + 1, by=by))
        await self._revise(revised)

    @_atomic
    async def hold(self, lecture: str, held: bool) -> None:
        found = self.lecture if lecture == self.lecture.id else (await self._past(lecture)).lecture
        if not (found.course and self.storing):
            raise UsageError(
                "Students cannot read this lecture afterwards, so there is nothing to hold back."
            )
        self._store.put(HoldRow(lecture, held))

    def set_class_state(self, state: ClassState) -> None:
        self.class_state = state
        self._file.put(self._state())

    def set_paused(self, paused: bool) -> None:
        now_s = self._time(self._now_s())
        if paused and not self.paused:
            self._paused_s = now_s
        elif self.paused and not paused:
            self._heard_s = max(self._heard_s, now_s)
            if self.storing and self._last_seq >= self.lecture.first_seq:
                self._store.put(PauseRow(self.lecture.id, self._paused_s, now_s))
        self.paused = paused
        self._file.put(self._state())
        self._store.put(self._room_row(self._last_seq))

    @_atomic
    async def begin_lecture(self, name: str, now_s: float, course: str | None = None) -> None:
        await self._begin(name, now_s, course)

    @_atomic
    async def end_lecture(self) -> None:
        self.lecture = replace(self.lecture, ended=True)
        await self._save_lecture()

    @_atomic
    async def rename(self, lecture: str, name: str) -> None:
        if lecture == self.lecture.id:
            self.lecture = replace(self.lecture, name=name)
            await self._save_lecture()
        else:
            row = await self._past(lecture)
            self._store.put(LectureRow(row.room, replace(row.lecture, name=name), row.seconds, row.updated))

    @_atomic
    async def delete(self, lecture: str) -> None:
        """The current lecture gives way to an empty one, ended if it had, or else of the same course."""
        if lecture != self.lecture.id:
            await self._past(lecture)
        self._store.delete(lecture)
        if lecture == self.lecture.id:
            course = None if self.lecture.ended else self.lecture.course
            await self._begin(
                self.lecture.name if course else "", self._now_s(), course, ended=self.lecture.ended
            )

    async def all_finals(self) -> list[bytes]:
        """Return the current lecture, corrected and encoded, also where it is longer than the feed keeps."""
        lecture, held = self.lecture, self._feed.replay(0)
        first = msgspec.json.decode(held[0], type=Final) if held else None
        if first is None or first.seq == lecture.first_seq:
            return held
        count, earlier = first.seq - lecture.first_seq, []
        with suppress(CaptiondError):
            stored = await self._store.read(lambda store: store.finals(lecture.id, limit=count))
            earlier = [event for event in stored if msgspec.json.decode(event, type=Final).seq < first.seq]
        if missing := count - len(earlier):
            text = f"[{missing:,} earlier captions are not available]"
            earlier.insert(0, encode(Final(lecture.first_seq - 1, text, 0.0, 0.0, 1.0, (), kind="gap")))
        return earlier + held

    async def since(self, after: int, limit: int) -> list[Lecture | Final]:
        """Return the next finals above `after`, at most `limit`, preceded by their lecture."""
        lecture, last_seq, recent = self._feed.lecture, self._feed.last_seq, list(self._recent)
        current = [msgspec.json.decode(final, type=Final) for final in self._feed.replay(after)[:limit]]
        if self.storing and after + 1 < (current[0].seq if current else last_seq + 1):
            with suppress(CaptiondError):
                earlier = await self._store.read(lambda store: store.since(recent, after, limit))
                # What is stored but not yet published will still be sent to the caller as an event.
                earlier = [
                    event for event in earlier if not isinstance(event, Final) or event.seq <= last_seq
                ]
                if len(earlier) > 1:
                    return earlier
        return [lecture, *current] if lecture and current else []

    async def _past(self, lecture: str) -> LectureRow:
        row = await self._store.read(lambda store: store.lecture(lecture))
        if row is None or row.room != self._feed.room:
            raise UsageError("This room has no such lecture.")
        return row

    @_atomic
    async def _finish(self, heard_s: float) -> None:
        await self._salvage(heard_s)
        if self._generation != self._store.generation:
            await self._save()
        self._heard_s = max(self._heard_s, self._time(heard_s))
        self._closed = True

    async def _salvage(self, now_s: float) -> None:
        if partial := self._feed.partial:
            final = Final(0, partial.text, self._partial_since_s, now_s, 0.0, ())
            await self._append(replace(final, speaker=partial.speaker, turn=partial.turn))

    def _break_is_due(self, now_s: float) -> bool:
        return now_s - self._origin_s - self._last_s > self.break_s

    async def _break_if_due(self, now_s: float) -> None:
        """With nobody at the console, a term would otherwise be a single lecture."""
        if self._break_is_due(now_s):
            unused = self._last_seq < self.lecture.first_seq
            name, course = (self.lecture.name, self.lecture.course) if unused else ("", None)
            await self._begin(name, max(0.0, now_s - _LEAD_IN_S), course)

    async def _begin(self, name: str, origin_s: float, course: str | None, *, ended: bool = False) -> None:
        self._origin_s, self._last_s, self._heard_s, self._paused_s = origin_s, 0.0, 0.0, 0.0
        self._read_wall_clock()
        # Audio that comes faster than speech must not date it before the lecture that it follows.
        previous = min(time.time(), datetime.fromisoformat(self.lecture.started).timestamp())
        lecture = _new_lecture(name, self._last_seq + 1, max(self._origin_unix, previous))
        self.lecture = replace(lecture, ended=ended, course=course)
        await self._save_lecture()

    async def _append(self, final: Final) -> None:
        words = tuple(replace(w, start=self._time(w.start), end=self._time(w.end)) for w in final.words)
        start, end = self._time(final.start), self._time(final.end)
        language = "en" if final.kind == "gap" else self._feed.language
        final = replace(final, seq=self._last_seq + 1, start=start, end=end, words=words, language=language)
        self._last_s = max(self._last_s, end)
        self._read_wall_clock()
        stored = await self._save(FinalRow(self.lecture.id, final), seq=final.seq)
        self._last_seq = final.seq
        self._file.put(self._state())
        if not stored:
            await self._file.crash_safe()
        self._feed.publish(final)

    async def _revise(self, finals: Sequence[Final]) -> None:
        if finals:
            await self._save(*(FinalRow(self.lecture.id, final) for final in finals))
        for final in finals:
            self._feed.publish(Correction.of(final))

    async def _save_lecture(self) -> None:
        await self._save()
        self._file.put(self._state())
        await self._file.crash_safe()
        self._publish_lecture()

    async def _save(self, *finals: FinalRow, seq: int = 0) -> bool:
        """Store the room, its lecture and these finals together. With storing off, only the room is."""
        rows: list[Row] = [self._room_row(max(seq, self._last_seq))]
        if self.storing:
            starts_held = self.holds(self.lecture.course)
            rows.append(LectureRow(self._feed.room, self.lecture, self._last_s, clock.latest(), starts_held))
            if self._generation != self._store.generation and self._feed.lecture == self.lecture:
                self._generation = self._store.generation  # What the damaged database held is still here.
                held = (msgspec.json.decode(event, type=Final) for event in self._feed.replay(0))
                rows += (FinalRow(self.lecture.id, final) for final in held)
            rows += finals
        return await self._store.save(*rows)

    def _publish_lecture(self) -> None:
        if self.lecture.id not in self._recent:
            self._recent.append(self.lecture.id)
        self._feed.publish(self.lecture)

    def _read_wall_clock(self) -> None:
        """This is done for every caption, since the two clocks drift apart and the wall's may be set."""
        self._origin_unix = time.time() - (self._now_s() - self._origin_s)

    def _time(self, room_s: float) -> float:
        return round(max(0.0, room_s - self._origin_s), 3)

    def _room_row(self, last_seq: int) -> RoomRow:
        lecture = self.lecture.id if self.storing else None
        return RoomRow(self._feed.room, last_seq, lecture, self.paused, is_copy=True)

    def _state(self) -> RoomState:
        heard_s = max(self._heard_s, self._last_s)
        state = RoomState(self.paused, self._last_seq, self.lecture.id, round(self._origin_unix, 3), heard_s)
        return replace(state, **asdict(self.class_state))


def _new_lecture(name: str, first_seq: int, unix_time: float) -> Lecture:
    started = datetime.fromtimestamp(unix_time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return Lecture(secrets.token_hex(6), name, started, first_seq)
