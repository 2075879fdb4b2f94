"""Reads an upload's form into memory. Starlette's own reader would put a large file on the disk."""

import asyncio
import io
from collections.abc import Callable

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import Request

from captiond.streaming.audio.framing import MemoryFile

Fields = ImmutableMultiDict[str, str]

_MOST_PARTS = 1100
_MOST_FIELD_BYTES = 64 * 1024
_MOST_NAME = 100
_STALL_S = 30.0
_ADVICE = "Send multipart/form-data, with the recording as `file`."


async def read_form(request: Request, reserve: Callable[[int], None]) -> tuple[Fields, MemoryFile]:
    """Return the fields and the `file`. `reserve` is told each size that the body will reach."""
    reserve(declared := int(request.headers.get("Content-Length", 0)))
    kind, options = parse_options_header(request.headers.get("Content-Type"))
    if kind != b"multipart/form-data" or not options.get(b"boundary"):
        raise HTTPException(400, _ADVICE)
    form, size, chunks = _Form(declared), 0, request.stream()
    try:
        parser = form.parser(options[b"boundary"])
        while chunk := await asyncio.wait_for(anext(chunks, b""), _STALL_S):
            reserve(size := size + len(chunk))
            parser.write(chunk)
    except FormParserError as error:
        raise HTTPException(400, f"The form cannot be read ({str(error)[:200]}). {_ADVICE}") from None
    except TimeoutError:
        raise HTTPException(408, "The upload stalled; send it again.") from None
    if form.file is None:
        raise HTTPException(400, f"There is no `file`, or it is cut short. {_ADVICE}")
    return Fields(form.fields), form.file


class _Form:
    def __init__(self, declared_bytes: int) -> None:
        self.fields: list[tuple[str, str]] = []
        self.file: MemoryFile | None = None
        self._declared_bytes = declared_bytes
        self._header = b""
        self._options: dict[bytes, bytes] = {}
        self._content = io.BytesIO()

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": self._add_to_header,
                "on_header_value": self._add_to_header,
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_content,
                "on_part_data": self._add_to_content,
                "on_part_end": self._end_part,
            },
        )

    @property
    def _is_file(self) -> bool:
        return self._options.get(b"name") == b"file" and self.file is None

    def _add_to_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _end_header(self) -> None:
        header, self._header = self._header, b""
        if header.lower().startswith(b"content-disposition"):
            self._options = parse_options_header(header)[1]

    def _begin_content(self) -> None:
        # All at once, since a buffer that grows leaves its earlier copies behind in the heap.
        self._content = io.BytesIO(bytes(self._declared_bytes if self._is_file else 0))

    def _add_to_content(self, data: bytes, start: int, end: int) -> None:
        self._content.write(data[start:end])
        if self._content.tell() > _MOST_FIELD_BYTES and not self._is_file:
            raise FormParserError(f"a field has over {_MOST_FIELD_BYTES:,} bytes")

    def _end_part(self) -> None:
        self._content.truncate()
        content = self._content.getvalue()  # Unlike `read`, this makes no copy.
        if self._is_file:
            self.file = MemoryFile(_text(self._options.get(b"filename", b""))[:_MOST_NAME] or "file", content)
        elif len(self.fields) < _MOST_PARTS:
            self.fields.append((_text(self._options.get(b"name", b"")), _text(content)))
        else:
            raise FormParserError(f"it has over {_MOST_PARTS} parts")
        self._options = {}


def _text(data: bytes) -> str:
    return data.decode(errors="replace")
