"""From the bytes of a socket's messages to 16 kHz samples."""

import io
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress

from captiond.daemon.apis.pump import Abandoned, Pump
from captiond.decoder.types import Floats
from captiond.errors import AudioError
from captiond.streaming.audio.pcm import Encoding, PcmDecoder

# A longer message is converted in pieces, so that it does not hold up the event loop.
_PIECE_BYTES = 96_000


class BareDecoder:
    """Raises UsageError as `PcmDecoder` does."""

    def __init__(self, rate: float, channels: int = 1, encoding: Encoding = "s16le") -> None:
        self._pcm = PcmDecoder(rate, channels, encoding)
        self._held = bytearray()

    def hold(self, data: bytes, seconds: float) -> bool:
        """Keep the data for the next `feed`, unless that would make more than so much audio."""
        if fits := len(self._held) + len(data) < seconds * self._pcm.bytes_per_second:
            self._held += data
        return fits

    async def feed(self, data: bytes) -> AsyncIterator[Floats]:
        data, self._held = bytes(self._held) + data, bytearray()
        for start in range(0, len(data), _PIECE_BYTES):
            yield self._pcm.feed(data[start : start + _PIECE_BYTES])

    async def flush(self, *, last: bool) -> AsyncIterator[Floats]:
        async for samples in self.feed(b""):
            yield samples
        yield self._pcm.flush()

    async def close(self) -> None:
        pass


class ContainerDecoder:
    """For a stream that describes itself, such as WAV, Ogg or a browser's WebM."""

    def __init__(self) -> None:
        self._pump: Pump[Floats] | None = None

    def hold(self, data: bytes, seconds: float) -> bool:
        return False

    async def feed(self, data: bytes) -> AsyncIterator[Floats]:
        self._pump = self._pump or Pump("decode", _decode)
        async for samples in self._pump.feed(data):
            yield samples
        if data and self._pump.ended:
            raise AudioError("the audio stream is damaged; send one WAV, Ogg, WebM, FLAC or MP3 stream")

    async def flush(self, *, last: bool) -> AsyncIterator[Floats]:
        if last and self._pump:
            async for samples in self.feed(b""):
                yield samples

    async def close(self) -> None:
        if self._pump:
            await self._pump.close()


Decoder = BareDecoder | ContainerDecoder


def _decode(next_message: Callable[[], bytes]) -> Iterator[Floats]:
    from captiond.streaming.audio.media import read_stream

    return read_stream(_Messages(next_message))


class _Messages(io.RawIOBase):
    """An empty message ends the file."""

    def __init__(self, next_message: Callable[[], bytes]) -> None:
        self._next_message = next_message
        self._message = io.BytesIO()
        self._ended = False

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if (data := self._message.read(size)) or self._ended:
            return data
        with suppress(Abandoned):  # It cannot pass through FFmpeg.
            self._message = io.BytesIO(self._next_message())
        data = self._message.read(size)
        self._ended = not data
        return data
