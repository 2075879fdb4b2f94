"""Turns what a device or file delivers into what the models take: one channel at 16 kHz."""

import numpy as np
import soxr

from captiond.decoder.types import Floats
from captiond.errors import AudioError, UsageError
from captiond.models.types import SAMPLE_RATE
from captiond.streaming.audio.channels import ChannelSelector


class Conditioner:
    """Resamples, and keeps one channel.

    Channels are never averaged: that cancels an inverted pair, and lets in whatever the other inputs carry.

    Args:
        rate: Samples per second of the input.
        channels: How many channels the input has.
        channel: The one to keep, counting from 1. By default, the one that carries the speech.

    Raises:
        UsageError: The input has no such channel.
    """

    def __init__(self, rate: float, channels: int, channel: int | None = None) -> None:
        check_channel(channel, channels)
        self._channels = channels
        self._fixed = channel or 1
        self._follower = ChannelSelector(channels) if channel is None and channels > 1 else None
        self._width = channels if self._follower else 1
        self._resampler = None if rate == SAMPLE_RATE else soxr.ResampleStream(rate, SAMPLE_RATE, self._width)

    @property
    def channel(self) -> int:
        """The channel in use, counting from 1."""
        return self._follower.index + 1 if self._follower else self._fixed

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
            frames = frames[:, self._fixed - 1 : self._fixed]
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
        return self._follower.feed(frames) if self._follower else frames[:, 0]


def check_channel(channel: int | None, channels: int) -> None:
    """Raise UsageError unless an input of this many channels has the one asked for."""
    if channel is not None and not 1 <= channel <= channels:
        choice = "1" if channels == 1 else f"1 to {channels}"
        raise UsageError(f"the input has no channel {channel}; give --channel {choice}, or leave it out")
