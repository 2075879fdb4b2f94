"""The audio socket: PCM from a browser's microphone or any program, as a room's source."""

import asyncio
import time
from collections.abc import Callable

import numpy as np
from starlette.exceptions import HTTPException
from starlette.websockets import WebSocket

from captiond.daemon.audio.backlog import RATE
from captiond.daemon.audio.intake import Intake, SourceSink
from captiond.daemon.web.sockets import receive
from captiond.errors import UsageError
from captiond.streaming.microphones.names import speaker_name

MAX_PACE = 4
ALLOWANCE_S = 60.0
_RATES = range(8_000, 192_001)
_STALL_S = 2.0
_ZEROS_S = 5.0
# A message costs as much as this much audio, however little it holds.
_LEAST_MESSAGE_S = 0.002


async def receive_audio(
    socket: WebSocket, intake: Intake, rate: int | None, confirm: Callable[[WebSocket], None]
) -> None:
    """Be a source of the room until the connection closes, `confirm` raises, or something else takes over."""
    if rate is not None and rate not in _RATES:
        raise HTTPException(400, f"`rate` must be from {_RATES[0]} to {_RATES[-1]}.")
    try:
        sink = SourceSink(intake, [speaker_name(name) for name in socket.query_params.getlist("speaker")[:1]])
        pcm = _Pcm(sink, rate or RATE)
        intake.add_sender(sink)
    except UsageError as error:
        raise HTTPException(400, f"`speaker` is refused: {error}.") from None
    try:
        await socket.send_text('{"type":"ready"}')
        while sink in intake.heard:
            try:
                message = await asyncio.wait_for(receive(socket), _STALL_S)
            except TimeoutError:
                sink.fault("The remote microphone has stopped sending; check its page and the network.")
                continue
            if isinstance(message, str):
                raise HTTPException(400, "Send binary messages of mono s16le PCM.")
            await sink.has_room()
            confirm(socket)
            pcm.take(message)
        raise HTTPException(409, "Another source has taken over this room.")
    finally:
        if sink in intake.heard:
            pcm.finish()
            intake.remove_sender(sink)


class _Pcm:
    def __init__(self, sink: SourceSink, rate: int) -> None:
        import soxr

        self._sink, self._rate = sink, rate
        self._resampler = soxr.ResampleStream(rate, RATE, 1) if rate != RATE else None
        self._odd_byte = b""
        self._zeros_s = 0.0
        self._allowance_s, self._charged_at = ALLOWANCE_S, time.monotonic()

    def take(self, message: bytes) -> None:
        data = self._odd_byte + message
        count = len(data) // 2
        self._odd_byte = data[2 * count :]
        self._charge(max(count / self._rate, _LEAST_MESSAGE_S))
        samples = np.frombuffer(data, "<i2", count).astype(np.float32) / np.float32(32768)
        self._zeros_s = 0.0 if samples.any() else self._zeros_s + count / self._rate
        if self._zeros_s >= _ZEROS_S:
            self._sink.fault("The remote microphone gives only silence; check that it is not muted.")
        else:
            self._sink.audio(self._resampler.resample_chunk(samples) if self._resampler else samples)

    def finish(self) -> None:
        if self._resampler:
            self._sink.audio(self._resampler.resample_chunk(np.zeros(0, np.float32), last=True))

    def _charge(self, seconds: float) -> None:
        now = time.monotonic()
        self._allowance_s = (
            min(ALLOWANCE_S, self._allowance_s + MAX_PACE * (now - self._charged_at)) - seconds
        )
        self._charged_at = now
        if self._allowance_s < 0:
            raise HTTPException(429, "Audio is coming far faster than speech; check `rate`.")
