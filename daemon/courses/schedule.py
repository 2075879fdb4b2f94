"""When a room's classes begin and end. Times are passed in, so there is no clock here."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from captiond.daemon.storage.room_state import ClassState
from captiond.protocol import Lecture

# After its time is up, a class goes on until a pause this long, or at most for the overrun.
LONG_PAUSE_S = 15.0
OVERRUN_S = 600
# A lecture begun by hand outside the timetable ends by itself, or a microphone could be live all night.
BY_HAND_S = 2 * 3600
# A course's lecture that is begun by hand this shortly before its class is that class.
_EARLY_S = 900


@dataclass(frozen=True, slots=True)
class Class:
    """An event with no summary has no `course`."""

    start: int
    end: int
    name: str
    course: str | None
    utc_offset: int | None = None


@dataclass(frozen=True)
class Begin:
    """Begin a lecture. If it is not `fresh`, it takes over a class under way, and keeps any pause."""

    due: Class
    fresh: bool = True


@dataclass(frozen=True)
class Close:
    pass


# A `ClassState` means that nothing happens but that this state is recorded.
Step = Begin | Close | ClassState | None


class RoomSchedule:
    """Of classes that begin at the same time, the first is taken, and each other course's is in `clashes`."""

    def __init__(self, classes: Iterable[Class]) -> None:
        self._by_start: dict[int, Class] = {}
        self.clashes: list[tuple[Class, Class]] = []
        for one in classes:
            taken = self._by_start.setdefault(one.start, one)
            if taken.course != one.course:
                self.clashes.append((taken, one))
        self.classes = sorted(self._by_start.values(), key=lambda one: one.start)

    def due(self, now: float) -> Class | None:
        """A class is over once the next has begun, even if its own time is not up."""
        count = self._begun_by(now)
        return self.classes[count - 1] if count and now < self.classes[count - 1].end else None

    def following(self, now: float, course: str | None = None) -> Class | None:
        later = range(self._begun_by(now), len(self.classes))
        return next((self.classes[at] for at in later if course in (None, self.classes[at].course)), None)

    def ends(self, state: ClassState) -> int:
        """Return when the time is up for what has the room. A class that has been cancelled is over."""
        taken = self._by_start.get(state.slot)
        return max(state.until, taken.end if taken else 0)

    def step(self, now: float, state: ClassState, lecture: Lecture, *, paused: bool, quiet_s: float) -> Step:
        """Say what the room should do now. Nobody has spoken for `quiet_s`."""
        due = self.due(now)
        if due and due.start != state.slot:
            moved = state.open and state.slot not in self._by_start and lecture.course == due.course
            if moved and abs(due.start - state.slot) < due.end - due.start:
                return ClassState(due.start, state.until, open=True)
            return Begin(due)
        if due:
            # The class was renamed, or a restart lost its lecture.
            astray = lecture.course != due.course and not (lecture.ended or state.until)
            return Begin(due, fresh=False) if astray else None
        if not state.open:
            return None if paused and lecture.ended else Close()
        late_s = now - self.ends(state)
        return (
            Close() if late_s >= OVERRUN_S or (late_s >= 0 and (paused or quiet_s >= LONG_PAUSE_S)) else None
        )

    def begun_by_hand(self, now: float, state: ClassState, course: str | None) -> ClassState:
        if due := self.due(now):
            until = state.until if state.slot == due.start else 0
            return ClassState(due.start, until if course == due.course else max(until, due.end), open=True)
        following = self.following(now)
        if course and following and following.course == course and following.start - now <= _EARLY_S:
            return ClassState(following.start, open=True)
        return ClassState(until=round(now) + BY_HAND_S, open=True)

    def reason(self, now: float) -> str:
        """Tell readers when the next class begins. They may be of another course, so it is not named."""
        following = self.following(now)
        if following is None:
            return "There are no more classes in the timetable."
        offset = following.utc_offset
        zone = None if offset is None else timezone(timedelta(seconds=offset))
        start, today = (datetime.fromtimestamp(time, zone) for time in (following.start, now))
        day = "" if start.date() == today.date() else f"on {start:%A} {start.day} {start:%B} "
        return f"The next class begins {day}at {start:%H:%M}."

    def _begun_by(self, now: float) -> int:
        return bisect_right(self.classes, now, key=lambda one: one.start)
