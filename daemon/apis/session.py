"""One socket's live recognition. It reads ahead of the recogniser, so that it knows how late that is."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Protocol, TypeVar

import msgspec
from starlette.exceptions import HTTPException
from starlette.websockets import WebSocket

from captiond.daemon.apis.decoders import Decoder
from captiond.daemon.apis.mixer import RoomMixer
from captiond.daemon.apis.recognition import Recognition, as_refusal
from captiond.daemon.audio.backlog import CAPACITY_SAMPLES, RATE, Audio, Backlog, Barrier, Skip
from captiond.daemon.web.sockets import CLOSED, connection_of, receive
from captiond.decoder.scoring.terms import Term
from captiond.decoder.types import Floats
from captiond.protocol import Final
from captiond.streaming.gated_stream import GatedStream

T = TypeVar("T")

_MOST_ACTIONS = 5000
# Jigasi leaves sockets behind that it never uses.
_UNUSED_S = 60.0
# A client that has sent nothing for this long has been muted, so its caption gets no more words.
_STALL_S = 2.0
# A silent socket's audio is dealt with in pieces of this length, since each piece has a fixed cost.
_GATHER_S = 0.3
_ROOM_GATHER_S = 0.1  # The mix waits for every socket.
_HURRY_ABOVE_S, _HURRY_UNTIL_S = 2.0, 0.5
_MOST_REASON_BYTES = 123


class Dialect(Protocol):
    """What an API says on its socket."""

    async def take(self, message: str | bytes) -> None:
        """Pass a client's message on to the session."""

    async def tell(self, finals: Sequence[Final]) -> None:
        """The session has got further."""

    async def explain(self, refusal: HTTPException) -> None:
        """The socket is about to be closed for this reason."""


class Session:
    """What it is asked to do is queued, and done in order.

    With `lock_step`, the client waits for a reply to each message, and gets none otherwise.

    Raises:
        UsageError: The model does not speak the language.
    """

    def __init__(
        self,
        recognition: Recognition,
        socket: WebSocket,
        decoder: Decoder,
        *,
        language: str | None,
        terms: Sequence[Term],
        lock_step: bool,
    ) -> None:
        self._recognition, self._socket, self._decoder = recognition, socket, decoder
        self._lock_step = lock_step
        self._room = recognition.rooms.get(socket.path_params.get("room", ""))
        language = language or (self._room.captioner.language if self._room else None)
        self._gated = GatedStream(recognition.recogniser.stream(language=language))
        self._new_terms: Sequence[Term] | None = None
        self.set_terms(terms)
        self._backlog = Backlog()
        self._actions: deque[Callable[[], Awaitable[None]]] = deque()
        self._has_work, self._has_room = asyncio.Event(), asyncio.Event()
        self._in_hand: Audio | None = None
        self._mixer: RoomMixer | None = None
        self._finishing = self._unflushed = self._hurried = self._idle = False

    @property
    def partial(self) -> str:
        return self._gated.partial

    @property
    def heard_s(self) -> float:
        return self._gated.heard / RATE

    @property
    def speech_began_s(self) -> float | None:
        return None if self._gated.speech_began is None else self._gated.speech_began / RATE

    @property
    def last_speech_s(self) -> float:
        return self._gated.last_speech / RATE

    async def run(self, dialect: Dialect, subprotocol: str | None = None) -> None:
        """Accept the socket, and serve it until it closes."""
        await self._socket.accept(subprotocol)
        tasks = [asyncio.create_task(self._read(dialect)), asyncio.create_task(self._work(dialect))]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in tasks:
                task.cancel()
            error, *_ = (task.exception() for task in done)
            if isinstance(error, Exception) and not isinstance(error, CLOSED):
                await self._refuse(dialect, as_refusal(error))
        finally:
            for task in tasks:
                task.cancel()
            await self._release()

    async def hear(self, data: bytes) -> None:
        if self._gated.is_open or not self._decoder.hold(data, _ROOM_GATHER_S if self._room else _GATHER_S):
            await self._queue(self._decoder.feed(data))

    async def set_decoder(self, decoder: Decoder) -> None:
        await self._queue(self._decoder.flush(last=True))
        self._decoder = decoder

    async def flush(
        self, answer: Callable[[Sequence[Final]], Awaitable[None]], *, last: bool = False
    ) -> None:
        """End the caption after the audio so far. Its finals go to `answer`, in place of `tell`.

        After the `last`, the client's messages are ignored, and the socket is closed.
        """

        async def end_caption() -> None:
            await answer(await self._skip(0))
            if last:
                await self._socket.close()

        await self._queue(self._decoder.flush(last=last))
        self._finishing = last
        await self.then(end_caption)

    async def then(self, action: Callable[[], Awaitable[None]]) -> None:
        """Take this action once all that was asked before it is done."""
        if self._lock_step and self._idle and not self._backlog:
            await action()
            return
        self._actions.append(action)
        self._backlog.put(Barrier(self._has_room.set))
        self._has_work.set()

    def set_terms(self, terms: Sequence[Term]) -> None:
        """They are prepared only once there is a sound, since many sockets never carry one."""
        of_room = self._room.glossary.terms if self._room else ()
        self._new_terms = self._recognition.terms_for((*terms, *of_room))

    def set_language(self, language: str) -> None:
        """Call it only in answer to a flush. Raises UsageError if the model does not speak it."""
        self._gated.stream.set_language(language)

    async def send(self, message: object) -> None:
        await self._socket.send_text(msgspec.json.encode(message).decode())

    async def _read(self, dialect: Dialect) -> None:
        try:
            message = await asyncio.wait_for(receive(self._socket), _UNUSED_S)
        except TimeoutError:
            raise HTTPException(408, f"Nothing was sent for {_UNUSED_S:.0f} s.") from None
        connection, confirm = connection_of(self._socket), self._socket.state.confirm
        while True:
            confirm(self._socket)
            if not self._finishing:
                await dialect.take(message)
            await self._wait_for_room()
            if not (self._lock_step or self._gated.is_open or self._room):
                await connection.gather(_GATHER_S)
            message = await receive(self._socket)

    async def _queue(self, audio: AsyncIterator[Floats]) -> None:
        async for samples in audio:
            if not len(samples):
                continue
            if self._room:
                self._mixer = self._mixer or self._recognition.mixer_of(self._room)
                await self._mixer.add(self, samples)
            if self._lag_s > self._recognition.settings.max_lag and self._backlog.samples > RATE:
                self._recognition.count_dropped(self._backlog.samples / RATE)
                self._backlog.shed()
            self._backlog.push(samples, time.monotonic(), can_wait=True)
            self._has_work.set()
            await self._wait_for_room()

    async def _wait_for_room(self) -> None:
        while self._backlog.samples >= CAPACITY_SAMPLES or len(self._actions) >= _MOST_ACTIONS:
            self._has_room.clear()
            await self._has_room.wait()

    async def _work(self, dialect: Dialect) -> None:
        while True:
            if not self._backlog:
                await self._wait_for_work()
                continue
            match self._backlog.take():
                case Audio() as audio:
                    self._has_room.set()
                    await dialect.tell(await self._recognise(audio))
                case Skip(samples):
                    await dialect.tell(await self._skip(samples))
                case Barrier(reached):
                    await self._actions.popleft()()
                    reached()
            if self._backlog:
                await asyncio.sleep(0)  # Silence needs no thread, so nothing above need have yielded.

    async def _wait_for_work(self) -> None:
        self._has_work.clear()
        if self._lock_step or not (self._unflushed and self._gated.is_open):
            self._idle = True
            await self._has_work.wait()
            self._idle = False
            return
        with suppress(TimeoutError):
            await asyncio.wait_for(self._has_work.wait(), _STALL_S)
        if not self._backlog:
            self._backlog.put(Skip(0))

    async def _recognise(self, audio: Audio) -> list[Final]:
        self._recognition.heard.inc(len(audio.samples) / RATE)
        self._unflushed = True
        if not self._gated.offer(audio.samples):
            return []
        self._in_hand = audio
        finals = await self._step(self._gated.recognise)
        self._hurried = self._lag_s > (_HURRY_UNTIL_S if self._hurried else _HURRY_ABOVE_S)
        self._in_hand = None
        return finals

    @property
    def _lag_s(self) -> float:
        """Audio that comes faster than speech was not just said, so it is never late."""
        if self._in_hand is None or self._in_hand.recorded or self._backlog.has_recording:
            return 0.0
        return time.monotonic() - self._in_hand.arrived

    async def _skip(self, samples: int) -> list[Final]:
        if not (samples or self._unflushed):
            return []
        self._unflushed = False
        return await self._step(partial(self._gated.flush, samples))

    async def _step(self, work: Callable[[], T]) -> T:
        stream, terms, self._new_terms = self._gated.stream, self._new_terms, None

        def step() -> T:
            if terms is not None:
                stream.set_glossary(terms)
            stream.set_overload_level(2 * self._hurried)
            return work()

        return await self._recognition.take_live_step(step)

    async def _refuse(self, dialect: Dialect, refusal: HTTPException) -> None:
        await dialect.explain(refusal)
        reason = refusal.detail.encode(errors="replace")[:_MOST_REASON_BYTES].decode(errors="ignore")
        await self._socket.close(1011 if refusal.status_code == 500 else 1008, reason)

    async def _release(self) -> None:
        if self._mixer:
            self._mixer.remove(self)
        self._actions.clear()
        self._backlog.shed()
        await self._decoder.close()
