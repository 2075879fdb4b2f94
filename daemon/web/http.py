"""Requests and responses, as little of HTTP as the routes need."""

import re
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import parse_qsl, unquote, urlsplit

from websockets.datastructures import Headers
from websockets.http11 import Request as LibraryRequest
from websockets.http11 import Response

TEXT = "text/plain; charset=utf-8"
JSON = "application/json"


class Refusal(Exception):
    """A request is turned down, for a reason of one short line."""

    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status

    @property
    def close_code(self) -> int:
        """Browsers hide the status of a failed handshake, so a WebSocket is told by its close code."""
        return 1013 if self.status == HTTPStatus.SERVICE_UNAVAILABLE else 4000 + self.status

    def response(self) -> Response:
        response = respond(f"{self}\n", status=self.status)
        if self.status == HTTPStatus.UNAUTHORIZED:
            response.headers["WWW-Authenticate"] = "Bearer"
        return response


@dataclass(frozen=True)
class Request:
    """A request, taken apart."""

    path: tuple[str, ...]
    query: dict[str, str]
    headers: Headers
    peer: str

    @classmethod
    def of(cls, request: LibraryRequest, peer: str, prefix: str) -> "Request":
        """A proxy may or may not have taken `prefix` off the path."""
        path, _, query = request.path.partition("?")
        path = path.removeprefix(f"{prefix}/").removeprefix("/")
        parts = tuple(map(unquote, path.split("/"))) if path else ()
        return cls(parts, dict(parse_qsl(query)), request.headers, peer)

    def header(self, name: str) -> str:
        return ",".join(self.headers.get_all(name))

    def number(self, name: str) -> int | None:
        text = self.query.get(name)
        if text is not None and not (text.isascii() and text.isdigit() and len(text) < 19):
            raise Refusal(HTTPStatus.BAD_REQUEST, f"`{name}` must be a whole number, 0 or more.")
        return None if text is None else int(text)


def respond(body: bytes | str, content_type: str = TEXT, status: HTTPStatus = HTTPStatus.OK) -> Response:
    content = body.encode() if isinstance(body, str) else body
    headers = {
        "Content-Type": content_type,
        "Content-Length": str(len(content)),
        "Connection": "close",
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "no-referrer",
        "Cross-Origin-Resource-Policy": "same-origin",
    }
    return Response(status.value, status.phrase, Headers(headers), content)


def content_policy(call: Request, public_url: str | None) -> str:
    # Older Safari does not count a WebSocket to the page's own host as 'self'.
    hosts = (call.header("Host"), urlsplit(public_url or "").netloc)
    sockets = "".join(f" ws://{host} wss://{host}" for host in hosts if re.fullmatch(r"[\w.:-]+", host, re.A))
    return (
        "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self' data:; "
        f"connect-src 'self'{sockets}; base-uri 'none'; form-action 'self'; frame-ancestors 'self'"
    )
