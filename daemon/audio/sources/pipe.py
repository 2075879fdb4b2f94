"""Raw 16 kHz s16le from standard input, as it comes: mono, or interleaved up to the last named channel."""

import asyncio
import os
import stat
from collections.abc import Awaitable, Callable
from contextlib import closing

import numpy as np

from captiond.daemon.audio.types import AudioSink
from captiond.daemon.threads import in_thread
from captiond.errors import AudioError, UsageError

_READ_BYTES = 16_000  # half a second
_STALL_SECONDS = 2.5
_STALLED = "audio has stopped coming on standard input; check the program that sends it"


class Pipe:
    def __init__(self, channel: int | tuple[int, ...] | None = None, descriptor: int = 0) -> None:
        if isinstance(channel, int) and channel != 1:
            raise UsageError("`--input -` reads one channel; leave --channel out")
        if os.isatty(descriptor):
            raise UsageError("`--input -` reads raw 16 kHz mono s16le, not a terminal; pipe audio into it")
        self._descriptor = descriptor
        self._named = channel if isinstance(channel, tuple) else ()

    async def run(self, sink: AudioSink) -> None:
        try:
            mode = os.fstat(self._descriptor).st_mode
            if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
                await self._follow(sink)
            else:  # a file cannot be polled
                await _deliver(lambda size: in_thread(os.read, self._descriptor, size), sink, self._named)
        except OSError as error:
            raise AudioError(f"cannot read standard input: {error.strerror}; pipe audio into it") from None

    async def _follow(self, sink: AudioSink) -> None:
        reader = asyncio.StreamReader(_READ_BYTES)
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(os.dup(self._descriptor), "rb", 0)
        )
        emptied = False

        async def read(size: int) -> bytes:
            nonlocal emptied
            if emptied and (spare_s := sink.spare_s):
                transport.pause_reading()
                await asyncio.sleep(spare_s)
                transport.resume_reading()
            data = await reader.read(size)
            emptied = len(data) < size
            return data

        with closing(transport):
            await _deliver(read, sink, self._named)


async def _deliver(read: Callable[[int], Awaitable[bytes]], sink: AudioSink, named: tuple[int, ...]) -> None:
    width = max(named, default=1)
    data, more = b"", await read(_READ_BYTES)
    while more:
        data += more
        if count := len(data) // (2 * width) * width:
            await sink.has_room()
            samples = np.frombuffer(data, "<i2", count).astype(np.float32) / np.float32(32768)
            sink.audio(samples.reshape(-1, width)[:, np.subtract(named, 1)] if named else samples)
            data = data[2 * count :]
        stall = asyncio.get_running_loop().call_later(_STALL_SECONDS, sink.fault, _STALLED)
        try:
            more = await read(_READ_BYTES)
        finally:
            stall.cancel()
