"""Reads the sound of any local file that FFmpeg understands."""

import io
import logging
import os
import stat
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import av
from av.container import InputContainer

from captiond.decoder.types import Floats
from captiond.errors import AudioError, UsageError
from captiond.streaming.audio.conditioning import Channels
from captiond.streaming.audio.framing import MemoryFile, Part, find_parts, find_tags
from captiond.streaming.audio.track_reader import (
    BARE_FORMATS,
    SLACK_SECONDS,
    Account,
    Hole,
    TrackReader,
    format_name,
)

logger = logging.getLogger("captiond")

# Before version 19, PyAV refuses tags that are not UTF-8 unless it is told otherwise; 19 has no such option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
_WHOLE = Part(0, 0)
# What comes from elsewhere may not be a playlist, which would have FFmpeg open this computer's files.
_SELF_CONTAINED = "aac,ac3,aiff,amr,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav,wv"
_FOREIGN = {"protocol_whitelist": "none", "format_whitelist": _SELF_CONTAINED}
# FFmpeg would study seconds of a stream before it gave any. A live WAV header cannot know the length.
_LIVE = {"formatprobesize": "16384", "probesize": "2048", "max_size": "2048", "ignore_length": "1"}


def read_audio(
    path: str | os.PathLike[str] | MemoryFile, channel: Channels = None, track: int | None = None
) -> Generator[Floats, None, None]:
    """Yield a file's sound as blocks of 16 kHz mono samples. Channels and sound tracks count from 1.

    For a tuple of channels, the blocks are (samples, channels).

    Raises:
        AudioError: The file is missing, empty or not audio. If it is cut short or damaged, this is raised
            after all the audio that could be read.
        UsageError: The file has no such channel or track.
    """
    path, account = path if isinstance(path, MemoryFile) else Path(path), Account()
    searchable = isinstance(path, MemoryFile) or path.is_file()
    for part in _parts(path):
        try:
            container = _open(path, part)
        except AudioError:
            if not part.start:
                raise
            raise AudioError(_cut_short(path, account)) from None
        with container:
            try:
                stream = _choose_track(path, container, track, announce=not part.start)
                if stream.codec_context is None:
                    raise AudioError("its sound is in a format that FFmpeg does not know; export it again")
                tags = find_tags(path) if format_name(container) in BARE_FORMATS and searchable else ()
                yield from filter(len, TrackReader(container, stream, account, tags).blocks(channel))
            except (AudioError, UsageError) as error:
                raise type(error)(f"{path}: {error}") from None
            account.cut_short |= part.cut_short or (part.overruns and format_name(container) != "wav")
    _report(path, account)


def read_stream(file: io.RawIOBase) -> Generator[Floats, None, None]:
    """Yield the sound of a file that is still arriving, without waiting for more of it than is needed.

    Raises:
        AudioError: It is not audio.
    """
    try:
        container = av.open(file, "r", container_options=_FOREIGN | _LIVE, **_ANY_TAGS)
    except (av.FFmpegError, OSError):
        raise AudioError("the audio is not WAV, Ogg, WebM, FLAC or MP3; name its `encoding`") from None
    with container:
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            raise AudioError("the stream has no sound that FFmpeg knows")
        yield from filter(len, TrackReader(container, container.streams.audio[0], Account(), ()).blocks(None))


def duration_seconds(path: str | os.PathLike[str] | MemoryFile) -> float | None:
    """Return how long a file says it is, if it says.

    Raises:
        AudioError: The file is missing, empty or not audio.
    """
    path = path if isinstance(path, MemoryFile) else Path(path)
    if isinstance(path, Path) and path.is_fifo():
        return None  # looking would use up the start of the audio
    first, *others = _parts(path)
    with _open(path, first) as container:
        return container.duration / av.time_base if container.duration and not others else None


def _parts(path: Path | MemoryFile) -> list[Part]:
    if isinstance(path, MemoryFile):
        return find_parts(path)
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise AudioError(f"{path} is a folder; name the recordings in it")
        if not stat.S_ISREG(status.st_mode):
            return [_WHOLE]
        if not status.st_size:
            raise AudioError(f"{path} is empty; copy or record it again")
        return find_parts(path)
    except OSError as error:
        raise AudioError(f"cannot read {path}: {error.strerror}; check its name and permissions") from None


def _open(path: Path | MemoryFile, part: Part) -> InputContainer:
    url: str | io.BytesIO
    # The prefix keeps a colon in the name from meaning a protocol; the list keeps playlists local.
    url, options = f"file:{path}", {"protocol_whitelist": "file"}
    if isinstance(path, MemoryFile):
        url = io.BytesIO(path.data[part.start : part.end])
        options = dict(_FOREIGN)
    elif part != _WHOLE and (part.start, part.end) != (0, path.stat().st_size):
        url, options = (
            f"subfile,,start,{part.start},end,{part.end},,:{url}",
            {"protocol_whitelist": "subfile,file"},
        )
    if part.overruns:
        options["ignore_length"] = "1"
    try:
        container: InputContainer = av.open(url, "r", container_options=options, **_ANY_TAGS)
    except (av.FFmpegError, OSError):
        raise AudioError(f"{path} is not audio or video, or is cut short; check that it plays") from None
    if not container.streams.audio:
        container.close()
        raise AudioError(f"{path} has no sound track; give a recording with sound")
    return container


def _choose_track(
    path: Path | MemoryFile, container: InputContainer, track: int | None, *, announce: bool
) -> av.AudioStream:
    tracks = container.streams.audio
    if track is not None:
        if not 1 <= track <= len(tracks):
            choice = "1" if len(tracks) == 1 else f"1 to {len(tracks)}"
            raise UsageError(f"there is no sound track {track}; give --track {choice}, or leave it out")
        return tracks[track - 1]
    main = cast(av.AudioStream, container.streams.best("audio") or tracks[0])
    if announce and len(tracks) > 1:
        logger.warning(
            "%s has %d sound tracks, and only track %d is read; choose another with --track",
            *(path, len(tracks), tracks.index(main) + 1),
        )
    return main


def _report(path: Path | MemoryFile, account: Account) -> None:
    """Say what is missing. Gaps and jumps may be meant, as in a call's recording, so they are no errors."""
    if account.gaps:
        logger.warning("%s has no sound for %s; times are kept", path, _describe(account.gaps))
    if account.jumps:
        logger.warning(
            "%s: its clock jumps by %s; later times leave that out", path, _describe(account.jumps)
        )
    if account.cut_short:
        raise AudioError(_cut_short(path, account))
    if not account.seconds:
        raise AudioError(f"{path} holds no sound; check that it plays, or record it again")
    lost = [*_losses(account)]
    if lost:
        raise AudioError(f"{path} is damaged: {'; '.join(lost)}; copy or export it again")


def _losses(account: Account) -> Iterator[str]:
    if sum(hole.seconds for hole in account.damage) > SLACK_SECONDS:
        yield f"{_describe(account.damage)} could not be read"
    if account.unplaced_seconds > SLACK_SECONDS:
        yield f"about {account.unplaced_seconds:.1f} s could not be read, so later times are early"


def _cut_short(path: Path | MemoryFile, account: Account) -> str:
    also = "".join(f", and {loss}" for loss in _losses(account))
    return f"{path} is cut short after {account.seconds:.1f} s{also}; copy or export it again"


def _describe(holes: Sequence[Hole]) -> str:
    seconds, first = sum(hole.seconds for hole in holes), holes[0].at_seconds
    return f"{seconds:.1f} s {'at' if len(holes) == 1 else 'in places from'} {first:.1f} s"
