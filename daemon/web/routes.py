"""Every route of a daemon and of a relay, and who may use it."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NoReturn

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.websockets import WebSocket

from captiond.daemon.courses.library import NoSuchLecture
from captiond.daemon.feed.codes import Role
from captiond.daemon.web.access import Who
from captiond.daemon.web.middleware import SiteMiddleware, refuse
from captiond.daemon.web.pages import static_file
from captiond.daemon.web.server import MAX_VIEWER_MESSAGE_BYTES
from captiond.daemon.web.sockets import CLOSED, connection_of
from captiond.errors import CaptiondError, UsageError

if TYPE_CHECKING:
    from captiond.daemon.web.site import Site

PAGES = {
    "/": "viewer.html",
    "/join": "join.html",
    "/course": "viewer.html",
    "/after-class": "after-class.html",
    "/lecture": "lecture.html",
    "/rooms": "rooms.html",
}
# Room for the largest glossary.
MAX_CONSOLE_MESSAGE_BYTES = 4 << 20
MAX_AUDIO_MESSAGE_BYTES = 1 << 20
MAX_API_MESSAGE_BYTES = 4 << 20
_CONFIRM_EVERY_S = 0.2


def build_app(site: Site) -> Starlette:
    get, socket = partial(_http, site, "GET"), partial(_socket, site)
    routes = [
        *(get(path, Who.ANYONE, partial(static_file, name=name), gzip=True) for path, name in PAGES.items()),
        get("/console", Who.ANYONE, site.console_page, gzip=True),
        get("/static/{name:path}", Who.ANYONE, static_file, gzip=True),
        get("/healthz", Who.ANYONE, site.health),
        get("/readyz", Who.ANYONE, site.readiness),
        get("/metrics", Who.MONITOR, site.metrics),
        get("/v1/overview", Who.MONITOR, site.overview, gzip=True),
        get("/v1/rooms", Who.ANYONE, site.list_rooms),
        get("/v1/rooms/{room}", Who.READER, site.describe_room),
        get("/v1/rooms/{room}/qr.svg", Who.READER, site.qr_code),
        get("/v1/rooms/{room}/finals", Who.READER, site.earlier_finals, gzip=True),
        get("/v1/rooms/{room}/transcript.{format}", Who.LECTURE_READER, site.transcript),
        socket("/v1/rooms/{room}/captions", Who.READER, site.captions),
        socket("/v1/rooms/{room}/console", Who.PRESENTER, site.console, MAX_CONSOLE_MESSAGE_BYTES),
        socket("/v1/rooms/{room}/audio", Who.PRESENTER, site.audio, MAX_AUDIO_MESSAGE_BYTES),
        *_course_routes(site),
        *_api_routes(site),
        socket("/{other:path}", Who.ANYONE, partial(_not_here, "Captions are at /v1/rooms/ROOM/captions.")),
    ]
    app = Starlette(
        routes=routes,
        middleware=[Middleware(SiteMiddleware, site.access)],
        exception_handlers={HTTPException: refuse},
    )
    app.router.redirect_slashes = False  # Behind a proxy, its redirects would lead nowhere.
    return app


def _course_routes(site: Site) -> list[BaseRoute]:
    http, reading, editing = partial(_http, site), site.course_site, site.course_editing
    course, lecture = "/v1/courses/{course}", "/v1/courses/{course}/lectures/{lecture}"
    if reading is None:
        refusal = partial(_not_here, "This relay has no data folder, so it serves no courses.")
        path = "/v1/courses{other:path}"
        return [http("GET", path, Who.ANYONE, refusal), _socket(site, path, Who.ANYONE, refusal)]
    routes: list[BaseRoute] = [
        http("GET", "/v1/courses", Who.OPERATOR, reading.list_courses),
        http("GET", course, Who.STUDENT, reading.describe),
        http("GET", f"{course}/qr.svg", Who.STUDENT, reading.qr_code),
        http("GET", f"{course}/finals", Who.STUDENT, reading.earlier_finals, gzip=True),
        http("GET", f"{course}/search", Who.STUDENT, reading.search),
        http("GET", f"{course}/transcript.{{format}}", Who.STUDENT, reading.course_transcript),
        http("GET", f"{course}/lectures", Who.STUDENT, reading.lectures, gzip=True),
        http("GET", lecture, Who.STUDENT, reading.lecture, gzip=True),
        http("GET", f"{lecture}/transcript.{{format}}", Who.STUDENT, reading.lecture_transcript),
        _socket(site, f"{course}/captions", Who.STUDENT, reading.captions),
        http("POST", f"{course}/code", Who.LECTURER, reading.renew_code),
        http("POST", f"{course}/token", Who.LECTURER, reading.renew_token),
    ]
    if editing is None:
        refusal = partial(_not_here, "This relay has only copies; change a course on its room's computer.")
        methods = ("GET", "POST", "PUT", "PATCH", "DELETE")
        return [
            *routes,
            *(http(method, "/v1/courses/{other:path}", Who.ANYONE, refusal) for method in methods),
        ]
    return [
        *routes,
        http("PATCH", course, Who.LECTURER, editing.choose),
        http("GET", f"{course}/glossary", Who.LECTURER, editing.glossary),
        http("PUT", f"{course}/glossary", Who.LECTURER, editing.save_glossary),
        http("POST", f"{course}/glossary/terms", Who.LECTURER, editing.add_term),
        http("POST", f"{lecture}/edits", Who.LECTURER, editing.edit),
        http("PUT", f"{lecture}/subtitles", Who.LECTURER, editing.import_subtitles),
        http("DELETE", lecture, Who.LECTURER, editing.delete),
    ]


def _api_routes(site: Site) -> list[BaseRoute]:
    if site.apis is None:
        return []
    vosk, openai, deepgram = site.apis.vosk, site.apis.openai, site.apis.deepgram
    return [
        _api_socket(site, "/vosk", vosk.serve, vosk.refuse),
        _api_socket(site, "/v1/listen", deepgram.serve, deepgram.refuse),
        _api_http(site, "POST", "/v1/audio/transcriptions", openai.transcribe, openai.refuse),
        _api_http(site, "POST", "/v1/audio/translations", openai.translate, openai.refuse),
        _api_http(site, "GET", "/v1/models", openai.list_models, openai.refuse),
        _api_http(site, "GET", "/v1/models/{model:path}", openai.describe_model, openai.refuse),
    ]


def _http(
    site: Site,
    method: str,
    path: str,
    who: Who,
    handler: Callable[[Request], Awaitable[Response]],
    *,
    gzip: bool = False,
) -> Route:
    async def endpoint(request: Request) -> Response:
        request.state.credential = await site.access.admit(who, request, site.find_feed)
        try:
            return await handler(request)
        except CaptiondError as error:
            status = (
                404 if isinstance(error, NoSuchLecture) else 400 if isinstance(error, UsageError) else 503
            )
            raise HTTPException(status, str(error)) from None

    middleware = [Middleware(GZipMiddleware, compresslevel=3)] if gzip else None
    return Route(path, endpoint, methods=[method], middleware=middleware)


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
            watching, socket.state.replying = None, asyncio.Lock()
            try:
                socket.state.credential = await site.access.admit(who, socket, site.find_feed)
                if socket.state.credential.role is Role.LECTURER:
                    watching = asyncio.create_task(_close_when_refused(site, socket))
                with connection_of(socket).admitted(max_message_bytes):
                    await handler(socket)
            except HTTPException as refusal:
                await socket.close(_close_code(refusal), refusal.detail)
            finally:
                if watching:
                    watching.cancel()

    return WebSocketRoute(path, endpoint)


def _api_http(
    site: Site,
    method: str,
    path: str,
    handler: Callable[[Request], Awaitable[Response]],
    refuse: Callable[[HTTPException], Response],
) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            await site.access.admit(Who.API_CLIENT, request, site.find_feed)
            request.state.connection().admit()
            return await handler(request)
        except HTTPException as refusal:
            return refuse(refusal)
        except CaptiondError as error:
            return refuse(HTTPException(400, str(error)))

    return Route(path, endpoint, methods=[method])


def _api_socket(
    site: Site,
    path: str,
    handler: Callable[[WebSocket], Awaitable[None]],
    refuse: Callable[[HTTPException], Response],
) -> WebSocketRoute:
    """These clients expect a refusal in the handshake, so the handler raises only before it accepts."""

    async def endpoint(socket: WebSocket) -> None:
        with suppress(*CLOSED, OSError):
            try:
                socket.state.credential = await site.access.admit(Who.API_CLIENT, socket, site.find_feed)
                socket.state.confirm = site.access.confirm_api
                with connection_of(socket).admitted(MAX_API_MESSAGE_BYTES):
                    await handler(socket)
            except HTTPException as refusal:
                await socket.send_denial_response(refuse(refusal))
            except CaptiondError as error:
                await socket.send_denial_response(refuse(HTTPException(400, str(error))))

    return WebSocketRoute(path, endpoint)


async def _close_when_refused(site: Site, socket: WebSocket) -> None:
    """A lecturer's right to a room lapses with the clock, and no event tells of that."""
    try:
        while True:
            await asyncio.sleep(_CONFIRM_EVERY_S)
            site.access.confirm(socket)
    except HTTPException as refusal:
        async with socket.state.replying:  # It may be the lecturer's own command that ended the class.
            connection_of(socket).close(_close_code(refusal), refusal.detail)


def _close_code(refusal: HTTPException) -> int:
    return 1013 if refusal.status_code == 503 else 4000 + refusal.status_code


async def _not_here(reason: str, _: HTTPConnection) -> NoReturn:
    raise HTTPException(404, reason)
