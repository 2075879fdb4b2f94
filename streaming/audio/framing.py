"""What a recording's bytes say about its extent. FFmpeg reads part of many a file without complaint."""

import mmap
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Literal

_CHUNKED_FORMATS: dict[bytes, Literal["little", "big"]] = {b"RIFF": "little", b"FORM": "big"}
# A program that writes to a pipe cannot go back to fill in the size, and leaves a huge one.
_UNKNOWN_SIZE = 0x7F00_0000
_PADDING_BYTES = 4096
_OGG_PAGE = b"OggS\0"
_OGG_FIRST_PAGE = _OGG_PAGE + b"\x02"
_OGG_LAST_PAGE_FLAG = 4
_TAG = re.compile(rb"ID3[\x02-\x04]\0.([\0-\x7f]{4})|APETAGEX.{4}(.{4}).{7}[\0\x40\x80\xc0]", re.DOTALL)
_TAG_MATCH_BYTES = 24
# A search holds the GIL, so a long one would stop a daemon's rooms.
_SEARCH_BYTES = 1 << 18

_Data = mmap.mmap | bytes


@dataclass(frozen=True)
class MemoryFile:
    """A recording that is not on disk. Errors call it by its `name`."""

    name: str
    data: bytes = field(repr=False)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Part:
    """The bytes of one recording, in a file that may hold several end to end.

    Attributes:
        cut_short: Its framing promises more bytes than there are.
        overruns: Sound goes on past the length in its header, as when a recorder is not stopped properly.
    """

    start: int
    end: int
    cut_short: bool = False
    overruns: bool = False


def find_parts(path: Path | MemoryFile) -> list[Part]:
    """Split a chained Ogg file, or WAV, AIFF or MP4 files that were joined. FFmpeg may read only one."""
    with _mapped(path) as data:
        if data[:4] in _CHUNKED_FORMATS:
            return list(_chunked_parts(data))
        if data[:5] == _OGG_PAGE:
            spans = pairwise([*_ogg_links(data), len(data)])
            return [Part(start, end, _ogg_is_cut(data, start, end)) for start, end in spans]
        starts = list(_mp4_starts(data)) if data[4:8] == b"ftyp" else [0]
        return [Part(start, end) for start, end in pairwise([*starts, len(data)])]


def find_tags(path: Path | MemoryFile) -> list[range]:
    """Where the ID3 and APE tags are. They may hold pictures, and joined files have them in the middle."""
    tags = []
    with _mapped(path) as data:
        for start, id3_size, ape_size in [
            (found.start(), found[1], found[2])
            for first in range(0, len(data), _SEARCH_BYTES)
            for found in _TAG.finditer(data, first, first + _SEARCH_BYTES + _TAG_MATCH_BYTES)
            if found.start() < first + _SEARCH_BYTES
        ]:
            if id3_size:
                size = sum(byte << 7 * place for place, byte in enumerate(reversed(id3_size)))
                tags.append(range(start, start + 10 + size))
            else:  # This is the tag's footer.
                tags.append(range(start - int.from_bytes(ape_size, "little"), start + 32))
    return tags


def _mapped(path: Path | MemoryFile) -> AbstractContextManager[_Data]:
    if isinstance(path, MemoryFile):
        return nullcontext(path.data)
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _chunked_parts(data: _Data) -> Iterator[Part]:
    start = 0
    while True:
        size = int.from_bytes(data[start + 4 : start + 8], _CHUNKED_FORMATS[data[start : start + 4]])
        end = start + 8 + size + size % 2
        if data[end : end + 4] not in _CHUNKED_FORMATS:
            break
        yield Part(start, end)
        start = end
    # The size should leave out the first eight bytes, but some programs count them.
    cut_short = len(data) - start < size - 1 < _UNKNOWN_SIZE
    overruns = len(data) - end > _PADDING_BYTES and data[end : end + 3].upper() not in (
        b"ID3",
        b"APE",
        b"LIS",
    )
    yield Part(start, len(data), cut_short, overruns)


def _mp4_starts(data: _Data) -> Iterator[int]:
    box = 0
    while box < len(data):
        if data[box + 4 : box + 8] == b"ftyp":
            yield box
        size = int.from_bytes(data[box : box + 4])
        size = int.from_bytes(data[box + 8 : box + 16]) if size == 1 else size
        if size < 8:
            return
        box += size


def _ogg_links(data: _Data) -> Iterator[int]:
    """Each link begins with the first pages of all its streams."""
    yield (page := 0)
    while (page := data.find(_OGG_FIRST_PAGE + bytes(8), page + 1)) > 0:
        before = data.rfind(_OGG_PAGE, 0, page)
        if data[before : before + 6] != _OGG_FIRST_PAGE:
            yield page


def _ogg_is_cut(data: _Data, start: int, end: int) -> bool:
    page = data.rfind(_OGG_PAGE, start, end)
    if end - page < 27:
        return True
    table = page + 27
    page_end = table + data[table - 1] + sum(data[table : table + data[table - 1]])
    return page_end > end or (page_end < end and not data[page + 5] & _OGG_LAST_PAGE_FLAG)
