"""The parent's side of the capture process."""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

import msgspec

from captiond.daemon.audio.sources import portaudio
from captiond.errors import AudioError

if TYPE_CHECKING:
    from captiond.decoder.types import Floats

logger = logging.getLogger(__name__)

ANSWER_SECONDS = 15.0
NO_ANSWER = "the sound system does not answer; restart PulseAudio or PipeWire, or replug the microphone"


class Device(msgspec.Struct, frozen=True):
    name: str
    channels: int
    rate: int
    default: bool


class Capture:
    """Reads the child's records. Each method raises AudioError once the child has failed."""

    def __init__(self, records: asyncio.StreamReader) -> None:
        self._records = records
        self._overran = False

    async def devices(self) -> list[Device]:
        return msgspec.json.decode(await self._payload(), type=list[Device])

    async def opened(self) -> Device:
        return msgspec.json.decode(await self._payload(), type=Device)

    async def block(self) -> "Floats":
        """Return the next interleaved samples."""
        import numpy as np

        return np.frombuffer(await self._payload(), np.float32)

    async def _payload(self) -> bytes:
        while True:
            try:
                kind, length = portaudio.HEADER.unpack(await self._records.readexactly(portaudio.HEADER.size))
                payload = await self._records.readexactly(length)
            except asyncio.IncompleteReadError:
                raise AudioError("audio capture crashed; if it goes on, run `captiond doctor`") from None
            if kind == portaudio.FAILED:
                raise AudioError(" ".join(payload.decode().split()))
            if kind != portaudio.OVERRUN:
                return payload
            if not self._overran:
                logger.warning("the sound driver lost some audio; close other busy programs")
            self._overran = True


@asynccontextmanager
async def capture(name: str | None = None, channel: int | None = None) -> AsyncIterator[Capture]:
    """Run a child that captures from the named device, or with no name lists them all. Kill it afterwards."""
    arguments = [] if name is None else [name, str(channel or 0)]
    try:
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", portaudio.__file__, *arguments),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for the daemon, which first takes the last words
        )
    except OSError as error:
        raise AudioError(f"cannot start audio capture: {error.strerror}; close other programs") from None
    assert child.stdin is not None and child.stdout is not None
    try:
        yield Capture(child.stdout)
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        child.stdin.close()
        # A process stuck in a driver outlives even that signal.
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                await child.stdout.read()
                await child.wait()


async def list_devices() -> list[Device]:
    """Return the input devices that are there now.

    Raises:
        AudioError: PortAudio is missing, or the sound system does not answer.
    """
    try:
        async with capture() as child, asyncio.timeout(ANSWER_SECONDS):
            return await child.devices()
    except TimeoutError:
        raise AudioError(NO_ANSWER) from None


async def record(name: str, seconds: float, channel: int | None = None) -> tuple[Device, list["Floats"]]:
    """Listen for a while, and return the device with its blocks of interleaved samples.

    Raises:
        AudioError: The device is missing, or gives nothing.
    """
    try:
        async with capture(name, channel) as child, asyncio.timeout(ANSWER_SECONDS + seconds):
            device = await child.opened()
            blocks = [await child.block()]
            clock = asyncio.get_running_loop().time
            end = clock() + seconds
            while clock() < end:
                blocks.append(await child.block())
            return device, blocks
    except TimeoutError:
        raise AudioError(NO_ANSWER) from None
