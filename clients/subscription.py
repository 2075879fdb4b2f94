"""Follow a room's captions through dropped connections and restarts."""

import asyncio
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import replace
from ssl import PROTOCOL_TLS_CLIENT, SSLCertVerificationError, SSLContext

import httpx
import msgspec
import truststore
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from captiond.backoff import Backoff
from captiond.clients.address import Address
from captiond.clients.cursor import Cursor
from captiond.errors import CaptiondError, UsageError
from captiond.protocol import VERSION, Event, Hello, Status, decode

log = logging.getLogger(__name__)

SILENCE_S = 15.0  # three missed heartbeats
FIRST_RETRY_S = 0.25
LAST_RETRY_S = 4.0
THROTTLED_RETRY_S = 10.0

_THROTTLED = 4429
_REFUSALS = {
    4400: "did not understand the request; check the link",
    4401: "needs the current access code; ask the lecturer for the link",
    4404: "has no such room or course; check the link",
}


class _Room(msgspec.Struct):
    room: str


class _CursorMessage(msgspec.Struct, tag="cursor"):
    value: str


class _Rooms(msgspec.Struct):
    rooms: list[_Room]


async def subscribe(
    url: str,
    *,
    room: str | None = None,
    code: str | None = None,
    after: int | None = None,
    ssl: SSLContext | None = None,
    language: str | None = None,
) -> AsyncGenerator[Event, None]:
    """Yield a room's events for as long as the caller reads: each final once, and in order.

    While the server is out of reach, from the start or later, the caller gets one `Status` of
    "offline"; each new connection begins with a `Hello`. Finals missed in between are replayed if
    they belong to the current lecture.

    Args:
        url: The students' link to a room or to a course, or the URL of its caption socket. A course is
            followed from room to room, with a new `Hello` each time.
        room: The room, in place of the link's. With neither: the server's only room, or "main".
        code: The access code, in place of the link's.
        after: Begin with the finals above this number; 0 is the whole lecture. By default, the last few.
        ssl: What to trust over HTTPS, in place of the system's certificates.
        language: Also yield each `Translation` into this language, in place of the link's.

    Raises:
        UsageError: `url` is not a link, the server has several rooms and none was chosen, or it does
            not offer the language.
        CaptiondError: The server refused in a way that trying again cannot mend.
    """
    address = Address.parse(url)
    address = replace(address, room=room or address.room, code=code or address.code)
    address = replace(address, language=language or address.language)
    position = Cursor(address.after if after is None else after)
    trust = (ssl or truststore.SSLContext(PROTOCOL_TLS_CLIENT)) if address.secure else None
    backoff, offline = Backoff(FIRST_RETRY_S, LAST_RETRY_S), False
    while True:
        try:
            name = address.room or ("" if address.course else await _default_room(address, trust))
            address = replace(address, room=name)
            async with aclosing(_receive(address, name, position, trust)) as events:
                async for event in events:
                    if isinstance(event, Hello | Status):
                        backoff.reset()
                        offline = event.state == "offline"
                    yield event
        except (OSError, EOFError, WebSocketException, httpx.HTTPError) as error:
            _raise_if_lasting(error, address)
            log.debug("No connection to %s: %r", address.base, error)
            throttled = _close_code(error) == _THROTTLED
        if not offline:
            offline = True
            yield Status("offline", f"No connection to {address.base}; trying again.")
        await asyncio.sleep(THROTTLED_RETRY_S if throttled else backoff.next_s())


async def _receive(
    address: Address, room: str, position: Cursor, trust: SSLContext | None
) -> AsyncGenerator[Event, None]:
    """Yield the news of one connection. It always ends by raising."""
    async with connect(
        address.captions_url(room, position.after, position.lecture, position.corrections),
        ssl=trust,
        proxy=None if address.local else True,
        compression=None,
        ping_interval=None,
        close_timeout=1,
    ) as socket:
        while True:
            async with asyncio.timeout(SILENCE_S):
                message = await socket.recv()
            try:
                event = decode(message)
            except ValueError as error:
                log.warning("Skipped a message from %s: %s", address.base, error)
                continue
            if event is None:
                with suppress(msgspec.DecodeError):
                    position.corrections = msgspec.json.decode(message, type=_CursorMessage).value
                continue
            if isinstance(event, Hello):
                _check_hello(event, address)
            if position.advance(event):
                yield event


def _check_hello(hello: Hello, address: Address) -> None:
    if hello.protocol != VERSION:
        raise CaptiondError(f"{address.base} speaks protocol {hello.protocol}; upgrade captiond.")
    # A server from before translation does not refuse a language, and does not name its own.
    if address.language and hello.lecture and not (hello.translations or hello.language):
        raise UsageError(f"{address.base} offers no translations; leave out the language.")


async def _default_room(address: Address, trust: SSLContext | None) -> str:
    async with httpx.AsyncClient(verify=trust or True, trust_env=not address.local) as client:
        response = (await client.get(address.rooms_url())).raise_for_status()
    try:
        names = [entry.room for entry in msgspec.json.decode(response.content, type=_Rooms).rooms]
    except msgspec.DecodeError:
        raise CaptiondError(f"{address.base} does not serve captions; check the link.") from None
    if not names:
        raise ConnectionError("no room has reported to this relay yet")
    if len(names) == 1:
        return names[0]
    if "main" in names:
        return "main"
    raise UsageError(f"{address.base} has several rooms; choose one of {', '.join(map(repr, names))}.")


def _close_code(error: Exception) -> int | None:
    return error.rcvd.code if isinstance(error, ConnectionClosed) and error.rcvd else None


def _raise_if_lasting(error: Exception, address: Address) -> None:
    if address.language and isinstance(error, ConnectionClosed) and error.rcvd and error.rcvd.code == 4400:
        choices = "".join(filter(str.isprintable, error.rcvd.reason))
        raise UsageError(f"{address.base} refused the language. {choices}") from None
    if refusal := _REFUSALS.get(_close_code(error) or 0):
        raise CaptiondError(f"{address.base} {refusal}.") from None
    if isinstance(error, InvalidStatus | httpx.HTTPStatusError):
        status = error.response.status_code
        if status < 500 and status not in (408, 429):
            raise CaptiondError(f"{address.base} answered HTTP {status}; check the link.") from None
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, SSLCertVerificationError):
            raise CaptiondError(
                f"The certificate of {address.base} is not trusted ({cause.verify_message}); "
                "if it is your own, name it in SSL_CERT_FILE."
            ) from None
        cause = cause.__cause__ or cause.__context__
