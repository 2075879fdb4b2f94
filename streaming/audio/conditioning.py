"""Turns what a device or file delivers into what the models take: one channel at 16 kHz."""

import numpy as np
import soxr

from captiond.decoder.types import Floats
from captiond.errors import AudioError, UsageError
from captiond.models.types import SAMPLE_RATE
from captiond.streaming.audio.channels import ChannelSelector

# One channel, counting from 1; or several, each to be kept; or None for the one that carries the speech.
Channels = int | tuple[int, ...] | None


class Conditioner:
    """Resamples, and keeps one channel, or those that speakers have been named for.

    Channels are never averaged: that cancels an inverted pair, and lets in whatever the other inputs carry.

    Args:
        rate: Samples per second of the input.
        channels: How many channels the input has.
        channel: What to keep. For a tuple, the output is (samples, channels).
        may_lag: The output may wait a moment, to see which channel carries the speech.

    Raises:
        UsageError: The input has no such channel.
    """

    def __init__(self, rate: float, channels: int, channel: Channels = None, *, may_lag: bool = True) -> None:
        check_channel(channel, channels)
        self._channels = channels
        self._columns = columns_of(channel) or list(range(channels))
        self._side_by_side = isinstance(channel, tuple)
        follows = channel is None and channels > 1
        self._follower = ChannelSelector(channels, may_lag=may_lag) if follows else None
        self._width = len(self._columns)
        self._resampler = None if rate == SAMPLE_RATE else soxr.ResampleStream(rate, SAMPLE_RATE, self._width)

    @property
    def channel(self) -> int:
        """The channel in use, counting from 1."""
        return self._columns[self._follower.index if self._follower else 0] + 1

    @property
    def held(self) -> int:
        """How many 16 kHz samples the output is behind the input."""
        resampling = 0 if self._resampler is None else round(self._resampler.delay())
        return resampling + (self._follower.held if self._follower else 0)

    def feed(self, frames: Floats) -> Floats:
        """Take (frames, channels) or interleaved samples, and return the 16 kHz samples that are ready.

        Raises:
            AudioError: A sample is NaN or infinite. The block is refused whole, and feeding can go on.
        """
        frames = frames.reshape(-1, self._channels)
        if not self._follower:
            frames = frames[:, self._columns]
        if not np.isfinite(frames).all():
            raise AudioError("the audio holds NaN or infinite samples; record or export it again")
        return self._convert(np.ascontiguousarray(frames, np.float32), last=False)

    def finish(self) -> Floats:
        """Return what is still held, so that the output lasts exactly as long as the input."""
        samples = self._convert(np.empty((0, self._width), np.float32), last=True)
        return np.concatenate([samples, self._follower.finish()]) if self._follower else samples

    def _convert(self, frames: Floats, *, last: bool) -> Floats:
        if self._resampler is not None:
            frames = self._resampler.resample_chunk(frames, last=last)
        if self._side_by_side:
            return frames
        return self._follower.feed(frames) if self._follower else frames[:, 0]


def columns_of(channel: Channels) -> list[int]:
    """The channels that are named, counting from 0."""
    return [] if channel is None else [channel - 1] if isinstance(channel, int) else [n - 1 for n in channel]


def check_channel(channel: Channels, channels: int) -> None:
    """Raise UsageError unless an input of this many channels has those asked for."""
    choice = "1" if channels == 1 else f"1 to {channels}"
    remedy = f"give --channel {choice}" if isinstance(channel, int) else f"give --speaker channel {choice}"
    for column in columns_of(channel):
        if not 0 <= column < channels:
            raise UsageError(f"the input has no channel {column + 1}; {remedy}, or leave it out")
