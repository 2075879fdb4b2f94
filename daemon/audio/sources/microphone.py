"""A microphone that may be absent, unplugged, muted or frozen at any moment, and come back."""

import asyncio
import sys
import time
from collections.abc import Awaitable
from typing import NoReturn, TypeVar

import numpy as np

from captiond.daemon.audio.sources.capture import ANSWER_SECONDS, NO_ANSWER, Capture, Device, capture
from captiond.daemon.audio.types import AudioSink
from captiond.daemon.threads import in_thread
from captiond.decoder.types import Floats
from captiond.errors import AudioError, CaptiondError
from captiond.models.types import SAMPLE_RATE
from captiond.streaming.audio.conditioning import Conditioner, check_channel

T = TypeVar("T")

_RETRY_SECONDS = 1.0
# Viewers are told early. The child is given longer, since a busy computer may only be slow.
_SLOW_START_SECONDS = 2.5
_STALL_SECONDS = 1.5
_GIVE_UP_SECONDS = 5.0
# Allows for sound that is still in the driver, or on its way from the child.
_IN_FLIGHT_SAMPLES = SAMPLE_RATE // 10

# A live microphone always hisses a little, unless it has a noise gate: that shows when sound returns.
_ZEROS_SECONDS = 2.5
_GATED_ZEROS_SECONDS = 5.0
# A permission that was granted meanwhile applies only to a new stream.
_REOPEN_ZEROS_SECONDS = 60.0


def silence_remedy() -> str:
    if sys.platform == "darwin":
        return "allow it in System Settings > Privacy & Security > Microphone, and check that it is not muted"
    return "check that it is switched on, not muted, and chosen as the input in the sound settings"


class Microphone:
    def __init__(self, name: str, channel: int | None = None) -> None:
        self._name = name
        self._channel = channel

    async def run(self, sink: AudioSink) -> NoReturn:
        room = _FaultReporter(sink)
        while True:
            try:
                async with capture(self._name, self._channel) as child:
                    opening = child.opened()
                    device = await _patiently(opening, room, NO_ANSWER, _SLOW_START_SECONDS, ANSWER_SECONDS)
                    await _CaptureSession(device, self._channel, room).run(child)
            except CaptiondError as error:
                room.fault(str(error))
                await asyncio.sleep(_RETRY_SECONDS)


class _FaultReporter:
    """Tells the room of a fault once, however many attempts meet it."""

    def __init__(self, sink: AudioSink) -> None:
        self._sink = sink
        self._reason: str | None = None

    def audio(self, samples: Floats, held: int = 0) -> None:
        if len(samples):
            self._reason = None
            self._sink.audio(samples, held=held)

    def fault(self, reason: str) -> None:
        if reason != self._reason:
            self._reason = reason
            self._sink.fault(reason)

    @property
    def faulty(self) -> bool:
        return self._reason is not None


class _CaptureSession:
    """One spell of listening to an open device."""

    def __init__(self, device: Device, channel: int | None, room: _FaultReporter) -> None:
        check_channel(channel, device.channels)
        self._device = device
        self._channel = channel
        self._room = room
        self._conditioner: Conditioner | None = None
        self._fed_at = time.monotonic()
        self._zero_frames = 0
        self._zeros_allowed_seconds = _ZEROS_SECONDS
        self._heard = False

    async def run(self, child: Capture) -> None:
        """Return when the device should be opened afresh; raise AudioError when it has failed."""
        stalled = f"the microphone {self._device.name!r} has stopped; replug it, or restart the sound server"
        try:
            while self._zero_frames < _REOPEN_ZEROS_SECONDS * self._device.rate:
                warn_seconds = _STALL_SECONDS if self._conditioner else _SLOW_START_SECONDS
                await self._take(
                    await _patiently(child.block(), self, stalled, warn_seconds, _GIVE_UP_SECONDS)
                )
        finally:
            self._flush()

    def fault(self, reason: str) -> None:
        self._flush()
        self._room.fault(reason)

    def _flush(self) -> None:
        if self._conditioner:
            # The room counts an outage from the last audio that it got, so the wait until now is filled in.
            seconds = min(time.monotonic() - self._fed_at, _GIVE_UP_SECONDS)
            waited = np.zeros(round(seconds * SAMPLE_RATE), np.float32)
            self._room.audio(np.concatenate([self._conditioner.finish(), waited]))
        self._conditioner = None

    async def _take(self, block: Floats) -> None:
        device = self._device
        frames = block.reshape(-1, device.channels)
        wanted = frames[:, self._channel - 1] if self._channel else frames
        if not np.isfinite(wanted).all():
            self.fault(f"the microphone {device.name!r} gives NaN or infinite samples; replug it")
        elif self._is_muted(wanted):
            self.fault(f"the microphone {device.name!r} gives only silence; {silence_remedy()}")
        elif not (self._zero_frames and self._room.faulty):  # zeros are no sign of recovery
            # Making one loads detectors. Feeding it costs less than waking a thread would.
            if self._conditioner is None:
                self._conditioner = await in_thread(Conditioner, device.rate, device.channels, self._channel)
            self._fed_at = time.monotonic()
            samples = self._conditioner.feed(frames)
            self._room.audio(samples, self._conditioner.held + _IN_FLIGHT_SAMPLES)

    def _is_muted(self, frames: Floats) -> bool:
        muted = self._zero_frames >= self._zeros_allowed_seconds * self._device.rate
        if not frames.any():
            self._zero_frames += len(frames)
            return muted
        if muted and self._heard:
            self._zeros_allowed_seconds = _GATED_ZEROS_SECONDS
        self._zero_frames, self._heard = 0, True
        return False


async def _patiently(
    work: Awaitable[T],
    room: _FaultReporter | _CaptureSession,
    reason: str,
    warn_seconds: float,
    limit_seconds: float,
) -> T:
    """Wait for the child, reporting a fault when it is late and raising one when it is too late."""
    warning = asyncio.get_running_loop().call_later(warn_seconds, room.fault, reason)
    try:
        async with asyncio.timeout(limit_seconds):
            return await work
    except TimeoutError:
        raise AudioError(reason) from None
    finally:
        warning.cancel()
