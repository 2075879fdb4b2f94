"""What a daemon and a relay both serve: links, rooms, captions and downloads."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, contextmanager
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection, Request
from starlette.responses import PlainTextResponse, Response
from starlette.websockets import WebSocket

from captiond.daemon.courses.registry import Courses
from captiond.daemon.feed.feed import Feed, Position
from captiond.daemon.settings.site import SiteSettings
from captiond.daemon.web import downloads, server
from captiond.daemon.web.access import ON_A_RELAY, AccessControl, check_live, credential_of
from captiond.daemon.web.address import EVERYWHERE, base_url, direct_url
from captiond.daemon.web.course_site import CourseSite
from captiond.daemon.web.languages import language_for, until_translated
from captiond.daemon.web.listen import Certificate, descriptors_for_connections, listen
from captiond.daemon.web.messages import as_json
from captiond.daemon.web.overview import room_row
from captiond.daemon.web.routes import build_app
from captiond.daemon.web.sockets import connection_of
from captiond.daemon.web.viewers import page_of_finals, position_of, take_feedback

if TYPE_CHECKING:
    from captiond.daemon.apis.speech_apis import SpeechApis
    from captiond.daemon.web.course_editing import EditableCourseSite

# Beyond the viewers: for page loads, operators and refusals.
SPARE_CONNECTIONS = 1000
_LEAST_SPARE_CONNECTIONS = 20
# The network may come up after we do, or give us another address.
_ADDRESS_LASTS_S = 10.0


class Site:
    """Serves `feeds`, a mapping that may change meanwhile. Making one opens the port.

    routes.py says who may reach each handler, so none checks that itself. `token`, `courses` and
    `in_class` are for `AccessControl`.
    """

    def __init__(
        self,
        feeds: Mapping[str, Feed],
        settings: SiteSettings,
        registry: CollectorRegistry,
        token: str | None = None,
        courses: Courses | None = None,
        in_class: Callable[[str, str], bool] | None = None,
    ) -> None:
        self.feeds = feeds
        self.access = AccessControl(settings, token, courses, in_class)
        self.course_site: CourseSite | None = None
        self.course_editing: EditableCourseSite | None = None
        self.apis: SpeechApis | None = None
        self._courses, self._relayed = courses, in_class is None
        self.viewers = 0
        self._registry = registry
        self._certificate = Certificate(settings.tls_cert, settings.tls_key) if settings.tls_cert else None
        self._listener = listen(settings.host, settings.port)
        self._host, self._port = self._listener.getsockname()[:2]
        self._descriptors = descriptors_for_connections()
        self._base_url, self._base_url_until = "", 0.0
        self._downloads = downloads.Downloads(self.all_finals)

    @property
    def settings(self) -> SiteSettings:
        return self.access.settings

    @property
    def base_url(self) -> str:
        if time.monotonic() > self._base_url_until:
            self._base_url = base_url(self.settings, self._host, self._port)
            self._base_url_until = time.monotonic() + _ADDRESS_LASTS_S
        return self._base_url

    @property
    def local_url(self) -> str:
        """The address for a browser on this computer."""
        return direct_url(self.settings, "127.0.0.1" if self._host in EVERYWHERE else self._host, self._port)

    def link(self, feed: Feed, page: str = "") -> str:
        """Return a link that admits to the room. It carries the code, so it is not for the log."""
        query = {"room": feed.room, "code": feed.code} if feed.code else {"room": feed.room}
        return f"{self.base_url}{page}?{urlencode(query)}"

    def reconfigure(self, settings: SiteSettings) -> None:
        """Take new settings, other than the address, and read the certificate again."""
        if self._certificate and settings.tls_cert:
            self._certificate.load(settings.tls_cert, settings.tls_key)
        self.access.settings, self._base_url_until = settings, 0.0

    def serving(self) -> AbstractAsyncContextManager[None]:
        tls = self._certificate.context if self._certificate else None
        limit = server.ConnectionLimit(
            lambda: min(self.settings.max_viewers + SPARE_CONNECTIONS, self._descriptors)
        )
        return server.serving(build_app(self), self._listener, tls, limit)

    @contextmanager
    def counting_viewer(self, socket: WebSocket) -> Iterator[None]:
        most = min(self.settings.max_viewers, self._descriptors - _LEAST_SPARE_CONNECTIONS)
        if not credential_of(socket).is_staff and self.viewers >= most:
            raise HTTPException(503, "This server has all the viewers it may take.")
        self.viewers += 1
        try:
            yield
        finally:
            self.viewers -= 1

    def course_title(self, course: str | None) -> str:
        return self._courses[course].title if self._courses and course and course in self._courses else ""

    # What a daemon and a relay do differently.

    def warnings(self) -> list[str]:
        """Return what needs attention, and is not about one room."""
        return []

    def unready(self) -> str | None:
        """Say why captions cannot flow, if they cannot."""
        return None

    async def find_feed(self, request: HTTPConnection) -> Feed:
        if (feed := self.feeds.get(request.path_params["room"])) is None:
            raise HTTPException(404, "There is no such room; /v1/rooms lists them.")
        return feed

    async def all_finals(self, feed: Feed) -> list[bytes]:
        """Return the current lecture's finals, encoded."""
        return feed.all_finals()

    async def translate_stored(self, lecture: str, language: str) -> int | None:
        """Set about what a stored lecture lacks, and return how many sentences that is, if it is known."""
        raise NotImplementedError

    async def opening(self, socket: WebSocket, position: Position) -> tuple[Feed, list[bytes]]:
        """Return the feed that a viewer will follow, and the messages that bring it up to date."""
        feed = await self.find_feed(socket)
        return feed, feed.opening(position, with_text=credential_of(socket).may_read(feed.lecture))

    async def console_page(self, request: Request) -> Response:
        raise HTTPException(404, ON_A_RELAY)

    async def console(self, socket: WebSocket) -> None:
        raise HTTPException(404, ON_A_RELAY)

    async def audio(self, socket: WebSocket) -> None:
        raise HTTPException(404, ON_A_RELAY)

    # The handlers that they share.

    async def health(self, _: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def readiness(self, _: Request) -> Response:
        if reason := self.unready():
            raise HTTPException(503, reason)
        return PlainTextResponse("ready\n")

    async def metrics(self, _: Request) -> Response:
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)

    async def list_rooms(self, _: Request) -> Response:
        return as_json({"rooms": [{"room": feed.room, "title": feed.title} for feed in self.feeds.values()]})

    async def overview(self, _: Request) -> Response:
        warnings = self.warnings()
        rooms = [room_row(feed, warnings, relayed=self._relayed) for feed in self.feeds.values()]
        return as_json({"relay": self._relayed, "warnings": warnings, "rooms": rooms})

    async def describe_room(self, request: Request) -> Response:
        feed = await self.find_feed(request)
        return as_json(
            {
                "room": feed.room,
                "title": feed.title,
                "state": feed.status.state,
                "link": self.link(feed),
                "code": feed.code,
                "lecture": feed.lecture,
            }
        )

    async def qr_code(self, request: Request) -> Response:
        return downloads.qr_code(self.link(await self.find_feed(request)))

    async def earlier_finals(self, request: Request) -> Response:
        feed = await self.find_feed(request)
        return page_of_finals(request, feed, language_for(request, feed))

    async def transcript(self, request: Request) -> Response:
        feed, credential = await self.find_feed(request), credential_of(request)
        check_live(credential, feed.lecture)
        style = downloads.style_of(request)
        if language := language_for(request, feed):
            await until_translated(partial(feed.translations.catch_up, language))
            check_live(credential, feed.lecture)
        title = self.course_title(feed.lecture.course if feed.lecture else None)
        response = await self._downloads.current(feed, style, title, language)
        check_live(credential, feed.lecture)  # Another may have begun before the text was taken.
        return response

    async def captions(self, socket: WebSocket) -> None:
        with self.counting_viewer(socket):
            position = position_of(socket)
            feed, opening = await self.opening(socket, position)
            language_for(socket, feed)  # It raises for one that is not on offer.
            async with feed.serving(connection_of(socket), credential_of(socket), position, opening):
                del opening  # As the broadcaster does.
                await take_feedback(socket, feed.feedback.tap)
