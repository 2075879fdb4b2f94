"""Reading a request's query and body, and answering in JSON."""

from typing import TypeVar

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import Response

T = TypeVar("T")

_MAX_JSON_BYTES = 64 * 1024


def query_number(request: HTTPConnection, name: str) -> int | None:
    text = request.query_params.get(name)
    if text and not (text.isascii() and text.isdigit() and len(text) < 19):
        raise HTTPException(400, f"`{name}` must be a whole number, 0 or more.")
    return int(text) if text else None


async def read_body(request: Request, max_bytes: int = _MAX_JSON_BYTES) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > max_bytes:
                raise HTTPException(413, f"That is too big; send at most {max_bytes:,} bytes.")
    except ClientDisconnect:
        raise HTTPException(400, "The request was cut short.") from None
    return bytes(body)


async def read_json(request: Request, kind: type[T], max_bytes: int = _MAX_JSON_BYTES) -> T:
    try:
        return msgspec.json.decode(await read_body(request, max_bytes), type=kind)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"That is not the JSON that this takes: {str(error)[:200]}.") from None


def as_json(content: object) -> Response:
    return Response(msgspec.json.encode(content), media_type="application/json")
