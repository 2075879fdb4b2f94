"""A room's side of copying its courses' lectures to relays.

The room announces a digest of its catalogue. A relay that holds another fetches the catalogue, drops what
is not in it, and fetches each lecture whose stamp is new to it.
"""

import asyncio
import hashlib
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from captiond.daemon.outputs.mqtt.messages import ANNOUNCE_EVERY_S, MAX_MESSAGE_BYTES
from captiond.daemon.outputs.types import OutputRoom
from captiond.errors import CaptiondError

_PART_BYTES = MAX_MESSAGE_BYTES // 2  # In base64 it grows by a third.
_MAX_WAITING = 64

_Count = Annotated[int, Meta(ge=0, lt=2**53)]


class FetchPart(Struct, frozen=True, tag="fetch-part"):
    """A relay asks for the JSON of a lecture, or else of the catalogue, from byte `offset` on."""

    relay: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}\Z")]
    number: _Count
    lecture: str | None
    offset: _Count


class Part(Struct, frozen=True, tag="part"):
    """The answer with this `number`. `digest` is of the whole. What may not be copied has no `data`."""

    number: int
    data: bytes
    more: bool
    digest: str


def digest(data: bytes | bytearray) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


class CopySource:
    """Reads the disk in tasks of its own. `answers` holds each relay's name and its message."""

    def __init__(self, room: OutputRoom, changed: Callable[[], None], answered: Callable[[], None]) -> None:
        # None if the room has no courses, or cannot read its store.
        self.digest: str | None = None
        self.answers: deque[tuple[str, bytes]] = deque(maxlen=_MAX_WAITING)
        self._room, self._changed, self._answered = room, changed, answered
        self._requests: asyncio.Queue[FetchPart] = asyncio.Queue(_MAX_WAITING)
        self._sending: tuple[str | None, bytes] | None = None

    def ask(self, request: FetchPart) -> None:
        with suppress(asyncio.QueueFull):
            self._requests.put_nowait(request)

    async def run(self) -> None:
        await asyncio.gather(self._watch(), self._answer())

    async def _watch(self) -> None:
        """The store is asked again and again, since `captiond export --delete` changes it unannounced."""
        while True:
            catalogue = await self._read(None)
            before, self.digest = self.digest, digest(catalogue) if catalogue else None
            if before != self.digest:
                self._sending = None
                self._changed()
            await asyncio.sleep(ANNOUNCE_EVERY_S)

    async def _answer(self) -> None:
        while True:
            request = await self._requests.get()
            if request.offset and self._sending and self._sending[0] == request.lecture:
                whole = self._sending[1]
            else:
                whole = await self._read(request.lecture)
            end = request.offset + _PART_BYTES
            part = Part(request.number, whole[request.offset : end], end < len(whole), digest(whole))
            self._sending = (request.lecture, whole) if part.more else None
            self.answers.append((request.relay, msgspec.json.encode(part)))
            self._answered()

    async def _read(self, lecture: str | None) -> bytes:
        with suppress(CaptiondError):
            found = await (self._room.catalogue() if lecture is None else self._room.copy_of(lecture))
            return b"" if found is None else msgspec.json.encode(found)
        return b""
