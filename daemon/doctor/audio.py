"""Checks a room's input: that it opens, and what each channel hears."""

import asyncio
import math
from collections.abc import Iterator
from contextlib import closing

import numpy as np

from captiond.daemon.audio.inputs import REMOTE, Input
from captiond.daemon.audio.sources import is_file
from captiond.daemon.audio.sources.capture import record
from captiond.daemon.audio.sources.microphone import silence_remedy
from captiond.daemon.doctor import CheckResult
from captiond.decoder.types import Floats
from captiond.errors import CaptiondError
from captiond.streaming.audio.conditioning import Conditioner, check_channel
from captiond.streaming.audio.media import read_audio
from captiond.streaming.audio.voice import BLOCK_SAMPLES, SpeechLog

_QUIET_PEAK_DB = -40.0
_FULL_SCALE = 0.99
_CLIPPED_SHARE = 0.001


def is_device(wanted: Input) -> bool:
    return wanted.name not in ("-", REMOTE) and not is_file(wanted.name)


def check_input(wanted: Input, seconds: float) -> Iterator[CheckResult]:
    subject = "device" if is_device(wanted) else "input"
    try:
        if is_device(wanted):
            channel = wanted.channel if isinstance(wanted.channel, int) else None
            device, blocks = asyncio.run(record(wanted.name, seconds, channel))
            yield CheckResult("ok", subject, f"{device.name}, {device.rate} Hz")
            subject = "level"
            frames = np.concatenate(blocks).reshape(-1, device.channels)
            if isinstance(wanted.channel, tuple):
                yield from _check_named(frames, device.rate, wanted.channel, wanted.speakers)
            else:
                yield from check_levels(frames, device.rate, wanted.channel)
        elif is_file(wanted.name):
            with closing(read_audio(wanted.name, wanted.channel)) as audio:
                next(audio, None)
            yield CheckResult("ok", subject, wanted.name)
        else:
            yield CheckResult("ok", subject, "sent by another program, so there is no device to check")
    except CaptiondError as error:
        yield CheckResult("FAIL", subject, str(error))


def check_levels(frames: Floats, rate: int, channel: int | None) -> Iterator[CheckResult]:
    """Report every channel of (frames, channels), and judge the one that captions would come from."""
    conditioner = Conditioner(rate, frames.shape[1], channel)
    heard = np.concatenate([conditioner.feed(frames), conditioner.finish()])
    for number, samples in enumerate(frames.T, 1):
        subject, levels = f"channel {number}", _levels(samples)
        if number != conditioner.channel:
            yield CheckResult("ok", subject, f"{levels}; not used")
        elif not (samples if channel else frames).any():
            other = "try another --channel, or " if frames.any() else ""
            yield CheckResult("FAIL", subject, f"{levels}; {other}{silence_remedy()}")
        elif np.mean(np.abs(samples) >= _FULL_SCALE) > _CLIPPED_SHARE:
            yield CheckResult("warn", subject, f"{levels}; it clips, so lower the input volume")
        elif not _has_speech(heard):
            yield CheckResult("warn", subject, f"{levels}; no speech was heard, so speak while this listens")
        elif _decibels(np.abs(samples).max()) < _QUIET_PEAK_DB:
            yield CheckResult(
                "warn", subject, f"{levels}; raise the input volume, or move the microphone closer"
            )
        else:
            yield CheckResult("ok", subject, f"{levels}; carries the speech")


def _check_named(
    frames: Floats, rate: int, channels: tuple[int, ...], speakers: tuple[str, ...]
) -> Iterator[CheckResult]:
    check_channel(channels, frames.shape[1])
    for channel, speaker in zip(channels, speakers, strict=True):
        for result in check_levels(frames[:, channel - 1 : channel], rate, None):
            yield result._replace(subject=f"channel {channel}, {speaker}")


def _levels(samples: Floats) -> str:
    if not samples.any():
        return "exact silence"
    return f"{_decibels(samples.std()):.0f} dBFS, peak {_decibels(np.abs(samples).max()):.0f}"


def _decibels(amplitude: float | np.floating) -> float:
    return 20 * math.log10(max(float(amplitude), 1e-9))


def _has_speech(samples: Floats) -> bool:
    log = SpeechLog()
    for end in range(BLOCK_SAMPLES, len(samples), BLOCK_SAMPLES):
        log.push(samples[end - BLOCK_SAMPLES : end])
    return log.any_between(0, len(samples))
