"""Who may come in: the checks of Host and Origin, access codes, the operator's token, and guessing."""

import asyncio
import hashlib
import hmac
import ipaddress
import re
import socket
import time
from collections import Counter
from collections.abc import Callable
from enum import Enum, auto
from http import HTTPStatus
from urllib.parse import urlsplit

from captiond.daemon.settings.site import SiteSettings
from captiond.daemon.web.http import Refusal, Request

MAX_WRONG_GUESSES = 20
_GUESS_WINDOW_S = 60.0
_GUESS_DELAY_S = 1.0
_MAX_DELAYED = 2000

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+?)\.?)(?::\d{1,5})?")
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP", "Via")


class Credential(Enum):
    """What let a request in."""

    LOCAL = auto()
    CODE = auto()
    TOKEN = auto()


def plain_code(code: str) -> str:
    """A code may be typed from a projector, so case, spaces and dashes do not count."""
    return re.sub(r"[\s-]", "", code).upper()


def same_secret(given: str, secret: str | None) -> bool:
    """Compare in a time that depends on neither the secret's content nor its length."""
    a, b = (hashlib.sha256(text.encode(errors="replace")).digest() for text in (given, secret or ""))
    return hmac.compare_digest(a, b) and bool(secret)


def is_loopback(host: str) -> bool:
    address = _address(host)
    return host == "localhost" or (address is not None and address.is_loopback)


def is_local(call: Request) -> bool:
    """Tell whether a request is from this computer, and not merely passed on by a proxy that runs here."""
    proxied = any(name in call.headers for name in _PROXY_HEADERS)
    return is_loopback(call.peer) and is_loopback(_host_name(call)) and not proxied


class AccessControl:
    def __init__(self, settings: SiteSettings, token: str | None) -> None:
        self.settings = settings
        self._token = token
        name = socket.gethostname().lower()
        self._own_names = {"localhost", name, name.partition(".")[0] + ".local"}
        self._wrong: Counter[str] = Counter()
        self._tried: dict[str, set[int]] = {}
        self._window_began = time.monotonic()
        self._delayed: Counter[str] = Counter()

    def check_site(self, call: Request) -> None:
        """Refuse what a page from elsewhere makes a browser ask, directly or by pointing its name at us."""
        public = urlsplit((self.settings.public_url or "").lower())
        known = {*self._own_names, public.hostname, *map(str.lower, self.settings.allowed_hosts)}
        host = _host_name(call)
        if host not in known and _address(host) is None:
            raise Refusal(HTTPStatus.FORBIDDEN, "Unknown host name; set `public_url` or `allowed_hosts`.")
        if "Origin" in call.headers:
            own = [f"{scheme}://{call.header('Host')}" for scheme in ("http", "https")]
            own += [f"{public.scheme}://{public.netloc}"] if public.netloc else []
            if _origin(call.header("Origin")) not in map(_origin, own):
                raise Refusal(HTTPStatus.FORBIDDEN, "Pages of other sites may not use this server.")

    async def admit_viewer(self, call: Request, opens: Callable[[str], bool]) -> Credential:
        """`opens` tells whether a code is the room's."""
        # A proxy need not say that it is one, so once there is a public URL no request counts as local.
        free = is_local(call) and not (self.settings.require_code or self.settings.public_url)
        token, code = _token(call), call.query.get("code", "")
        if free:
            return Credential.TOKEN if same_secret(token, self._token) else Credential.LOCAL
        if token or code:
            await self._slow_guesser(call.peer)
            if same_secret(token, self._token):
                return Credential.TOKEN
            if opens(plain_code(code)):
                return Credential.CODE
            self._count_wrong_guess(call.peer, token + code)
        raise Refusal(HTTPStatus.UNAUTHORIZED, "This room needs its current access code; ask the lecturer.")

    async def admit_operator(self, call: Request) -> None:
        if token := _token(call):
            await self._slow_guesser(call.peer)
            if same_secret(token, self._token):
                return
            self._count_wrong_guess(call.peer, token)
        raise Refusal(HTTPStatus.UNAUTHORIZED, "This needs the operator's token, from the data folder.")

    async def _slow_guesser(self, peer: str) -> None:
        """A whole class may share a guesser's address, so it is slowed down and never locked out.

        Right answers wait too: if they did not, the wait itself would tell a guesser the result.
        """
        if time.monotonic() - self._window_began > _GUESS_WINDOW_S:
            self._window_began, self._wrong, self._tried = time.monotonic(), Counter(), {}
        if self._wrong[peer] < MAX_WRONG_GUESSES:
            return
        if self._delayed[peer] >= _MAX_DELAYED:
            raise _too_many_guesses()
        self._delayed[peer] += 1
        try:
            await asyncio.sleep(_GUESS_DELAY_S)
        finally:
            self._delayed -= Counter([peer])

    def _count_wrong_guess(self, peer: str, guess: str) -> None:
        """A class that shares an old link repeats one guess: each must still be told that it is wrong."""
        self._wrong[peer] += 1
        tried = self._tried.setdefault(peer, set())
        if len(tried) < MAX_WRONG_GUESSES:
            tried.add(hash(guess))
        elif hash(guess) not in tried:
            raise _too_many_guesses()


def _too_many_guesses() -> Refusal:
    return Refusal(HTTPStatus.TOO_MANY_REQUESTS, "Too many wrong codes from this address; check yours.")


def _token(call: Request) -> str:
    """A browser cannot add a header to a WebSocket, so it offers the token as a subprotocol."""
    scheme, _, value = call.header("Authorization").partition(" ")
    if scheme.lower() == "bearer":
        return value.strip()
    offered = (name.strip() for name in call.header("Sec-WebSocket-Protocol").split(","))
    return next((name.removeprefix("bearer.") for name in offered if name.startswith("bearer.")), "")


def _host_name(call: Request) -> str:
    found = _HOST.fullmatch(call.header("Host").lower())
    return (found[1] or found[2]) if found else ""


def _origin(origin: str) -> str:
    origin = origin.lower()
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
