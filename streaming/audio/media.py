"""Reads the sound of any local file that FFmpeg understands."""

import os
import stat
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import av
import numpy as np
from av.container import InputContainer

from captiond.decoder.types import Floats
from captiond.errors import AudioError, UsageError
from captiond.models.types import SAMPLE_RATE
from captiond.streaming.audio.conditioning import Conditioner
from captiond.streaming.audio.truncation import declared_seconds, is_cut_short

# Codecs pad and trim, and containers round their times: differences below this are not lost audio.
_SLACK_SECONDS = 0.25
# A longer jump in the timestamps is a new time base, as in a broadcast, rather than a hole.
_LONGEST_HOLE_SECONDS = 600
# Before version 19, PyAV refuses tags that are not UTF-8 unless it is told otherwise; 19 has no such option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


def read_audio(path: str | os.PathLike[str], channel: int | None = None) -> Generator[Floats, None, None]:
    """Yield a file's sound as blocks of 16 kHz mono samples.

    Raises:
        AudioError: The file is missing, empty or not audio. If it is cut short or damaged, this is raised
            after all the audio that could be read.
        UsageError: The file has no such channel.
    """
    path = Path(path)
    with _open(path) as container:
        reader = _Reader(container, channel)
        try:
            yield from (block for block in reader.blocks() if len(block))
        except (AudioError, UsageError) as error:
            raise type(error)(f"{path}: {error}") from None
        declared = declared_seconds(container)
        short = reader.broke_off or (declared is not None and reader.seconds < declared - _SLACK_SECONDS)
        if short or is_cut_short(path):
            raise AudioError(f"{path} is cut short after {reader.seconds:.1f} s; copy or export it again")
        if not reader.seconds:
            raise AudioError(f"{path} holds no sound; check that it plays, or record it again")
        if reader.damaged_seconds > _SLACK_SECONDS:
            lost = f"{reader.damaged_seconds:.1f} s could not be read"
            raise AudioError(f"{path} is damaged: {lost}; copy or export it again")


def duration_seconds(path: str | os.PathLike[str]) -> float | None:
    """Return how long a file says it is, if it says.

    Raises:
        AudioError: The file is missing, empty or not audio.
    """
    path = Path(path)
    if path.is_fifo():
        return None  # looking would use up the start of the audio
    with _open(path) as container:
        return container.duration / av.time_base if container.duration else None


@contextmanager
def _open(path: Path) -> Iterator[InputContainer]:
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise AudioError(f"{path} is a folder; name the recordings in it")
        if stat.S_ISREG(status.st_mode) and not status.st_size:
            raise AudioError(f"{path} is empty; copy or record it again")
        # The prefix keeps a colon in the name from meaning a protocol; the list keeps playlists local.
        container = av.open(f"file:{path}", container_options={"protocol_whitelist": "file"}, **_ANY_TAGS)
    except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
        raise AudioError(f"cannot read {path}: {error.strerror}; check its name and permissions") from None
    except (av.FFmpegError, OSError):
        raise AudioError(f"{path} is not audio or video, or is cut short; check that it plays") from None
    with container:
        if not container.streams.audio:
            raise AudioError(f"{path} has no sound track; give a recording with sound")
        yield container


class _Reader:
    """Decodes the main sound track, keeping to the file's clock across holes and changes of format."""

    def __init__(self, container: InputContainer, channel: int | None) -> None:
        self._container = container
        self._channel = channel
        self._origin_seconds = (container.start_time or 0) / av.time_base
        self.seconds = 0.0
        self.damaged_seconds = 0.0
        self.broke_off = False

    def blocks(self) -> Iterator[Floats]:
        form, conditioner, to_floats = None, None, av.AudioResampler()
        for frame in self._frames():
            hole = self._hole_before(frame)
            shape = (frame.sample_rate, frame.layout.nb_channels, frame.format.name)
            if conditioner is None or shape != form or hole:
                if conditioner:
                    yield conditioner.finish()
                form, to_floats = shape, av.AudioResampler(format="flt")
                conditioner = Conditioner(frame.sample_rate, frame.layout.nb_channels, self._channel)
            for start in range(0, hole, SAMPLE_RATE):
                yield np.zeros(min(SAMPLE_RATE, hole - start), np.float32)
            self.seconds += hole / SAMPLE_RATE + frame.samples / frame.sample_rate
            for packed in to_floats.resample(frame):
                yield conditioner.feed(cast(Floats, packed.to_ndarray()))
        if conditioner:
            yield conditioner.finish()

    def _frames(self) -> Iterator[av.AudioFrame]:
        streams = self._container.streams
        track = cast(av.AudioStream, streams.best("audio") or streams.audio[0])
        try:
            for packet in self._container.demux(track):
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    # One bad packet must not cost the rest of the lecture.
                    self.damaged_seconds += float((packet.duration or 0) * (track.time_base or 0))
        except av.FFmpegError:
            self.broke_off = True

    def _hole_before(self, frame: av.AudioFrame) -> int:
        """Return how many 16 kHz samples of silence keep this frame at its time, as subtitles need."""
        if frame.time is None:
            return 0
        late_seconds = frame.time - self._origin_seconds - self.seconds
        if late_seconds > _LONGEST_HOLE_SECONDS:
            self._origin_seconds += late_seconds
            return 0
        return round(late_seconds * SAMPLE_RATE) if late_seconds > _SLACK_SECONDS else 0
