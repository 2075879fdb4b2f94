"""What a daemon's rooms share of a term: the timetable, the courses, and their stored lectures."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path

from captiond.daemon.courses.editor import Editor
from captiond.daemon.courses.entries import Entry, course_title, is_at
from captiond.daemon.courses.library import Library
from captiond.daemon.courses.registry import Courses, course_id
from captiond.daemon.courses.retention import DAY_S, expired
from captiond.daemon.courses.schedule import Class, RoomSchedule
from captiond.daemon.courses.timetable import Timetable
from captiond.daemon.rooms.glossary import Glossary
from captiond.daemon.rooms.transcript import Transcript
from captiond.daemon.settings.serve import CourseSettings, Settings
from captiond.daemon.storage.async_store import AsyncStore
from captiond.daemon.storage.data_folder import DataFolder
from captiond.daemon.storage.rows import Catalogue, CourseFacts, StoredLecture

log = logging.getLogger("captiond")

_DISK_PATIENCE_S = 2.0


class Term:
    """`now` is the clock by which classes begin and end."""

    def __init__(self, folder: DataFolder, store: AsyncStore, now: Callable[[], float] | None = None) -> None:
        self.now = now or time.time
        self.courses = Courses(folder)
        self.library = Library(store)
        self.editor = Editor(store, self._showing)
        self.timetable = Timetable(folder, self.now, self._plan)
        # By room, and only if there is a timetable.
        self.schedules: dict[str, RoomSchedule] = {}
        # Each room enters its own while it is open.
        self.transcripts: dict[str, Transcript] = {}
        self._folder, self._store = folder, store
        self._settings = Settings()
        self._configured: dict[str, CourseSettings] = {}
        self._current: set[str] = set()
        self._notices: list[str] = []

    @property
    def warnings(self) -> list[str]:
        return list(filter(None, [self.timetable.warning, self.courses.warning, *self._notices]))

    async def open(self, settings: Settings) -> None:
        """Raises `UsageError` for a broken timetable, unless an earlier one can stand in for it."""
        self._settings = settings
        await self.timetable.open(settings.timetable)
        self._plan()

    def configure(self, settings: Settings) -> None:
        self._settings = settings
        self.timetable.use(settings.timetable)
        self._plan()

    def next_class(self, course: str) -> tuple[str, Class] | None:
        """Return a course's next class, and its room."""
        found = [(room, schedule.following(self.now(), course)) for room, schedule in self.schedules.items()]
        return min(((room, one) for room, one in found if one), key=lambda pair: pair[1].start, default=None)

    def holds(self, course: str | None) -> bool:
        """Tell whether a course's new lectures are kept from students until they are released."""
        return course is not None and course in self.courses and self.courses[course].hold

    async def catalogue(self, room: str) -> Catalogue | None:
        if not (self.courses or self._settings.timetable):
            return None
        return Catalogue(self.courses.facts(), await self._store.read(lambda store: store.stamps(room)))

    async def copy_of(self, room: str, lecture: str) -> StoredLecture | None:
        """Return a lecture if it is in the room's catalogue. Others are for no relay."""
        return await self._store.read(
            lambda store: store.whole(lecture) if lecture in store.stamps(room) else None
        )

    def glossary_file(self, course: str) -> Path | None:
        """Return the file that the settings name for a course's glossary."""
        return self._configured[course].glossary if course in self._configured else None

    async def glossary(self, course: str, room: str | None = None) -> Glossary:
        """Open a course's glossary. A room that has it open too sees a change within a second."""
        course = self.courses.find(course).id
        fallback = self._folder.path / "course-glossaries" / f"{course}.txt"
        glossary = Glossary(room or f"of {course}", fallback)
        await glossary.use(self.glossary_file(course), strict=False)
        return glossary

    async def prune(self, now: float) -> None:
        """Delete the lectures whose time is up, and forget the courses that are over and have none left."""
        keep_days = self._settings.keep_days
        if not (keep_days or any(course.keep_days for course in self.courses.values())):
            return
        ages = await self._store.read(lambda store: store.ages())
        # Without its timetable, nobody can tell whether a course has had its final class.
        blind = self._settings.timetable is not None and self.timetable.entries is None
        old = {age.id for age in expired(ages, self.courses, keep_days, now) if not (blind and age.course)}
        if old:
            for transcript in list(self.transcripts.values()):
                if transcript.lecture.id in old:
                    await transcript.delete(transcript.lecture.id)
            self._store.delete(*old)
            await self._store.flush(_DISK_PATIENCE_S)
        if not blind:
            needed = self._current | {age.course for age in ages if age.id not in old}
            self.courses.forget(
                [
                    course.id
                    for course in self.courses.values()
                    if course.id not in needed and 0 < course.keep_days * DAY_S < now - course.last_class
                ]
            )
        if keep_days:
            await self._store.expire_copies(now - keep_days * DAY_S)

    def _showing(self, lecture: str) -> Transcript | None:
        return next((one for one in self.transcripts.values() if one.lecture.id == lecture), None)

    def _plan(self) -> None:
        settings, entries = self._settings, self.timetable.entries or []
        titles = {
            one: course_title(one, settings.course_pattern) for one in {entry.summary for entry in entries}
        }
        ids = {summary: course_id(title) if title else None for summary, title in titles.items()}
        self.schedules = {
            room: RoomSchedule(
                Class(entry.start, entry.end, entry.summary or "Class", ids[entry.summary], entry.utc_offset)
                for entry in self._entries_of(room, entries)
            )
            for room in (settings.rooms if settings.timetable else ())
        }
        ours = {
            one.course: titles[one.name]
            for each in self.schedules.values()
            for one in each.classes
            if one.course
        }
        # A course's final class may be in a room of another daemon.
        last_class = {ids[entry.summary]: entry.end for entry in sorted(entries, key=lambda entry: entry.end)}
        self._describe_courses(ours, last_class)
        notices = [notice for room in self.schedules if (notice := self._notice(room, entries))]
        for notice in notices:
            if notice not in self._notices:
                log.warning(notice)
        self._notices = notices

    def _entries_of(self, room: str, entries: list[Entry]) -> list[Entry]:
        own = self._settings.rooms[room]
        if len(self._settings.rooms) == 1 and not own.location:
            return entries
        names = [own.location] if isinstance(own.location, str) and own.location else own.location
        here = cache(lambda location: is_at(location, names or [room, own.title]))
        return [entry for entry in entries if here(entry.location)]

    def _describe_courses(self, timetabled: dict[str, str], last_class: dict[str | None, int]) -> None:
        settings = self._settings
        self._configured = {course_id(name): own for name, own in settings.courses.items()}
        titles = {course_id(name): name for name in settings.courses} | timetabled
        self._current = set(titles)
        titles = {course.id: course.title for course in self.courses.values()} | titles
        facts = []
        for id_, title in titles.items():
            own = self._configured.get(id_, CourseSettings())
            last = self.courses[id_].last_class if id_ in self.courses else 0.0
            if self.timetable.entries is not None:  # Classes that it no longer lists will not take place.
                last = last_class.get(id_, min(last, self.now()))
            keep_days = settings.keep_days if own.keep_days is None else own.keep_days
            facts.append(CourseFacts(id_, own.title or title, keep_days, last))
        self.courses.learn(facts)
        for id_ in titles:
            own = self._configured.get(id_, CourseSettings())
            self.courses.configure(id_, own.language, own.hold)

    def _notice(self, room: str, entries: list[Entry]) -> str:
        schedule = self.schedules[room]
        if self.timetable.entries is not None and not schedule.classes:
            places = Counter(entry.location[:60] for entry in entries).most_common(5)
            hint = f" Set its `location`; the commonest are {', '.join(repr(one) for one, _ in places)}."
            return f"The timetable has no class for room {room}.{hint if places else ''}"
        for taken, other in schedule.clashes:
            if taken.end > self.now():
                when = time.strftime("%Y-%m-%d %H:%M", time.localtime(taken.start))
                return (
                    f'Room {room} has both "{taken.name}" and "{other.name}" at {when}, '
                    "and will take the first. Check the timetable and the room's `location`."
                )
        return ""
