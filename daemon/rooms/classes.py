"""A room following its timetable, and its course's language and glossary."""

import asyncio
import logging
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from captiond.daemon.courses.schedule import Begin, Close, RoomSchedule, Step
from captiond.daemon.feed.feed import Feed
from captiond.daemon.rooms.glossary import Glossary
from captiond.daemon.rooms.recovery import Recovery
from captiond.daemon.rooms.term import Term
from captiond.daemon.rooms.transcript import Transcript
from captiond.daemon.storage.room_state import ClassState
from captiond.decoder.scoring.terms import Term as GlossaryTerm
from captiond.errors import UsageError
from captiond.protocol import Event, Final, Lecture, Partial

log = logging.getLogger("captiond")

BEGINNING = "A class is beginning."


class ClassSummary(Struct, frozen=True):
    """What the room is doing and will do next, for its staff. Times are Unix times."""

    scheduled: bool
    course: str | None
    title: str | None
    ends: float | None
    next_title: str | None
    next_starts: float | None


class Controls(Protocol):
    """What the timetable can do to a room."""

    name: str
    feed: Feed
    transcript: Transcript

    async def begin_lecture(self, name: str, course: str | None, *, listen: bool = True) -> None: ...

    async def end_lecture(self) -> None: ...

    async def end_meetings(self) -> None: ...


class Glossaries:
    """The terms in force: the room's own and, during its lecture, a course's."""

    def __init__(self, own: Glossary) -> None:
        self.terms: Sequence[GlossaryTerm] = ()
        self.changed: Callable[[], None] = lambda: None
        self.own = self.shown = own
        self._watching: asyncio.Task[None] | None = None
        own.changed = self._merge

    def set_course(self, glossary: Glossary | None) -> None:
        if self._watching:
            self._watching.cancel()
        self._watching = asyncio.create_task(glossary.watch()) if glossary else None
        self.shown = glossary or self.own
        self.shown.changed = self._merge
        self._merge()

    def applied(self, unspellable: Sequence[str]) -> None:
        self.shown.applied(unspellable)

    def refused(self, reason: str) -> None:
        self.shown.refused(reason)

    def _merge(self) -> None:
        first = {term.text.casefold() for term in self.shown.terms}
        terms = (*self.shown.terms, *(term for term in self.own.terms if term.text.casefold() not in first))
        if terms != self.terms:
            self.terms = terms
            self.changed()


class ClassControl:
    """The room calls its asynchronous methods one at a time. With no timetable, it follows the course."""

    def __init__(self, room: Controls, term: Term, glossaries: Glossaries) -> None:
        self._room, self._term, self._glossaries = room, term, glossaries
        self._spoke_at = -math.inf
        self._glossary_of: tuple[str, Path | None] | None = None
        room.feed.listeners.append(self._note_speech)

    @property
    def course(self) -> str | None:
        """The course whose lecture is under way."""
        lecture = self._room.transcript.lecture
        return None if lecture.ended else lecture.course

    @property
    def language(self) -> str | None:
        course = self._term.courses.get(self.course or "")
        return course.language if course else None

    @property
    def reason(self) -> str | None:
        """Why the room is paused, if that is because it is between classes."""
        if self._schedule is None or not self._room.transcript.lecture.ended:
            return None
        return BEGINNING if isinstance(self._step(), Begin) else self._schedule.reason(self._term.now())

    def open_to(self, course: str) -> bool:
        """Tell whether this course's lecturer may have the room now. Ending early does not give it up."""
        if not self._room.transcript.lecture.ended:
            return self.course == course
        due = self._schedule.due(self._term.now()) if self._schedule else None
        return due is not None and due.course == course

    def summary(self) -> ClassSummary:
        schedule, state = self._schedule, self._room.transcript.class_state
        following = schedule.following(max(self._term.now(), state.slot)) if schedule else None
        ends = None
        if schedule and state.open and not self._room.transcript.lecture.ended:
            ends = min(schedule.ends(state), following.start if following else math.inf)
        course = self._term.courses.get(self.course or "")
        return ClassSummary(
            schedule is not None,
            self.course,
            course.title if course else None,
            ends,
            following.name if following else None,
            following.start if following else None,
        )

    def is_over(self, last: Recovery) -> bool:
        """Tell whether what the room was doing before a restart has had its time."""
        if self._schedule is None:
            return False
        lecture = last.lecture.lecture if last.lecture else Lecture("", "", "", 0)
        now, quiet_s = self._term.now(), math.inf if last.away_s is None else last.away_s
        self._spoke_at = now - quiet_s
        step = self._schedule.step(now, last.class_state, lecture, paused=last.paused, quiet_s=quiet_s)
        return isinstance(step, Close) or (isinstance(step, Begin) and step.fresh)

    async def keep_time(self, *, may_listen: bool = True) -> None:
        """Begin or end a class if that is due."""
        room, step = self._room, self._step()
        # The state is recorded last: if we crash before that, the next start takes the step again.
        match step:
            case Begin(due, fresh):
                log.info("Room %s: a class begins, of the course %s.", room.name, due.course)
                if room.transcript.class_state.open and (fresh or room.transcript.lecture.course):
                    await room.end_meetings()
                await room.begin_lecture(due.name, due.course, listen=fresh and may_listen)
                self._spoke_at = -math.inf
                room.transcript.set_class_state(ClassState(due.start, open=True))
            case Close():
                await self._close()
            case ClassState():
                room.transcript.set_class_state(step)
        await self.follow_course()

    async def follow_course(self) -> None:
        course = self.course if self.course in self._term.courses else None
        wanted = (course, self._term.glossary_file(course)) if course else None
        if wanted != self._glossary_of:
            self._glossaries.set_course(
                await self._term.glossary(course, self._room.name) if course else None
            )
            self._glossary_of = wanted

    async def begin_by_hand(self, name: str, course: str | None) -> None:
        """In a class's time, the lecture is that class's unless another course is named."""
        room, schedule, now = self._room, self._schedule, self._term.now()
        course = self._term.courses.find(course).id if course else None
        if schedule and (due := schedule.due(now)) and course in (None, due.course):
            name, course = name or due.name, due.course
        elif course:
            name = name or self._term.courses[course].title
        if self.course not in (None, course):
            await room.end_meetings()
        await room.begin_lecture(name, course)
        if schedule:
            room.transcript.set_class_state(schedule.begun_by_hand(now, room.transcript.class_state, course))

    async def end_by_hand(self) -> None:
        """A class that is ended early keeps its time, so that the timetable does not begin it again."""
        room, schedule, course = self._room, self._schedule, self.course
        await room.end_lecture()
        if schedule or course:
            await room.end_meetings()
        if schedule:
            due = schedule.due(self._term.now())
            room.transcript.set_class_state(ClassState(due.start, open=True) if due else ClassState())

    def extend(self, minutes: float) -> ClassSummary:
        schedule, transcript = self._schedule, self._room.transcript
        if schedule is None:
            raise UsageError("This room has no timetable, so its lecture goes on until you end it.")
        if transcript.lecture.ended:
            raise UsageError("No class is under way. Start a lecture instead.")
        state = transcript.class_state
        until = max(schedule.ends(state), self._term.now()) + 60 * minutes
        transcript.set_class_state(replace(state, until=round(until)))
        return self.summary()

    @property
    def _schedule(self) -> RoomSchedule | None:
        return self._term.schedules.get(self._room.name)

    def _step(self) -> Step:
        if self._schedule is None:
            return None
        transcript, now = self._room.transcript, self._term.now()
        state, quiet_s = transcript.class_state, now - self._spoke_at
        return self._schedule.step(now, state, transcript.lecture, paused=transcript.paused, quiet_s=quiet_s)

    async def _close(self) -> None:
        room = self._room
        await room.end_lecture()
        if room.transcript.class_state.open:
            log.info("Room %s: the class is over.", room.name)
            await room.end_meetings()
        room.transcript.set_class_state(ClassState())

    def _note_speech(self, event: Event) -> None:
        if (isinstance(event, Partial) and event.text) or (
            isinstance(event, Final) and event.kind == "speech"
        ):
            self._spoke_at = self._term.now()
