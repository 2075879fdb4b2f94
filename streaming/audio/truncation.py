"""Tells whether a recording has lost its end. FFmpeg reads most such files without complaint."""

import os
from pathlib import Path
from typing import BinaryIO, Literal

import av
from av.container import InputContainer

# These record their length. For others FFmpeg guesses it from the bit rate or from what is there.
_DECLARING_FORMATS = {"flac", "mov", "matroska", "mp3", "wv", "ape", "tta"}
_CHUNKED_FORMATS: dict[bytes, Literal["little", "big"]] = {b"RIFF": "little", b"FORM": "big"}
# A program that writes to a pipe cannot go back to fill in the size, and leaves a huge one.
_UNKNOWN_SIZE = 0x7F00_0000
_LONGEST_OGG_PAGE = 65_307


def declared_seconds(container: InputContainer) -> float | None:
    """Return the length that the file itself gives for its sound, where that can be trusted."""
    name = container.format.name.split(",")[0]
    track = container.streams.best("audio")
    if name not in _DECLARING_FORMATS or track is None:
        return None
    if name == "matroska":
        return _matroska_seconds(container, track.metadata.get("DURATION", ""))
    seconds = float((track.duration or 0) * (track.time_base or 0))
    if name == "mp3" and seconds * (track.codec_context.bit_rate or 0) / 8 < 1.01 * (container.size or 0):
        return None  # the length may be a guess from the size, as for joined files
    # A FLAC file whose start was cut off without re-encoding keeps its first length.
    return seconds - (container.start_time or 0) / av.time_base if name == "flac" else seconds


def _matroska_seconds(container: InputContainer, tag: str) -> float | None:
    """The file's length is that of its longest track; a track's own is in a tag, as 01:02:03.5."""
    start = (container.start_time or 0) / av.time_base
    try:
        hours, minutes, seconds = map(float, tag.split(":"))
    except ValueError:
        return None
    # Tools that shorten a file may copy the old tag.
    return min(3600 * hours + 60 * minutes + seconds, (container.duration or 0) / av.time_base) - start


def is_cut_short(path: Path) -> bool:
    """Check the framing of a WAV, AIFF or Ogg file, whose length FFmpeg takes from what is left of it."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(8)
        size = file.seek(0, os.SEEK_END)
        if order := _CHUNKED_FORMATS.get(head[:4]):
            # The size should leave out these eight bytes, but some programs count them.
            return size < int.from_bytes(head[4:], order) - 1 < _UNKNOWN_SIZE
        return head.startswith(b"OggS") and _ends_inside_ogg_page(file, size)


def _ends_inside_ogg_page(file: BinaryIO, size: int) -> bool:
    file.seek(max(size - _LONGEST_OGG_PAGE, 0))
    _, found, page = file.read().rpartition(b"OggS\0")
    if not found:
        return False
    if len(page) < 22:
        return True
    segments = page[21]
    return len(page) < 22 + segments + sum(page[22 : 22 + segments])
