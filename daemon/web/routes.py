"""Every route of a daemon and of a relay, and who may use it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket

from captiond.daemon.web.access import Who
from captiond.daemon.web.middleware import SiteMiddleware, refuse
from captiond.daemon.web.pages import static_file
from captiond.daemon.web.server import MAX_VIEWER_MESSAGE_BYTES
from captiond.daemon.web.sockets import CLOSED, connection_of

if TYPE_CHECKING:
    from captiond.daemon.web.site import Site

# Room for the largest glossary.
MAX_CONSOLE_MESSAGE_BYTES = 4 << 20
MAX_AUDIO_MESSAGE_BYTES = 1 << 20


def build_app(site: Site) -> Starlette:
    get, socket = partial(_get, site), partial(_socket, site)
    routes = [
        get("/", Who.ANYONE, partial(static_file, name="viewer.html"), gzip=True),
        get("/join", Who.ANYONE, partial(static_file, name="join.html"), gzip=True),
        get("/console", Who.ANYONE, site.console_page, gzip=True),
        get("/static/{name:path}", Who.ANYONE, static_file, gzip=True),
        get("/healthz", Who.ANYONE, site.health),
        get("/readyz", Who.ANYONE, site.readiness),
        get("/metrics", Who.MONITOR, site.metrics),
        get("/v1/rooms", Who.ANYONE, site.list_rooms),
        get("/v1/rooms/{room}", Who.READER, site.describe_room),
        get("/v1/rooms/{room}/qr.svg", Who.READER, site.qr_code),
        get("/v1/rooms/{room}/finals", Who.READER, site.earlier_finals, gzip=True),
        get("/v1/rooms/{room}/transcript.{format}", Who.LECTURE_READER, site.transcript),
        socket("/v1/rooms/{room}/captions", Who.READER, site.captions),
        socket("/v1/rooms/{room}/console", Who.OPERATOR, site.console, MAX_CONSOLE_MESSAGE_BYTES),
        socket("/v1/rooms/{room}/audio", Who.OPERATOR, site.audio, MAX_AUDIO_MESSAGE_BYTES),
        socket("/{other:path}", Who.ANYONE, _no_such_socket),
    ]
    app = Starlette(
        routes=routes,
        middleware=[Middleware(SiteMiddleware, site.access)],
        exception_handlers={HTTPException: refuse},
    )
    app.router.redirect_slashes = False  # Behind a proxy, its redirects would lead nowhere.
    return app


def _get(
    site: Site, path: str, who: Who, handler: Callable[[Request], Awaitable[Response]], *, gzip: bool = False
) -> Route:
    async def endpoint(request: Request) -> Response:
        await site.access.admit(who, request, site.find_feed)
        return await handler(request)

    return Route(path, endpoint, middleware=[Middleware(GZipMiddleware, compresslevel=3)] if gzip else None)


def _socket(
    site: Site,
    path: str,
    who: Who,
    handler: Callable[[WebSocket], Awaitable[None]],
    max_message_bytes: int = MAX_VIEWER_MESSAGE_BYTES,
) -> WebSocketRoute:
    """Browsers hide the status of a failed handshake, so a socket is accepted, and told by its close code."""

    async def endpoint(socket: WebSocket) -> None:
        with suppress(*CLOSED):
            await socket.accept("captiond" if "captiond" in socket.scope["subprotocols"] else None)
            try:
                socket.state.credential = await site.access.admit(who, socket, site.find_feed)
                with connection_of(socket).admitted(max_message_bytes):
                    await handler(socket)
            except HTTPException as refusal:
                status = refusal.status_code
                await socket.close(1013 if status == 503 else 4000 + status, refusal.detail)

    return WebSocketRoute(path, endpoint)


async def _no_such_socket(_: WebSocket) -> None:
    raise HTTPException(404, "Captions are at /v1/rooms/ROOM/captions.")
