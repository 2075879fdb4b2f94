"""What every API shares: the loaded model, the limits on its use, and the rule that rooms come first."""

from __future__ import annotations

import asyncio
import logging
import os
import time
import traceback
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from weakref import WeakValueDictionary

from prometheus_client import CollectorRegistry, Counter, Gauge
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from captiond.daemon.apis.mixer import RoomMixer
from captiond.daemon.audio.backlog import RATE
from captiond.daemon.rooms.room import Room
from captiond.daemon.settings.serve import Settings
from captiond.daemon.threads import Worker, in_thread
from captiond.decoder.scoring.terms import Term
from captiond.errors import CaptiondError
from captiond.streaming.glossary.reading import read_glossary

if TYPE_CHECKING:
    from captiond.streaming.recogniser import Recogniser

log = logging.getLogger("captiond")
T = TypeVar("T")

MEGABYTE = 1_000_000
_MOST_LANES = 4
# A room with this much audio waiting is about to lower its accuracy.
_BEHIND_S = 1.0
_LOOK_AGAIN_S = 0.05
_WARN_EVERY_S = 60.0
_HUNG_S = 300.0
_RETRY = {"Retry-After": "5"}


class Recognition:
    """`settings` reads those in force, and `rooms` may change meanwhile."""

    def __init__(
        self, settings: Callable[[], Settings], rooms: Mapping[str, Room], registry: CollectorRegistry
    ) -> None:
        self.rooms = rooms
        self._settings = settings
        self._recogniser: Recogniser | None = None
        self._glossary: Sequence[Term] = ()
        self._mixers: WeakValueDictionary[Room, RoomMixer] = WeakValueDictionary()
        self._sockets = self._uploads = self._upload_bytes = 0
        self._warn_after = 0.0
        spare_cores = (os.cpu_count() or 1) - len(settings().rooms)
        self._live_lanes = asyncio.Semaphore(max(1, min(_MOST_LANES, spare_cores)))
        self._workers: list[Worker] = []
        self._upload_lane = asyncio.Lock()
        for name, meaning, read in [
            ("sockets", "Open sockets of the speech APIs.", lambda: self._sockets),
            ("uploads", "Uploads that are arriving or being recognised.", lambda: self._uploads),
            ("upload_bytes", "The memory set aside for those uploads.", lambda: self._upload_bytes),
        ]:
            Gauge(f"captiond_api_{name}", meaning, registry=registry).set_function(read)
        self.heard = Counter(
            "captiond_api_audio_seconds", "Audio that the speech APIs dealt with.", registry=registry
        )
        self._dropped = Counter(
            "captiond_api_dropped_audio_seconds", "Their live audio lost to overload.", registry=registry
        )

    async def start(self, recogniser: Recogniser) -> None:
        """With rooms, a glossary is a room's own. With none, it is for every client."""
        if not self.settings.rooms and (path := self.settings.recognition.glossary):
            self._glossary = await in_thread(read_glossary, path)
        self._recogniser = recogniser

    @property
    def settings(self) -> Settings:
        return self._settings()

    @property
    def recogniser(self) -> Recogniser:
        if self._recogniser is None:
            raise HTTPException(503, "The model is still loading; try again shortly.", _RETRY)
        return self._recogniser

    @property
    def model_name(self) -> str:
        """Of a folder, only the last part."""
        name = self.recogniser.name
        return Path(name).name if Path(name).is_absolute() else name

    def terms_for(self, own: Sequence[Term]) -> Sequence[Term]:
        """Terms are only hints, so where the operator has ruled out beam search, they are not refused."""
        return () if self.settings.recognition.decoding == "greedy" else (*own, *self._glossary)

    def count_dropped(self, seconds: float) -> None:
        self._dropped.inc(seconds)
        if time.monotonic() > self._warn_after:  # A meeting's sockets all fall behind together.
            self._warn_after = time.monotonic() + _WARN_EVERY_S
            log.warning("The speech APIs cannot keep up, and are skipping live audio. Try a smaller model.")

    def mixer_of(self, room: Room) -> RoomMixer:
        return self._mixers.setdefault(room, RoomMixer(room.intake))

    @contextmanager
    def counting_socket(self) -> Iterator[None]:
        if self._sockets >= (most := self.settings.api_max_sockets):
            raise HTTPException(429, f"All {most} sockets are in use; raise `api_max_sockets`.", _RETRY)
        self._sockets += 1
        try:
            yield
        finally:
            self._sockets -= 1

    @contextmanager
    def counting_upload(self) -> Iterator[Callable[[int], None]]:
        """Yield a function that makes sure of memory for an upload of so many bytes in all."""
        if self._uploads >= (most := self.settings.api_max_uploads):
            raise HTTPException(429, f"There are {most} uploads under way; try again later.", _RETRY)
        reserved = 0

        def reserve(size: int) -> None:
            nonlocal reserved
            megabytes, more = self.settings.api_upload_mb, max(0, size - reserved)
            if size > megabytes * MEGABYTE:
                remedy = "compress or split the recording, or raise `api_upload_mb`"
                raise HTTPException(413, f"An upload may have at most {megabytes:g} MB; {remedy}.")
            if self._upload_bytes + more > megabytes * MEGABYTE:
                raise HTTPException(429, "Other uploads are using the memory; try again later.", _RETRY)
            reserved += more
            self._upload_bytes += more

        self._uploads += 1
        try:
            yield reserve
        finally:
            self._uploads -= 1
            self._upload_bytes -= reserved

    async def take_live_step(self, step: Callable[[], T]) -> T:
        """Sockets share a few threads, since each thread that has run the model keeps memory of its own."""
        async with self.turn(live=True):
            worker = self._workers.pop() if self._workers else Worker("speech API", low_priority=True)
            try:
                result = await worker.call(step)
            except BaseException:
                worker.close()  # It may have hung.
                raise
            self._workers.append(worker)
            return result

    @asynccontextmanager
    async def turn(self, *, live: bool) -> AsyncIterator[None]:
        """Wait for the right to take one step. A thread's priority does nothing on a Mac or a GPU."""
        async with self._live_lanes if live else self._upload_lane:
            while any(map(_is_behind, self.rooms.values())):
                await asyncio.sleep(_LOOK_AGAIN_S)
            async with asyncio.timeout(_HUNG_S):
                yield


def _is_behind(room: Room) -> bool:
    captioner = room.captioner
    waiting_s = captioner.queued_samples / RATE - captioner.done_s
    return waiting_s > _BEHIND_S and not (captioner.hung or captioner.given_up)


def as_refusal(error: Exception) -> HTTPException:
    """What to tell a client of any failure."""
    traceback.clear_frames(error.__traceback__)  # They may be in a cycle, and hold a whole upload.
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, ClientDisconnect):
        return HTTPException(400, "The request was cut short.")
    if isinstance(error, CaptiondError):
        return HTTPException(400, str(error))
    # Not its message, which may quote what was said.
    place = traceback.extract_tb(error.__traceback__)[-1]
    log.error(
        "A speech API's request raised %s at %s:%s.", type(error).__name__, place.filename, place.lineno
    )
    return HTTPException(500, "Recognition failed; the server's log says where.")
