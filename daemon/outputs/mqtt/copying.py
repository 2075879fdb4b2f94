"""A room's side of copying its courses' lectures to relays.

The room announces a digest of its catalogue. A relay that holds another fetches the catalogue, drops what
is not in it, and fetches each lecture whose stamp is new to it.
"""

import asyncio
import hashlib
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec import Struct

from captiond.daemon.outputs.mqtt.messages import ANNOUNCE_EVERY_S, MAX_MESSAGE_BYTES, Code, Count, RelayName
from captiond.daemon.outputs.types import OutputRoom
from captiond.errors import CaptiondError

_PART_BYTES = MAX_MESSAGE_BYTES // 2  # In base64 it grows by a third.
_MAX_WAITING = 64


class FetchPart(Struct, frozen=True, tag="fetch-part"):
    """A relay asks for the JSON of a lecture, or else of the catalogue, from byte `offset` on."""

    relay: RelayName
    number: Count
    lecture: str | None
    offset: Count


class Part(Struct, frozen=True, tag="part"):
    """The answer with this `number`. `digest` is of the whole. What may not be copied has no `data`."""

    number: int
    data: bytes
    more: bool
    digest: str


class TranslateCopy(Struct, frozen=True, tag="translate"):
    """A relay asks that a lecture which it may copy be translated."""

    relay: RelayName
    number: Count
    lecture: str
    language: Code


class Progress(Struct, frozen=True, tag="progress"):
    """The answer: how many sentences are `waiting`, if that is known, and the lecture's stamp now."""

    number: int
    waiting: int | None
    stamp: str


def digest(data: bytes | bytearray) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


class CopySource:
    """Reads the disk in tasks of its own. `answers` holds each relay's name and its message."""

    def __init__(self, room: OutputRoom, changed: Callable[[], None], answered: Callable[[], None]) -> None:
        # None if the room has no courses, or cannot read its store.
        self.digest: str | None = None
        self.answers: deque[tuple[str, bytes]] = deque(maxlen=_MAX_WAITING)
        self._room, self._changed, self._answered = room, changed, answered
        self._requests: asyncio.Queue[FetchPart | TranslateCopy] = asyncio.Queue(_MAX_WAITING)
        self._sending: tuple[str | None, bytes] | None = None

    def ask(self, request: FetchPart | TranslateCopy) -> None:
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
            answer = await (
                self._part(request) if isinstance(request, FetchPart) else self._translate(request)
            )
            self.answers.append((request.relay, msgspec.json.encode(answer)))
            self._answered()

    async def _part(self, request: FetchPart) -> Part:
        if request.offset and self._sending and self._sending[0] == request.lecture:
            whole = self._sending[1]
        else:
            whole = await self._read(request.lecture)
        end = request.offset + _PART_BYTES
        part = Part(request.number, whole[request.offset : end], end < len(whole), digest(whole))
        self._sending = (request.lecture, whole) if part.more else None
        return part

    async def _translate(self, request: TranslateCopy) -> Progress:
        """With no stamp, the relay has to do with the copy that it has."""
        with suppress(CaptiondError):
            if request.language in self._room.feed.translations.available and await self._stamp(
                request.lecture
            ):
                waiting = await self._room.translate_stored(request.lecture, request.language)
                return Progress(request.number, waiting, await self._stamp(request.lecture))
        return Progress(request.number, 0, "")

    async def _stamp(self, lecture: str) -> str:
        catalogue = await self._room.catalogue()
        return catalogue.stamps.get(lecture, "") if catalogue else ""

    async def _read(self, lecture: str | None) -> bytes:
        with suppress(CaptiondError):
            found = await (self._room.catalogue() if lecture is None else self._room.copy_of(lecture))
            return b"" if found is None else msgspec.json.encode(found)
        return b""
