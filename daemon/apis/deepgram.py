"""Deepgram's live socket, /v1/listen."""

import hashlib
import re
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from http import HTTPStatus
from importlib.metadata import version

import msgspec
from msgspec import Struct
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response
from starlette.websockets import WebSocket

from captiond.daemon.apis.decoders import BareDecoder, ContainerDecoder, Decoder
from captiond.daemon.apis.recognition import Recognition
from captiond.daemon.apis.session import Session
from captiond.daemon.apis.terms import terms_of
from captiond.daemon.web.messages import query_number
from captiond.errors import UsageError
from captiond.protocol import Final, Word
from captiond.streaming.audio.pcm import Encoding

_BARE: dict[str, Encoding] = {"linear16": "s16le", "linear32": "f32le", "mulaw": "mulaw", "alaw": "alaw"}
_CONTAINERS = ("flac", "ogg-opus", "opus")
_LEAST_PAUSE_S = 0.3
# A partial has neither confidences nor times, but clients expect both.
_INTERIM_CONFIDENCE = 0.5
_MARKS = re.compile(r"^\W+|\W+$")


class _Control(Struct):
    type: str
    keyterms: list[str] | None = None


class DeepgramApi:
    def __init__(self, recognition: Recognition) -> None:
        self._recognition = recognition
        self._version = version("captiond")

    async def serve(self, socket: WebSocket) -> None:
        name = self._recognition.model_name
        model: dict[str, object] = {
            "model_uuid": str(uuid.uuid5(uuid.NAMESPACE_URL, name)),
            "model_info": {"name": name, "version": self._version, "arch": "captiond"},
        }
        with self._recognition.counting_socket():
            await _Exchange(self._recognition, socket, model).run()

    def refuse(self, refusal: HTTPException) -> Response:
        status = refusal.status_code
        code = "INVALID_AUTH" if status == 401 else HTTPStatus(status).name
        body = {"err_code": code, "err_msg": refusal.detail, "request_id": str(uuid.uuid4())}
        headers = {"dg-error": refusal.detail.encode("unicode_escape").decode(), **(refusal.headers or {})}
        return JSONResponse(body, status, headers)


class _Exchange:
    def __init__(self, recognition: Recognition, socket: WebSocket, model: dict[str, object]) -> None:
        query = socket.query_params
        self._subprotocol = next(
            (name for name in socket.scope["subprotocols"] if name in ("token", "bearer")), None
        )
        self._interim, self._vad_events = _is_on(socket, "interim_results"), _is_on(socket, "vad_events")
        self._pause_s = _pause_s(socket)
        self._utterance_gap_ms = query_number(socket, "utterance_end_ms")
        self._session = Session(
            recognition,
            socket,
            _decoder(socket),
            language="auto" if query.get("language") == "multi" else query.get("language"),
            terms=terms_of(query.getlist("keyterm")) + terms_of(query.getlist("keywords"), weighted=True),
            lock_step=False,
        )
        self._id, self._created, self._digest = str(uuid.uuid4()), datetime.now(UTC), hashlib.sha256()
        self._metadata = {"request_id": self._id, **model}
        self._shown = ""
        self._settled_s = self._last_word_s = 0.0
        self._announced_s: float | None = None
        self._interim_s: float | None = None
        self._turn_is_open = self._utterance_is_open = False

    async def run(self) -> None:
        await self._session.run(self, self._subprotocol)

    async def take(self, message: str | bytes) -> None:
        session = self._session
        if message and isinstance(message, bytes):
            self._digest.update(message)
            await session.hear(message)
            return
        try:
            # Older clients end with an empty message.
            control = msgspec.json.decode(message, type=_Control) if message else _Control("CloseStream")
        except (ValueError, RecursionError) as error:
            await session.then(
                partial(self._send_error, "SchemaError", f"That is not a control message: {error}")
            )
            return
        if control.type == "Finalize":
            await session.flush(partial(self._send_flushed, from_finalize=True))
        elif control.type == "CloseStream":
            await session.flush(self._send_last, last=True)
        elif control.type == "Configure":
            await session.then(partial(self._configure, control.keyterms))

    async def tell(self, finals: Sequence[Final]) -> None:
        session = self._session
        if self._vad_events and session.speech_began_s != self._announced_s:
            self._announced_s = session.speech_began_s
            await session.send({"type": "SpeechStarted", "channel": [0, 1], "timestamp": self._announced_s})
        quiet_s = session.heard_s - session.last_speech_s
        paused = not session.partial and self._pause_s is not None and quiet_s >= self._pause_s
        for final in finals:
            await self._send_final(final, speech_final=paused and final is finals[-1])
        if paused and self._turn_is_open:
            await self._send_final(None, speech_final=True)
        if self._interim and session.partial not in ("", self._shown):
            await self._send_interim()
        gap_ms = 1000 * min(quiet_s, session.heard_s - self._last_word_s)
        wanted_ms = self._utterance_gap_ms
        if wanted_ms and gap_ms >= wanted_ms and self._utterance_is_open and not session.partial:
            self._utterance_is_open = False
            await session.send(
                {"type": "UtteranceEnd", "channel": [0, 1], "last_word_end": self._last_word_s}
            )

    async def explain(self, refusal: HTTPException) -> None:
        await self._send_error(HTTPStatus(refusal.status_code).name, refusal.detail)

    async def _send_flushed(self, finals: Sequence[Final], *, from_finalize: bool) -> None:
        """There is always a last result, if only an empty one, since a client may be waiting for it."""
        for final in finals[:-1]:
            await self._send_final(final, speech_final=False)
        await self._send_final(finals[-1] if finals else None, speech_final=True, from_finalize=from_finalize)

    async def _send_last(self, finals: Sequence[Final]) -> None:
        await self._send_flushed(finals, from_finalize=False)
        await self._session.send(
            {
                "type": "Metadata",
                "transaction_key": "deprecated",
                "request_id": self._id,
                "sha256": self._digest.hexdigest(),
                "created": self._created.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
                "duration": self._session.heard_s,
                "channels": 1,
            }
        )

    async def _configure(self, keyterms: list[str] | None) -> None:
        reply: dict[str, object] = {"type": "ConfigureSuccess"}
        try:
            if keyterms is not None:
                self._session.set_terms(terms_of(keyterms))
                reply["keyterms"] = keyterms
        except UsageError as error:
            code = "CONFIGURE_KEYTERM_LIMIT_EXCEEDED"
            reply = {"type": "ConfigureFailure", "code": code, "description": str(error)}
        await self._session.send(reply | {"request_id": self._id})

    async def _send_error(self, variant: str, description: str) -> None:
        await self._session.send({"type": "Error", "variant": variant, "description": description})

    async def _send_final(
        self, final: Final | None, *, speech_final: bool, from_finalize: bool = False
    ) -> None:
        if final:
            self._last_word_s, self._utterance_is_open = final.end, True
        final = final or Final(0, "", self._settled_s, self._settled_s, 0.0, ())
        end_s = max(self._settled_s, final.end, self._session.heard_s if speech_final else 0.0)
        flags = {"is_final": True, "speech_final": speech_final, "from_finalize": from_finalize}
        await self._send_results(final.text, final.confidence, final.words, end_s, flags)
        self._shown, self._interim_s = "", None
        self._settled_s, self._turn_is_open = end_s, not speech_final

    async def _send_interim(self) -> None:
        self._shown, end_s = self._session.partial, self._session.heard_s
        if self._interim_s is None:
            self._interim_s = max(self._settled_s, self._session.speech_began_s or 0.0)
        start_s, texts = self._interim_s, self._shown.split()
        times = [round(start_s + (end_s - start_s) * at / len(texts), 3) for at in range(len(texts) + 1)]
        words = [Word(text, times[at], times[at + 1], _INTERIM_CONFIDENCE) for at, text in enumerate(texts)]
        flags = {"is_final": False, "speech_final": False, "from_finalize": False}
        await self._send_results(self._shown, _INTERIM_CONFIDENCE, words, end_s, flags)

    async def _send_results(
        self, text: str, confidence: float, words: Sequence[Word], end_s: float, flags: dict[str, bool]
    ) -> None:
        start_s = min([self._settled_s, *(word.start for word in words[:1])])
        alternative = {"transcript": text, "confidence": confidence, "words": [*map(_as_word, words)]}
        await self._session.send(
            {
                "type": "Results",
                "channel_index": [0, 1],
                "start": round(start_s, 3),
                "duration": round(max(0.0, end_s - start_s), 3),
                **flags,
                "channel": {"alternatives": [alternative]},
                "metadata": self._metadata,
            }
        )


def _as_word(word: Word) -> dict[str, object]:
    return {
        "word": _MARKS.sub("", word.text).lower() or word.text,
        "start": word.start,
        "end": word.end,
        "confidence": word.confidence,
        "punctuated_word": word.text,
    }


def _is_on(socket: WebSocket, name: str) -> bool:
    return socket.query_params.get(name, "").lower() == "true"


def _pause_s(socket: WebSocket) -> float | None:
    if socket.query_params.get("endpointing", "").lower() == "false":
        return None
    milliseconds = 0 if _is_on(socket, "endpointing") else query_number(socket, "endpointing")
    return max(_LEAST_PAUSE_S, (milliseconds or 0) / 1000)


def _decoder(socket: WebSocket) -> Decoder:
    encoding, channels = socket.query_params.get("encoding"), query_number(socket, "channels") or 1
    if _is_on(socket, "multichannel") and channels > 1:
        raise UsageError("`multichannel` is not offered; open a socket for each channel")
    if not encoding or encoding in _CONTAINERS:
        return ContainerDecoder()
    if encoding not in _BARE:
        raise UsageError(f"`encoding` must be one of {', '.join(_BARE)}; leave it out for a container")
    if (rate := query_number(socket, "sample_rate")) is None:
        raise UsageError("`encoding` needs `sample_rate` too")
    return BareDecoder(rate, channels, _BARE[encoding])
