"""Reading a course, on a daemon or a relay: its live class, its lectures, exports, and its secrets."""

from __future__ import annotations

import asyncio
from functools import partial
from typing import TYPE_CHECKING, Any

from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.websockets import WebSocket

from captiond.daemon.courses.export import check_course_format
from captiond.daemon.courses.library import Library, NoSuchLecture
from captiond.daemon.courses.registry import Course, Courses, course_link
from captiond.daemon.storage.rows import Summary
from captiond.daemon.web import downloads
from captiond.daemon.web.access import check_stored, credential_of
from captiond.daemon.web.course_socket import CourseFollower, choose_class
from captiond.daemon.web.languages import language_among, offered_by, until_translated
from captiond.daemon.web.messages import as_json
from captiond.daemon.web.viewers import page_of_finals
from captiond.protocol import Status

if TYPE_CHECKING:
    from captiond.daemon.web.site import Site

NO_CLASS = Status("paused", "This course has no class now. Captions will appear here when it does.")


class CourseSite:
    """As it stands this is a relay's, which has neither a timetable nor a way to change a lecture."""

    def __init__(self, site: Site, courses: Courses, library: Library) -> None:
        self._site, self._courses, self._library = site, courses, library
        self._follower = CourseFollower(site.feeds, courses, site.access, self._between_classes)
        # One of each at a time, so that a class that downloads together does not slow live captions.
        self._exporting_lecture, self._exporting_course = asyncio.Lock(), asyncio.Lock()

    async def list_courses(self, _: Request) -> Response:
        return as_json(
            [
                {
                    "course": one.id,
                    "title": one.title,
                    "code": one.code,
                    "token": one.token,
                    "link": self._link(one),
                }
                for one in self._courses.values()
            ]
        )

    async def describe(self, request: Request) -> Response:
        return as_json(self._description(request))

    async def qr_code(self, request: Request) -> Response:
        return downloads.qr_code(self._link(self._course(request)))

    async def captions(self, socket: WebSocket) -> None:
        with self._site.counting_viewer(socket):
            if any(feed.lecture for feed in self._site.feeds.values()):  # A relay may know of no room yet.
                self._language(socket)
            await self._follower.follow(socket)

    async def earlier_finals(self, request: Request) -> Response:
        live = self._follower.live_classes()[self._course(request).id]
        shown = choose_class(live, request, request.query_params.get("lecture"))
        return page_of_finals(request, shown.feed if shown else None, self._language(request))

    async def lectures(self, request: Request) -> Response:
        staff = credential_of(request).is_staff
        return as_json(await self._library.lectures(self._course(request).id, with_held=staff))

    async def search(self, request: Request) -> Response:
        query, staff = request.query_params.get("q", ""), credential_of(request).is_staff
        return as_json(await self._library.search(self._course(request).id, query, with_held=staff))

    async def lecture(self, request: Request) -> Response:
        lecture, language = (await self._summary(request)).id, self._language(request)
        translating = bool(language and await self._site.translate_stored(lecture, language) != 0)
        stored = await self._library.read(lecture)
        translation = {"translations": stored.translations_into(language) or [], "translating": translating}
        return as_json(
            {
                "lecture": stored.lecture,
                "room": stored.room,
                "seconds": stored.seconds,
                "held": stored.held,
                "shift": stored.timing.shift,
                "pauses": stored.pauses,
                "undo": self._undo_depth(stored.lecture.id),
                "finals": stored.finals,
            }
            | (translation if request.query_params.get("language") else {})
        )

    async def lecture_transcript(self, request: Request) -> Response:
        course, (format, paragraphs) = self._course(request), downloads.style_of(request)
        if language := self._language(request):
            await self._translate([await self._summary(request)], language)
        async with self._exporting_lecture:
            lecture = await self._summary(request)
            content = await self._library.export(
                lecture.id, format, course.title, paragraphs=paragraphs, language=language
            )
        name = "" if lecture.name == course.title else lecture.name
        return downloads.attachment(content, format, course.title, lecture.started[:10], name, language or "")

    async def course_transcript(self, request: Request) -> Response:
        course, format = self._course(request), downloads.style_of(request).format
        staff = credential_of(request).is_staff
        if language := self._language(request):
            check_course_format(format)
            await self._translate(await self._library.lectures(course.id, with_held=staff), language)
        async with self._exporting_course:
            content = await self._library.export_course(
                course.id, course.title, format, with_held=staff, language=language
            )
        return downloads.attachment(content, format, course.title, language or "")

    async def renew_code(self, request: Request) -> Response:
        course = await self._courses.renew(self._course(request).id, "code")
        return as_json({"code": course.code, "link": self._link(course)})

    async def renew_token(self, request: Request) -> Response:
        return as_json({"token": (await self._courses.renew(self._course(request).id, "token")).token})

    def _course(self, request: Request) -> Course:
        return self._courses.find(request.path_params["course"])

    def _language(self, request: HTTPConnection) -> str | None:
        return language_among(request, self._site.feeds.values())

    async def _translate(self, lectures: list[Summary], language: str) -> None:
        await until_translated(*(partial(self._site.translate_stored, one.id, language) for one in lectures))

    def _link(self, course: Course) -> str:
        return course_link(self._site.base_url, course)

    async def _summary(self, request: Request) -> Summary:
        """Every handler finds its lecture here, which is what keeps it to its own course."""
        lecture = await self._library.summary(request.path_params["lecture"])
        credential = credential_of(request)
        check_stored(credential, lecture.course, held=lecture.held)
        if lecture.course != request.path_params["course"]:
            raise NoSuchLecture
        return lecture

    def _description(self, request: Request) -> dict[str, Any]:
        course = self._course(request)
        live = self._follower.live_classes()[course.id]
        shown = choose_class(live, request, request.query_params.get("lecture"))
        return {
            "course": course.id,
            "title": course.title,
            "language": course.language,
            "translations": offered_by(self._site.feeds.values()),
            "role": credential_of(request).role.name.lower(),
            "editable": False,
            "link": self._link(course),
            "code": course.code,
            "live": shown
            and {"room": shown.feed.room, "title": shown.feed.title, "lecture": shown.feed.lecture},
            "live_rooms": [{"room": one.feed.room, "title": one.feed.title} for one in live],
            "next": None,
            "hold": course.hold,
            "consoles": [],
        }

    def _between_classes(self, course: str) -> Status:
        # Cut off from the rooms, a relay cannot know that there is no class.
        return Status("offline", reason) if (reason := self._site.unready()) else NO_CLASS

    def _undo_depth(self, lecture: str) -> int:
        return 0
