"""OpenAI's transcription, translation and model routes."""

import math
import time
import zlib
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import AsyncExitStack, aclosing
from http import HTTPStatus

import msgspec
from msgspec.structs import replace
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse

from captiond.daemon.apis.form import Fields, read_form
from captiond.daemon.apis.recognition import Recognition, as_refusal
from captiond.daemon.apis.terms import terms_in_prompt, terms_of
from captiond.daemon.apis.upload import Upload, while_connected
from captiond.daemon.threads import in_thread
from captiond.daemon.web.messages import as_json
from captiond.errors import UsageError
from captiond.formats import render
from captiond.lines import joined
from captiond.protocol import Final

_FORMATS = ("json", "verbose_json", "text", "srt", "vtt")
_ERROR_TYPES = {429: "rate_limit_error", 500: "server_error", 503: "server_error"}
_LEAST_CONFIDENCE = 0.001


class OpenAiApi:
    def __init__(self, recognition: Recognition) -> None:
        self._recognition = recognition
        self._started = int(time.time())

    async def transcribe(self, request: Request) -> Response:
        return await self._answer(request, translate=False)

    async def translate(self, request: Request) -> Response:
        return await self._answer(request, translate=True)

    async def list_models(self, _: Request) -> Response:
        return as_json({"object": "list", "data": [self._model(self._recognition.model_name)]})

    async def describe_model(self, request: Request) -> Response:
        """Any name means the one that is loaded."""
        return as_json(self._model(request.path_params["model"]))

    def refuse(self, refusal: HTTPException) -> Response:
        return JSONResponse(_error(refusal), refusal.status_code, refusal.headers)

    def _model(self, name: str) -> dict[str, object]:
        return {"id": name, "object": "model", "created": self._started, "owned_by": "captiond"}

    async def _answer(self, request: Request, *, translate: bool) -> Response:
        if "room" in request.path_params:
            raise UsageError("only a live socket can caption into a room; leave out `room`")
        if not self._recognition.recogniser.translates_speech and translate:
            raise UsageError("the model cannot translate speech; use a multilingual Whisper, but not turbo")
        try:
            async with AsyncExitStack() as held:
                fields, file = await read_form(
                    request, held.enter_context(self._recognition.counting_upload())
                )
                format = _format(fields)
                terms = terms_of(_all(fields, "keywords")) + terms_in_prompt(fields.get("prompt", ""))
                upload = Upload(
                    self._recognition, file, language=_language(fields), terms=terms, translate=translate
                )
                finals = await held.enter_async_context(aclosing(upload.finals()))
                await anext(finals)
                if fields.get("stream", "").lower() == "true" and not translate:
                    release = BackgroundTask(held.pop_all().aclose)
                    return StreamingResponse(
                        _events(finals), media_type="text/event-stream", background=release
                    )
                heard = await while_connected(request, _collect(finals))
                return await in_thread(_document, heard, upload, fields, format, translate=translate)
        except Exception as error:  # noqa: BLE001 - whatever the recogniser raises
            raise as_refusal(error) from None


def _all(fields: Fields, name: str) -> list[str]:
    return [*fields.getlist(f"{name}[]"), *fields.getlist(name)]


def _format(fields: Fields) -> str:
    if (format := fields.get("response_format") or "json") not in _FORMATS:
        raise UsageError(f"`response_format` must be one of {', '.join(_FORMATS)}")
    return format


def _language(fields: Fields) -> str | None:
    """Of several that may be spoken, the model finds the one that is."""
    possible = _all(fields, "languages")
    return fields.get("language") or ("auto" if len(possible) > 1 else next(iter(possible), None))


def _error(refusal: HTTPException) -> dict[str, object]:
    status = refusal.status_code
    code = "invalid_api_key" if status == 401 else HTTPStatus(status).name.lower()
    kind = _ERROR_TYPES.get(status, "invalid_request_error")
    return {"error": {"message": refusal.detail, "type": kind, "param": None, "code": code}}


async def _collect(finals: AsyncIterator[Final | None]) -> list[Final]:
    return [final async for final in finals if final]


async def _events(finals: AsyncGenerator[Final | None, None]) -> AsyncIterator[bytes]:
    text = ""
    try:
        async for final in finals:
            if final:
                before, text = text, joined([text, final.text])
                yield _event({"type": "transcript.text.delta", "delta": text[len(before) :]})
    except Exception as error:  # noqa: BLE001 - The status has been sent already.
        yield _event(_error(as_refusal(error)))
    else:
        yield _event({"type": "transcript.text.done", "text": text}) + b"data: [DONE]\n\n"


def _event(content: object) -> bytes:
    return b"data: %s\n\n" % msgspec.json.encode(content)


def _document(
    finals: Sequence[Final], upload: Upload, fields: Fields, format: str, *, translate: bool
) -> Response:
    if format == "srt" or format == "vtt":
        cues = (replace(final, language=upload.language, speaker=None, turn=False) for final in finals)
        return PlainTextResponse("".join(render(cues, "srt" if format == "srt" else "vtt")))
    text = joined(final.text for final in finals)
    if format == "text":
        return PlainTextResponse(f"{text}\n")
    body: dict[str, object] = {
        "text": text,
        "usage": {"type": "duration", "seconds": math.ceil(upload.seconds)},
    }
    if format == "verbose_json":
        task = "translate" if translate else "transcribe"
        body |= {"task": task, "language": upload.language or "", "duration": round(upload.seconds, 3)}
        body["segments"] = [_segment(number, final) for number, final in enumerate(finals)]
        if "word" in _all(fields, "timestamp_granularities") and not translate:
            body["words"] = [
                {"word": word.text, "start": word.start, "end": word.end}
                for final in finals
                for word in final.words
            ]
    return as_json(body)


def _segment(number: int, final: Final) -> dict[str, object]:
    """Speech that was doubtful has been left out already, and tokens would mean nothing to a client."""
    encoded = final.text.encode()
    return {
        "id": number,
        "seek": 0,
        "start": final.start,
        "end": final.end,
        "text": joined([".", final.text])[1:],  # As Whisper's, with the space before it.
        "tokens": [],
        "temperature": 0.0,
        "avg_logprob": round(math.log(max(final.confidence, _LEAST_CONFIDENCE)), 4),
        "compression_ratio": round(len(encoded) / len(zlib.compress(encoded)), 4),
        "no_speech_prob": 0.0,
    }
