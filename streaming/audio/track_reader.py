"""Decodes one sound track, and keeps account of what could not be read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import av
import numpy as np
from av.container import InputContainer

from captiond.decoder.types import Floats
from captiond.models.types import SAMPLE_RATE
from captiond.streaming.audio.conditioning import Channels, Conditioner

# Codecs pad and trim, and containers round their times: differences below this are not lost audio.
SLACK_SECONDS = 0.25
# A longer jump in the timestamps is a new time base, as in a broadcast, rather than a hole.
_LONGEST_HOLE_SECONDS = 600
# These are bare frames with no timestamps, so only their size shows what is lost. Each has its largest frame.
BARE_FORMATS = {"mp3": 1792, "aac": 8192, "ac3": 3840, "eac3": 4096}
# These cannot leave a gap in their sound, so a hole is damage.
_UNBROKEN_FORMATS = {"flac", "ogg"}
# More bytes than this between two packets are not the container's own.
_FRAMING_BYTES = 1024
# These record their length. For others FFmpeg guesses it from the bit rate or from what is there.
_DECLARING_FORMATS = {"flac", "mov", "matroska", "mp3", "wv", "ape", "tta", "asf"}


class Hole(NamedTuple):
    at_seconds: float
    seconds: float


@dataclass
class Account:
    """What has been read of a file.

    Attributes:
        damage: Sound that is in the file, but could not be decoded. Silence stands in for it.
        gaps: Times for which the file has no sound at all. Silence stands in for those too.
        jumps: Leaps of the file's clock that were too long to follow.
        unplaced_seconds: Sound that was lost at an unknown place, so that later times are early.
    """

    seconds: float = 0.0
    cut_short: bool = False
    damage: list[Hole] = field(default_factory=list)
    gaps: list[Hole] = field(default_factory=list)
    jumps: list[Hole] = field(default_factory=list)
    unplaced_seconds: float = 0.0


def format_name(container: InputContainer) -> str:
    return container.format.name.split(",")[0]


class TrackReader:
    """Keeps to the file's clock across holes and changes of format. `tags` are as `find_tags` gives them."""

    def __init__(
        self, container: InputContainer, track: av.AudioStream, account: Account, tags: Sequence[range]
    ) -> None:
        self._container, self._track, self._account, self._tags = container, track, account, tags
        self._format = format_name(container)
        self._size = max(container.size or 0, 0)  # A pipe has none.
        self._first_seconds = account.seconds
        self._origin_seconds = (container.start_time or 0) / av.time_base - account.seconds
        self._packet_bytes = self._framing_bytes = 0
        self._sound_bytes, self._sound_seconds = 0, 0.0
        # Since the last frame:
        self._junk_bytes = 0
        self._undecoded_seconds = 0.0
        self._skipped_bytes = False

    def blocks(self, channel: Channels) -> Iterator[Floats]:
        width = (len(channel),) if isinstance(channel, tuple) else ()
        form, conditioner, to_floats = None, None, av.AudioResampler()
        for frame in self._frames():
            hole = round(self._hole_before(frame) * SAMPLE_RATE)
            shape = (frame.sample_rate, frame.layout.nb_channels, frame.format.name)
            if conditioner is None or shape != form or hole:
                if conditioner:
                    yield conditioner.finish()
                # Threads of its own would outlive it, until the next full garbage collection.
                form, to_floats = shape, av.AudioResampler(format="flt", threads=1)
                conditioner = Conditioner(frame.sample_rate, frame.layout.nb_channels, channel)
            for start in range(0, hole, SAMPLE_RATE):
                yield np.zeros((min(SAMPLE_RATE, hole - start), *width), np.float32)
            self._account.seconds += hole / SAMPLE_RATE + frame.samples / frame.sample_rate
            self._sound_seconds += frame.samples / frame.sample_rate
            for packed in to_floats.resample(frame):
                yield conditioner.feed(cast(Floats, packed.to_ndarray()))
        if conditioner:
            yield conditioner.finish()
        self._check_length()

    def _frames(self) -> Iterator[av.AudioFrame]:
        # MP4 has an index. Elsewhere, bytes that are in no packet of any track are a sign of damage.
        streams = [self._track] if self._format in ("mov", *BARE_FORMATS) else list(self._container.streams)
        try:
            for packet in self._container.demux(streams):
                if packet.size and packet.pos is not None and self._format != "mov":
                    self._count_bytes(packet.pos, packet.size)
                if packet.stream is self._track:
                    yield from self._decode(cast("av.Packet[av.AudioStream]", packet))
        except av.FFmpegError:
            self._account.cut_short = True

    def _count_bytes(self, position: int, size: int) -> None:
        framing = position - self._packet_bytes
        self._skipped_bytes |= self._packet_bytes > 0 and framing - self._framing_bytes > _FRAMING_BYTES
        self._framing_bytes = max(self._framing_bytes, framing)
        self._packet_bytes += size

    def _decode(self, packet: "av.Packet[av.AudioStream]") -> list[av.AudioFrame]:
        try:
            frames, failed = packet.decode(), False
        except av.FFmpegError:  # One bad packet must not cost the rest of the lecture.
            frames, failed = [], True
        if self._format not in BARE_FORMATS:
            self._undecoded_seconds += failed * float((packet.duration or 0) * (self._track.time_base or 0))
        elif failed or packet.size > BARE_FORMATS[self._format]:
            self._junk_bytes += self._untagged(packet.pos or 0, packet.size)
        else:
            self._sound_bytes += packet.size
        return frames

    def _untagged(self, start: int, size: int) -> int:
        return size - sum(
            len(range(max(start, tag.start), min(start + size, tag.stop))) for tag in self._tags
        )

    def _as_seconds(self, count: int) -> float:
        """How much sound so many bytes would hold."""
        if self._sound_seconds:
            return count * self._sound_seconds / max(self._sound_bytes, 1)
        return count * 8 / (self._track.codec_context.bit_rate or 128_000)

    def _hole_before(self, frame: av.AudioFrame) -> float:
        """Return how many seconds of silence keep this frame at its time, as subtitles need."""
        account = self._account
        if self._format in BARE_FORMATS:
            seconds = lost = self._as_seconds(self._junk_bytes)
        else:
            seconds = 0.0 if frame.time is None else frame.time - self._origin_seconds - account.seconds
            lost = self._undecoded_seconds
            if seconds > _LONGEST_HOLE_SECONDS:
                account.jumps.append(Hole(account.seconds, seconds))
                self._origin_seconds, seconds = self._origin_seconds + seconds, 0.0
            elif seconds <= SLACK_SECONDS:
                seconds = 0.0
            elif self._skipped_bytes or lost or self._format in _UNBROKEN_FORMATS:
                lost = seconds
            elif self._sound_seconds:  # Sound may well begin after the picture.
                account.gaps.append(Hole(account.seconds, seconds))
        if lost:
            account.damage.append(Hole(account.seconds, lost))
        self._junk_bytes, self._undecoded_seconds, self._skipped_bytes = 0, 0.0, False
        return seconds

    def _check_length(self) -> None:
        account = self._account
        declared = self._declared_seconds()
        if declared is None and self._as_seconds(self._junk_bytes) + self._undecoded_seconds > SLACK_SECONDS:
            declared = (
                self._container.duration or 0
            ) / av.time_base  # A guess tells padding from a lost end.
        # The length of damage may be only an estimate.
        slack = SLACK_SECONDS + sum(hole.seconds for hole in account.damage) / 2
        read = account.seconds - self._first_seconds + sum(jump.seconds for jump in account.jumps)
        if declared is not None and read < declared - slack:
            account.cut_short = True
        if self._format == "aac" and self._size:  # FFmpeg passes over damage here unasked.
            unread = self._untagged(0, self._size) - self._packet_bytes
            account.unplaced_seconds += self._as_seconds(unread)

    def _declared_seconds(self) -> float | None:
        """Return the length that the file itself gives for the track, where that can be trusted."""
        container, track = self._container, self._track
        start = (container.start_time or 0) / av.time_base
        if self._format not in _DECLARING_FORMATS or (self._format == "asf" and container.streams.video):
            return None
        if self._format == "matroska":
            # The file's length is that of its longest track; a track's own is in a tag, as 01:02:03.5.
            try:
                hours, minutes, seconds = map(float, track.metadata.get("DURATION", "").split(":"))
            except ValueError:
                return None
            # Tools that shorten a file may copy the old tag.
            return (
                min(3600 * hours + 60 * minutes + seconds, (container.duration or 0) / av.time_base) - start
            )
        seconds = float((track.duration or 0) * (track.time_base or 0))
        if self._format == "mp3" and seconds * (track.codec_context.bit_rate or 0) / 8 < 1.01 * self._size:
            return None  # the length may be a guess from the size, as for joined files
        # A FLAC file whose start was cut off without re-encoding keeps its first length.
        return seconds - start if self._format == "flac" else seconds
