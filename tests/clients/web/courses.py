"""A daemon that follows a timetable, with lectures already stored, and the pages of its courses."""

import time
from contextlib import closing

from msgspec.structs import replace
from playwright.async_api import expect

from captiond.daemon.storage.rows import FinalRow
from captiond.daemon.storage.store import FILE_NAME, Store
from tests.clients.web.classroom import Lesson
from tests.support.courses import courses_of
from tests.support.daemon import Daemon
from tests.support.term import lecture_rows
from tests.support.timetable import calendar, event

DAY_S = 86_400
COURSES = ("Optics", "Ethics")


def stored(identity, texts, doubtful=(), **facts):
    """Return a past lecture's rows. The recogniser was unsure of the `doubtful` words."""
    lecture, *rows = lecture_rows(identity, texts, **facts)

    def with_doubts(final):
        words = (replace(word, confidence=0.2) if word.text in doubtful else word for word in final.words)
        return replace(final, words=tuple(words))

    return [lecture, *(FinalRow(identity, with_doubts(row.final)) for row in rows)]


class TermDaemon(Daemon):
    """Each of the `COURSES` has a class in a few days, besides those given to `plan`."""

    def __init__(self, folder, *flags, lectures=(), **options):
        self.timetable = folder / "timetable.ics"
        super().__init__(folder, "--require-code", "--timetable", self.timetable, *flags, **options)
        self.data_dir.mkdir(parents=True)
        self.plan()
        with closing(Store(self.data_dir / FILE_NAME)) as store:
            for rows in lectures:
                store.save(rows)

    def plan(self, *classes):
        """Each class is a title, a start and an end."""
        later = [(title, time.time() + days * DAY_S) for days, title in enumerate(COURSES, 2)]
        events = [
            event(*one) for one in (*classes, *((title, start, start + 3000) for title, start in later))
        ]
        draft = self.timetable.with_suffix(".new")
        draft.write_text(calendar(*events))
        draft.replace(self.timetable)


class CourseLesson(Lesson):
    async def course(self, course="optics"):
        return (await courses_of(self.daemon)).get(course)

    async def student(self, course="optics", **options):
        page = await self.open((await self.course(course)).link, **options)
        await expect(page.locator("body[data-state]")).to_be_attached()
        return page

    async def lecturer(self, course="optics", **options):
        token = (await self.course(course)).token
        page = await self.open(f"{self.daemon.url}course?course={course}#token={token}", **options)
        await expect(page.locator("#code")).not_to_be_empty()
        return page

    async def editor(self, lecture, **options):
        token = (await self.course()).token
        url = f"{self.daemon.url}lecture?course=optics&lecture={lecture}#token={token}"
        page = await self.open(url, **options)
        await expect(page.locator("#desk")).to_be_visible()
        return page


def listed(page):
    """The names in a course's list of lectures."""
    return page.get_by_role("list", name="Lectures").locator("strong")
