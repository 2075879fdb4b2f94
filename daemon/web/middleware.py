"""What happens to every request: the path prefix, the check of its site, the headers, and refusals."""

import re
from urllib.parse import unquote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from captiond.daemon.settings.site import SiteSettings
from captiond.daemon.web.access import AccessControl

_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
}
# A load balancer's probe learns nothing, and the speech APIs trust no address, so any host name will do.
_ANY_SITE = re.compile(r"/healthz|/vosk|/v1/(listen|audio/\w+|models(/.*)?)")


class SiteMiddleware:
    def __init__(self, app: ASGIApp, access: AccessControl) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, settings = HTTPConnection(scope), self._access.settings
        prefix = urlsplit(settings.public_url or "").path.rstrip("/")
        app, path = self._app, scope["path"]
        if path.startswith(f"{unquote(prefix)}/"):  # A proxy may or may not have taken it off.
            scope["path"] = path.removeprefix(unquote(prefix))
        elif prefix and path == unquote(prefix):
            # Without its last slash, the prefix would not be the base of the pages' relative URLs.
            app = RedirectResponse(f"{prefix}/?{scope['query_string'].decode('latin-1')}".removesuffix("?"))
        try:
            if not _ANY_SITE.fullmatch(scope["path"]):
                self._access.check_site(request)
        except HTTPException as refusal:
            app = _as_text(refusal)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = _content_policy(request, settings)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await app(scope, receive, send_with_headers)


async def refuse(_: HTTPConnection, refusal: Exception) -> Response:
    assert isinstance(refusal, HTTPException)
    return _as_text(refusal)


def _as_text(refusal: HTTPException) -> Response:
    return PlainTextResponse(f"{refusal.detail}\n", refusal.status_code, refusal.headers)


def _content_policy(request: HTTPConnection, settings: SiteSettings) -> str:
    # Older Safari does not count a WebSocket to the page's own host as 'self'.
    hosts = (request.headers.get("Host", ""), urlsplit(settings.public_url or "").netloc)
    sockets = "".join(f" ws://{host} wss://{host}" for host in hosts if re.fullmatch(r"[\w.:-]+", host, re.A))
    # The console is also among the static files, so nothing that is not named here may be framed.
    readers = ("'self'", *settings.frame_ancestors)
    framers = {"/": readers, "/course": readers, "/join": ("'self'",)}
    allowed = framers.get(request.scope["path"], ("'none'",))
    return (
        "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self' data:; "
        f"connect-src 'self'{sockets}; base-uri 'none'; form-action 'self'; "
        f"frame-ancestors {' '.join(allowed)}"
    )
