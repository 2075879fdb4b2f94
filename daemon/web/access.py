"""Who may do what, on a daemon and on a relay: Host and Origin, access codes, and tokens."""

import re
import socket
from collections.abc import Awaitable, Callable
from enum import Enum, auto
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from captiond.daemon.addresses import is_loopback, parse_address
from captiond.daemon.feed.codes import Credential, code_digest, plain_code, same_secret
from captiond.daemon.feed.feed import Feed
from captiond.daemon.settings.site import SiteSettings
from captiond.daemon.web.guesses import GuessLimiter

ON_A_RELAY = "This is a relay; the console and past lectures are on the room's computer."

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+?)\.?)(?::\d{1,5})?")
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP", "Via")


class Who(Enum):
    ANYONE = auto()
    # The room's code, the operator's token, or this computer.
    READER = auto()
    # A reader for the current lecture, and the operator for one that `?lecture=` names.
    LECTURE_READER = auto()
    # The metrics token, the operator's, or this computer.
    MONITOR = auto()
    OPERATOR = auto()


class AccessControl:
    """Without a `token`, as on a relay, nobody is the operator."""

    def __init__(self, settings: SiteSettings, token: str | None) -> None:
        self.settings = settings
        self._token = token
        name = socket.gethostname().lower()
        self._own_names = {"localhost", name, name.partition(".")[0] + ".local"}
        self._guesses = GuessLimiter()

    def check_site(self, request: HTTPConnection) -> None:
        """Refuse what a page from elsewhere makes a browser ask, directly or by pointing its name at us."""
        public = urlsplit((self.settings.public_url or "").lower())
        known = {*self._own_names, public.hostname, *map(str.lower, self.settings.allowed_hosts)}
        host = _host_name(request)
        if host not in known and parse_address(host) is None:
            raise HTTPException(403, "Unknown host name; set `public_url` or `allowed_hosts`.")
        if "Origin" in request.headers:
            own = [f"{scheme}://{_header(request, 'Host')}" for scheme in ("http", "https")]
            own += [f"{public.scheme}://{public.netloc}"] if public.netloc else []
            if _origin(_header(request, "Origin")) not in map(_origin, own):
                raise HTTPException(403, "Pages of other sites may not use this server.")

    async def admit(
        self, who: Who, request: HTTPConnection, find_feed: Callable[[HTTPConnection], Awaitable[Feed]]
    ) -> Credential:
        """Return what lets the request in, or raise `HTTPException`."""
        if who is Who.ANYONE:
            return Credential.NONE
        # A token is too long to guess, so the operator never waits behind those who guess codes.
        if same_secret(_token(request), self._token):
            return Credential.TOKEN
        if who is Who.MONITOR:
            return await self._admit_monitor(request)
        if who is Who.READER or (who is Who.LECTURE_READER and "lecture" not in request.query_params):
            return await self._admit_reader(request, await find_feed(request))
        if self._token is None:
            raise HTTPException(404, ON_A_RELAY)
        raise await self._token_refusal(request, "This needs the operator's token, from the data folder.")

    def is_local(self, request: HTTPConnection) -> bool:
        """Tell whether a request is from this computer, and not merely passed on by a proxy that runs here.

        A proxy need not say that it is one, so once there is a public URL no request counts as local.
        """
        proxied = self.settings.public_url or any(name in request.headers for name in _PROXY_HEADERS)
        return is_loopback(_peer(request)) and is_loopback(_host_name(request)) and not proxied

    async def _admit_reader(self, request: HTTPConnection, feed: Feed) -> Credential:
        if self.is_local(request) and not self.settings.require_code:
            return Credential.NONE
        code = plain_code(request.query_params.get("code", ""))
        if code or _token(request):
            guess = hash((feed.room, code, _token(request)))
            await self._guesses.wait_for_turn(_peer(request), guess)
            if _opens(feed, code):
                return Credential.CODE
            self._guesses.count_wrong(_peer(request), guess)
        raise _unauthorised("This room needs its current access code; ask the lecturer.")

    async def _admit_monitor(self, request: HTTPConnection) -> Credential:
        if self.is_local(request) or same_secret(_token(request), self.settings.metrics_token):
            return Credential.NONE
        if not (self._token or self.settings.metrics_token):
            raise HTTPException(404, "To read this relay's metrics from here, set `metrics_token`.")
        raise await self._token_refusal(request, "This needs the `metrics_token`, or the operator's token.")

    async def _token_refusal(self, request: HTTPConnection, reason: str) -> HTTPException:
        if token := _token(request):
            await self._guesses.wait_for_turn(_peer(request), hash(token))
            self._guesses.count_wrong(_peer(request), hash(token))
        return _unauthorised(reason)


def _opens(feed: Feed, code: str) -> bool:
    """A relay has only a digest. It learns the code, for the join page, from the first reader who has it."""
    if feed.code is None and feed.code_digest and same_secret(code_digest(feed.room, code), feed.code_digest):
        feed.code = code
    return same_secret(code, plain_code(feed.code or ""))


def _unauthorised(reason: str) -> HTTPException:
    return HTTPException(401, reason, {"WWW-Authenticate": "Bearer"})


def _token(request: HTTPConnection) -> str:
    """A browser cannot add a header to a WebSocket, so it offers the token as a subprotocol."""
    scheme, _, value = _header(request, "Authorization").partition(" ")
    if scheme.lower() == "bearer":
        return value.strip()
    offered: list[str] = request.scope.get("subprotocols", [])
    return next((name.removeprefix("bearer.") for name in offered if name.startswith("bearer.")), "")


def _header(request: HTTPConnection, name: str) -> str:
    """All of its values, so that a second one cannot hide behind the first."""
    return ",".join(request.headers.getlist(name))


def _peer(request: HTTPConnection) -> str:
    return request.client.host if request.client else ""


def _host_name(request: HTTPConnection) -> str:
    found = _HOST.fullmatch(_header(request, "Host").lower())
    return (found[1] or found[2]) if found else ""


def _origin(origin: str) -> str:
    origin = origin.lower()
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")
