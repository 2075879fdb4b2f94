"""Routing of HTTP requests and WebSockets, on one port."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from http import HTTPStatus
from typing import Any, cast
from urllib.parse import urlencode, urlsplit

import msgspec
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request as LibraryRequest
from websockets.http11 import Response
from websockets.typing import Subprotocol

from captiond.daemon.feed.feed import Feed
from captiond.daemon.settings.site import SiteSettings
from captiond.daemon.web import downloads
from captiond.daemon.web.access import AccessControl, Credential, plain_code, same_secret
from captiond.daemon.web.address import EVERYWHERE, base_url, direct_url
from captiond.daemon.web.http import JSON, Refusal, Request, content_policy, respond
from captiond.daemon.web.listen import BACKLOG, Certificate, descriptors_for_connections, listen
from captiond.daemon.web.pages import PAGES, static_file

MAX_VIEWER_MESSAGE_BYTES = 4096
# Beyond the viewers: for page loads, operators and refusals.
SPARE_CONNECTIONS = 1000
_FAREWELL_S = 0.4
# The network may come up after we do, or give us another address.
_ADDRESS_LASTS_S = 10.0


class _OwnFaults(logging.Filter):
    """Let through only faults in our handlers: what a stranger's bad handshake causes is not news."""

    def filter(self, record: logging.LogRecord) -> bool:
        return record.msg in ("connection handler failed", "process_request failed")


_log = logging.getLogger("captiond.websockets")
_log.setLevel(logging.ERROR)
_log.addFilter(_OwnFaults())


class _Connection(ServerConnection):
    """Turned away before it is read if there are too many, since each holds a descriptor."""

    def __init__(self, *args: Any, most: Callable[[], int], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._most = most

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        if len(self.server.handler_tasks) > self._most():
            refusal = Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "This server has too many connections.")
            self.transport.write(refusal.response().serialize())
            self.transport.close()


class Site:
    """Serves `feeds`, a mapping that may change meanwhile. A subclass may add routes.

    Making one opens the port. Without a `token`, nobody is an operator.
    """

    def __init__(self, feeds: Mapping[str, Feed], settings: SiteSettings, token: str | None = None) -> None:
        self.feeds = feeds
        self.gate = AccessControl(settings, token)
        self._certificate = Certificate(settings.tls_cert, settings.tls_key) if settings.tls_cert else None
        self._listener = listen(settings.host, settings.port)
        self._host, self._port = self._listener.getsockname()[:2]
        self._base_url, self._base_url_until = "", 0.0
        self._downloads = downloads.Downloads()
        self._viewers = 0

    @property
    def base_url(self) -> str:
        if time.monotonic() > self._base_url_until:
            self._base_url = base_url(self.gate.settings, self._host, self._port)
            self._base_url_until = time.monotonic() + _ADDRESS_LASTS_S
        return self._base_url

    @property
    def local_url(self) -> str:
        """The address for a browser on this computer."""
        host = "127.0.0.1" if self._host in EVERYWHERE else self._host
        return direct_url(self.gate.settings, host, self._port)

    def link(self, feed: Feed, page: str = "") -> str:
        """Return a link that admits to the room. It carries the code, so it is not for the log."""
        query = {"room": feed.room, "code": feed.code} if feed.code else {"room": feed.room}
        return f"{self.base_url}{page}?{urlencode(query)}"

    def reconfigure(self, settings: SiteSettings) -> None:
        """Take new settings, other than the address, and read the certificate again."""
        if self._certificate and settings.tls_cert:
            self._certificate.load(settings.tls_cert, settings.tls_key)
        self.gate.settings, self._base_url_until = settings, 0.0

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        server = await serve(
            self._on_socket,
            sock=self._listener,
            backlog=BACKLOG,
            ssl=self._certificate.context if self._certificate else None,
            create_connection=cast(type[ServerConnection], partial(_Connection, most=self._most_connections)),
            process_request=self._on_request,
            select_subprotocol=_subprotocol,
            compression=None,  # It would triple the cost of a viewer, in time and in memory.
            server_header=None,
            open_timeout=30,  # This also bounds a download.
            max_size=MAX_VIEWER_MESSAGE_BYTES,
            logger=_log,
        )
        try:
            yield
        finally:
            server.close(reason="The server is stopping.")
            with suppress(TimeoutError):
                await asyncio.wait_for(server.wait_closed(), _FAREWELL_S)
            for stalled in list(server.all_connections):
                stalled.transport.abort()

    def unready(self) -> str | None:
        """Say why captions cannot flow, if they cannot."""
        return None

    def opens(self, feed: Feed, code: str) -> bool:
        """Tell whether `code`, already through `plain_code`, is the room's."""
        return same_secret(code, plain_code(feed.code or ""))

    async def get(self, call: Request) -> Response:
        match call.path:
            case path if path in PAGES:
                return static_file(PAGES[path])
            case ("static", *names):
                return static_file("/".join(names))
            case ("healthz",):
                return respond("ok\n")
            case ("readyz",):
                if reason := self.unready():
                    raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, reason)
                return respond("ready\n")
            case ("v1", "rooms"):
                rooms = [{"room": feed.room, "title": feed.title} for feed in self.feeds.values()]
                return respond(msgspec.json.encode({"rooms": rooms}), JSON)
            case ("v1", "rooms", room, *rest) if len(rest) <= 1:
                feed = self.feed(room)
                await self._admit(call, feed)
                return await self._get_of_room(feed, *rest)
        raise Refusal(HTTPStatus.NOT_FOUND, "There is no such page.")

    async def converse(self, call: Request, connection: ServerConnection) -> None:
        match call.path:
            case ("v1", "rooms", room, "captions"):
                await self._show_captions(call, connection, self.feed(room))
            case _:
                raise Refusal(HTTPStatus.NOT_FOUND, "Captions are at /v1/rooms/ROOM/captions.")

    async def attend(
        self,
        connection: ServerConnection,
        admitted: Credential,
        feed: Feed,
        after: int | None,
        lecture: str | None,
    ) -> None:
        """Serve an admitted viewer until it leaves."""
        await feed.audience.serve(connection, admitted, feed.opening(after, lecture))

    def feed(self, room: str) -> Feed:
        if room not in self.feeds:
            raise Refusal(HTTPStatus.NOT_FOUND, "There is no such room; /v1/rooms lists them.")
        return self.feeds[room]

    def _most_connections(self) -> int:
        return min(self.gate.settings.max_viewers + SPARE_CONNECTIONS, descriptors_for_connections())

    async def _admit(self, call: Request, feed: Feed) -> Credential:
        return await self.gate.admit_viewer(call, partial(self.opens, feed))

    async def _get_of_room(self, feed: Feed, name: str = "") -> Response:
        if name == "qr.svg":
            return downloads.qr_code(self.link(feed))
        if name:
            return await self._downloads.current(feed, downloads.transcript_format(name))
        about = {"room": feed.room, "title": feed.title, "state": feed.status.state}
        return respond(msgspec.json.encode(about | {"link": self.link(feed), "code": feed.code}), JSON)

    async def _show_captions(self, call: Request, connection: ServerConnection, feed: Feed) -> None:
        admitted = await self._admit(call, feed)
        if admitted is not Credential.TOKEN and self._viewers >= self.gate.settings.max_viewers:
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "This server has all the viewers it may take.")
        self._viewers += 1
        try:
            after, lecture = call.number("after"), call.query.get("lecture")
            await self.attend(connection, admitted, feed, after, lecture)
        finally:
            self._viewers -= 1

    async def _on_request(self, connection: ServerConnection, request: LibraryRequest) -> Response | None:
        call = self._call(connection)
        try:
            if call.path != ("healthz",):  # A load balancer's probe may name any host, and learns nothing.
                self.gate.check_site(call)
            if call.header("Upgrade").lower() == "websocket":
                return None
            if request.method not in ("GET", "HEAD"):
                raise Refusal(HTTPStatus.METHOD_NOT_ALLOWED, "Only GET and HEAD are served.")
            response = self._redirect(request) or await self.get(call)
        except Refusal as refusal:
            response = refusal.response()
        response.headers["Content-Security-Policy"] = content_policy(call, self.gate.settings.public_url)
        if request.method == "HEAD":
            response.body = b""
        return response

    async def _on_socket(self, connection: ServerConnection) -> None:
        try:
            await self.converse(self._call(connection), connection)
        except Refusal as refusal:
            await asyncio.gather(connection.close(refusal.close_code, str(refusal)), _discard(connection))
        except ConnectionClosed:
            pass

    @property
    def _prefix(self) -> str:
        return urlsplit(self.gate.settings.public_url or "").path.rstrip("/")

    def _redirect(self, request: LibraryRequest) -> Response | None:
        """Without its last slash, the prefix would not be the base of the pages' relative URLs."""
        path, mark, query = request.path.partition("?")
        if not self._prefix or path != self._prefix or not query.isprintable():
            return None
        response = respond("", status=HTTPStatus.TEMPORARY_REDIRECT)
        response.headers["Location"] = f"{path}/{mark}{query}"
        return response

    def _call(self, connection: ServerConnection) -> Request:
        assert connection.request is not None
        return Request.of(connection.request, (connection.remote_address or ("",))[0], self._prefix)


async def _discard(connection: ServerConnection) -> None:
    """The peer's answer to our close may be queued behind all that it has sent."""
    with suppress(ConnectionClosed):
        while True:
            await connection.recv(decode=False)


def _subprotocol(_: ServerConnection, offered: Sequence[Subprotocol]) -> Subprotocol | None:
    return next((name for name in offered if name == "captiond"), None)
