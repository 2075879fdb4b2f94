"""A course's caption socket, which follows its class from room to room.

A viewer is served one lecture at a time, and the room's broadcaster drops it the moment that another
begins. So the polling here decides only how soon a class shows, and never what can be read.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from starlette.requests import HTTPConnection
from starlette.websockets import WebSocket

from captiond.daemon.courses.registry import Courses
from captiond.daemon.feed.feed import Feed, Position
from captiond.daemon.web.access import SECRET_CHANGED, AccessControl, credential_of
from captiond.daemon.web.languages import offered_by
from captiond.daemon.web.sockets import connection_of
from captiond.daemon.web.viewers import position_of, take_feedback
from captiond.protocol import Status

_POLL_S = 0.25
_STATUS_LASTS_S = 5.0
_LAST_WORDS_S = 5.0


class LiveClass(NamedTuple):
    feed: Feed
    lecture: str
    started: str
    online: bool


def choose_class(live: Sequence[LiveClass], request: HTTPConnection, lecture: str | None) -> LiveClass | None:
    """Groups of one course may meet at once. A viewer stays with its `lecture`, unless it names a room."""
    room = request.query_params.get("room")
    return max(
        live,
        key=lambda one: (one.feed.room == room, one.online, one.lecture == lecture, one.started),
        default=None,
    )


class _Channel:
    """A course that has viewers. `waiting` is the feed that they follow between classes."""

    def __init__(self) -> None:
        self.waiting = Feed("")
        self.waiting.feedback.enabled = False
        self.viewers = 0
        self.live: Sequence[LiveClass] = []
        self.changed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.status_until = 0.0


class CourseFollower:
    """`between_classes` gives the status of a course that is not meeting."""

    def __init__(
        self,
        feeds: Mapping[str, Feed],
        courses: Courses,
        access: AccessControl,
        between_classes: Callable[[str], Status],
    ) -> None:
        self._feeds, self._courses, self._access = feeds, courses, access
        self._between_classes = between_classes
        self._channels: dict[str, _Channel] = {}
        self._timer: asyncio.TimerHandle | None = None
        courses.watchers.append(self._dismiss_revoked)

    def live_classes(self) -> defaultdict[str, list[LiveClass]]:
        found = defaultdict(list)
        for feed in self._feeds.values():
            if (lecture := feed.lecture) and lecture.course and not lecture.ended:
                online = feed.status.state != "offline"
                found[lecture.course].append(LiveClass(feed, lecture.id, lecture.started, online))
        return found

    async def follow(self, socket: WebSocket) -> None:
        course, position = socket.path_params["course"], position_of(socket)
        reading, cursors = position.lecture, position.cursor is not None
        connection, credential = connection_of(socket), credential_of(socket)
        with self._channel(course) as channel:
            feed = channel.waiting
            listening = asyncio.create_task(take_feedback(socket, lambda: feed.feedback.tap()))
            try:
                while not listening.done():
                    self._access.confirm(socket)
                    self._update(course, self.live_classes()[course])
                    shown = choose_class(channel.live, socket, reading)
                    feed, reading = (shown.feed, shown.lecture) if shown else (channel.waiting, reading)
                    async with feed.serving(
                        connection, credential, position, feed.opening(position), one_lecture=True
                    ):
                        while not listening.done() and _same(
                            shown, choose_class(channel.live, socket, reading)
                        ):
                            await asyncio.wait([listening, channel.changed], return_when="FIRST_COMPLETED")
                        # Recognition that is behind finishes its sentence after the class has ended.
                        if shown and feed.partial and _lecture_id(feed) == shown.lecture and not channel.live:
                            await asyncio.wait([listening], timeout=_LAST_WORDS_S)
                    # A relay that has just started may yet learn of the lecture that the viewer was reading.
                    if shown or position.lecture is None:
                        position = Position(0, None, "" if cursors else None, position.language)
            finally:
                listening.cancel()
                await asyncio.gather(listening, return_exceptions=True)

    @contextmanager
    def _channel(self, course: str) -> Iterator[_Channel]:
        channel = self._channels[course] = self._channels.get(course) or _Channel()
        channel.viewers += 1
        self._timer = self._timer or asyncio.get_running_loop().call_later(_POLL_S, self._poll)
        try:
            yield channel
        finally:
            channel.viewers -= 1
            if not channel.viewers:
                del self._channels[course]

    def _poll(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(_POLL_S, self._poll) if self._channels else None
        live = self.live_classes()
        for course in self._channels:
            self._update(course, live[course])

    def _update(self, course: str, live: Sequence[LiveClass]) -> None:
        channel = self._channels[course]
        if live != channel.live:
            channel.live, channel.status_until = live, 0.0
            channel.changed.set_result(None)
            channel.changed = asyncio.get_running_loop().create_future()
        if not live and course in self._courses and time.monotonic() >= channel.status_until:
            channel.status_until = time.monotonic() + _STATUS_LASTS_S
            channel.waiting.set_translations(offered_by(self._feeds.values()))
            channel.waiting.set_title(self._courses[course].title)
            if (status := self._between_classes(course)) != channel.waiting.status:
                channel.waiting.publish(status)

    def _dismiss_revoked(self) -> None:
        for feed in (*self._feeds.values(), *(channel.waiting for channel in self._channels.values())):
            feed.audience.dismiss(4401, SECRET_CHANGED, holding=self._access.is_revoked)


def _lecture_id(feed: Feed) -> str | None:
    return feed.lecture.id if feed.lecture else None


def _same(one: LiveClass | None, other: LiveClass | None) -> bool:
    return (one and (one.feed, one.lecture)) == (other and (other.feed, other.lecture))
