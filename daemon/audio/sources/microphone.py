"""A microphone that may be absent, unplugged, muted or frozen at any moment, and come back."""

import asyncio
import sys
import time
from collections.abc import Awaitable
from functools import partial
from typing import NoReturn, TypeVar

import numpy as np

from captiond.daemon.audio.sources.capture import ANSWER_SECONDS, NO_ANSWER, Capture, Device, capture
from captiond.daemon.audio.types import AudioSink
from captiond.daemon.threads import in_thread
from captiond.decoder.types import Floats
from captiond.errors import AudioError, CaptiondError
from captiond.models.types import SAMPLE_RATE
from captiond.streaming.audio.conditioning import Channels, Conditioner, check_channel, columns_of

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
_MONO_SECONDS = 1.0


def silence_remedy() -> str:
    if sys.platform == "darwin":
        return "allow it in System Settings > Privacy & Security > Microphone, and check that it is not muted"
    return "check that it is switched on, not muted, and chosen as the input in the sound settings"


class Microphone:
    def __init__(self, name: str, channel: Channels = None, *, may_lag: bool = True) -> None:
        self._name = name
        self._channel = channel
        self._may_lag = may_lag

    async def run(self, sink: AudioSink) -> NoReturn:
        room = _FaultReporter(sink)
        # A sound server makes up any channel that is asked for, which would caption under the wrong name.
        wanted = self._channel if isinstance(self._channel, int) else None
        while True:
            try:
                async with capture(self._name, wanted) as child:
                    opening = child.opened()
                    device = await _patiently(opening, room, NO_ANSWER, _SLOW_START_SECONDS, ANSWER_SECONDS)
                    await _CaptureSession(device, self._channel, room, self._may_lag).run(child)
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

    def __init__(self, device: Device, channel: Channels, room: _FaultReporter, may_lag: bool) -> None:
        check_channel(channel, device.channels)
        self._device = device
        self._columns = columns_of(channel)
        self._room = room
        self._new_conditioner = partial(Conditioner, device.rate, device.channels, channel, may_lag=may_lag)
        self._mono_frames = 0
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
            held = self._conditioner.finish()
            waited = np.zeros((round(seconds * SAMPLE_RATE), *held.shape[1:]), np.float32)
            self._room.audio(np.concatenate([held, waited]))
        self._conditioner = None

    async def _take(self, block: Floats) -> None:
        device = self._device
        frames = block.reshape(-1, device.channels)
        wanted = frames[:, self._columns] if self._columns else frames
        if not np.isfinite(wanted).all():
            self.fault(f"the microphone {device.name!r} gives NaN or infinite samples; replug it")
        elif self._is_muted(wanted):
            self.fault(f"the microphone {device.name!r} gives only silence; {silence_remedy()}")
        elif self._is_mono(wanted):
            self.fault(
                f"the microphone {device.name!r} has only one channel, which the others repeat; "
                "give --speaker only channel 1, or set the device to stereo"
            )
        elif not (self._zero_frames and self._room.faulty):  # zeros are no sign of recovery
            # Making one loads detectors. Feeding it costs less than waking a thread would.
            if self._conditioner is None:
                self._conditioner = await in_thread(self._new_conditioner)
            self._fed_at = time.monotonic()
            samples = self._conditioner.feed(frames)
            self._room.audio(samples, self._conditioner.held + _IN_FLIGHT_SAMPLES)

    def _is_mono(self, named: Floats) -> bool:
        """A sound server presents a mono microphone as stereo."""
        same = len(self._columns) > 1 and named.any() and (named == named[:, :1]).all()
        self._mono_frames = self._mono_frames + len(named) if same else 0
        return self._mono_frames >= _MONO_SECONDS * self._device.rate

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
