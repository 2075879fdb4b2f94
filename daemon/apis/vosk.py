"""Vosk's WebSocket, as Jigasi, BigBlueButton and Nextcloud Talk use it."""

from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse, Response
from starlette.websockets import WebSocket

from captiond.daemon.apis.decoders import BareDecoder
from captiond.daemon.apis.recognition import Recognition
from captiond.daemon.apis.session import Session
from captiond.daemon.apis.terms import terms_of
from captiond.daemon.audio.backlog import RATE
from captiond.daemon.web.messages import query_number
from captiond.errors import UsageError
from captiond.lines import joined
from captiond.protocol import Final

# FreeSWITCH offers it, and BigBlueButton republishes every reply that it gets.
_AUDIO_FORK = "audio.drachtio.org"


class _Config(Struct):
    sample_rate: float | None = None
    language: str | None = None
    words: bool | None = None
    phrase_list: list[str] | None = None


class _Control(Struct):
    config: _Config | None = None
    reset: Any = None
    eof: Any = None


class VoskApi:
    def __init__(self, recognition: Recognition) -> None:
        self._recognition = recognition

    async def serve(self, socket: WebSocket) -> None:
        with self._recognition.counting_socket():
            await _Exchange(self._recognition, socket).run()

    def refuse(self, refusal: HTTPException) -> Response:
        return PlainTextResponse(f"{refusal.detail}\n", refusal.status_code, refusal.headers)


class _Exchange:
    """Jigasi fails on a reply without `partial` or `text`, and Nextcloud reads just one for a message."""

    def __init__(self, recognition: Recognition, socket: WebSocket) -> None:
        query = socket.query_params
        self._forked = _AUDIO_FORK in socket.scope["subprotocols"]
        self._lock_step = not self._forked and query.get("replies") != "changes"
        self._session = Session(
            recognition,
            socket,
            BareDecoder(query_number(socket, "sample_rate") or RATE),
            language=query.get("language"),
            terms=terms_of(query.getlist("keyterm")),
            lock_step=self._lock_step,
        )
        self._confirms = query.get("replies") == "all"
        self._with_words = True
        self._unsent: deque[Final] = deque()
        self._shown = ""
        self._caption_s: float | None = None

    async def run(self) -> None:
        await self._session.run(self, _AUDIO_FORK if self._forked else None)

    async def take(self, message: str | bytes) -> None:
        session = self._session
        if isinstance(message, bytes):
            await session.hear(message)
            if self._lock_step:
                await session.then(self._reply)
            return
        try:
            control = msgspec.json.decode(message, type=_Control, strict=False)
        except (ValueError, RecursionError) as error:
            raise UsageError(f"send audio as binary messages, and all else as Vosk's JSON: {error}") from None
        if control.config:
            await self._configure(control.config)
        if control.eof or control.reset:
            await session.flush(self._send_all, last=bool(control.eof))

    async def tell(self, finals: Sequence[Final]) -> None:
        self._unsent += finals
        while not self._lock_step and (self._unsent or self._session.partial not in ("", self._shown)):
            await self._reply()

    async def explain(self, refusal: HTTPException) -> None:
        if self._forked:
            await self._session.send({"errorCode": refusal.status_code, "errorMessage": refusal.detail})

    async def _configure(self, config: _Config) -> None:
        session = self._session
        if config.sample_rate is not None:
            await session.set_decoder(BareDecoder(config.sample_rate))
        if config.words is not None:
            self._with_words = config.words
        if config.phrase_list is not None:
            session.set_terms(terms_of(phrase for phrase in config.phrase_list if phrase != "[unk]"))
        if config.language:
            await session.flush(partial(self._set_language, config.language, confirm=self._confirms))
        self._confirms = True

    async def _set_language(self, language: str, finals: Sequence[Final], *, confirm: bool) -> None:
        """Nextcloud waits for an answer to a later `config`; from version 3, to the first one too."""
        await self.tell(finals)
        try:
            self._session.set_language(language)
        except UsageError:
            if not confirm:
                raise
            await self._session.send({"success": False})
        else:
            if confirm:
                await self._session.send({"success": True})

    async def _reply(self) -> None:
        if self._unsent:
            await self._send_text([self._unsent.popleft()])
        else:
            self._shown = self._session.partial
            await self._session.send({"partial": self._shown} | self._times())

    async def _send_all(self, last: Sequence[Final]) -> None:
        finals, self._unsent = [*self._unsent, *last], deque()
        await self._send_text(finals)

    async def _send_text(self, finals: Sequence[Final]) -> None:
        reply: dict[str, object] = {"text": joined(final.text for final in finals)}
        if self._with_words and finals:
            reply["result"] = [
                {"word": word.text, "start": word.start, "end": word.end, "conf": word.confidence}
                for final in finals
                for word in final.words
            ]
        reply |= self._times(finals[0].start if finals else None)
        self._shown, self._caption_s = "", None
        await self._session.send(reply)

    def _times(self, start_s: float | None = None) -> dict[str, float]:
        """BigBlueButton tells captions apart by `time_begin`, so a final keeps that of its partials."""
        if not self._forked:
            return {}
        if self._caption_s is None:
            self._caption_s = self._session.heard_s if start_s is None else start_s
        return {"time_begin": self._caption_s, "time_end": self._session.heard_s}
