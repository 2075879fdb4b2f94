"""Reads bare samples that arrive in pieces of any size."""

from functools import cache
from typing import Literal, cast

import numpy as np

from captiond.decoder.types import Floats
from captiond.errors import UsageError
from captiond.streaming.audio.conditioning import Conditioner

# FFmpeg's names.
Encoding = Literal["s16le", "f32le", "mulaw", "alaw"]

_SAMPLE_BYTES: dict[Encoding, int] = {"s16le": 2, "f32le": 4, "mulaw": 1, "alaw": 1}
_LEAST_RATE, _MOST_RATE = 8_000, 192_000
_MOST_CHANNELS = 8


class PcmDecoder:
    """Gives 16 kHz mono samples.

    Raises:
        UsageError: The rate or the number of channels is out of range.
    """

    def __init__(self, rate: float, channels: int = 1, encoding: Encoding = "s16le") -> None:
        if not _LEAST_RATE <= rate <= _MOST_RATE:
            raise UsageError(f"the sample rate must be from {_LEAST_RATE} to {_MOST_RATE}")
        if not 1 <= channels <= _MOST_CHANNELS:
            raise UsageError(f"there must be 1 to {_MOST_CHANNELS} channels")
        self._rate, self._channels, self._encoding = rate, channels, encoding
        self.bytes_per_second = rate * channels * _SAMPLE_BYTES[encoding]
        self._conditioner: Conditioner | None = None
        self._rest = b""

    def feed(self, data: bytes) -> Floats:
        """Raises AudioError if a sample is NaN or infinite."""
        data = self._rest + data
        whole = len(data) - len(data) % (self._channels * _SAMPLE_BYTES[self._encoding])
        self._rest = data[whole:]
        self._conditioner = self._conditioner or Conditioner(self._rate, self._channels)
        return self._conditioner.feed(self._as_floats(data[:whole]))

    def flush(self) -> Floats:
        """Return what the resampler still holds. Feeding can go on."""
        conditioner, self._conditioner = self._conditioner, None
        return conditioner.finish() if conditioner else np.zeros(0, np.float32)

    def _as_floats(self, data: bytes) -> Floats:
        if self._encoding == "s16le":
            return np.frombuffer(data, "<i2").astype(np.float32) / np.float32(32_768)
        if self._encoding == "f32le":
            return np.frombuffer(data, "<f4").clip(-1, 1)
        return _g711_table(self._encoding)[np.frombuffer(data, np.uint8)]


@cache
def _g711_table(encoding: Encoding) -> Floats:
    import av

    decoder = cast(av.AudioCodecContext, av.CodecContext.create(f"pcm_{encoding}", "r"))
    decoder.sample_rate, decoder.layout = _LEAST_RATE, "mono"
    (frame,) = decoder.decode(av.Packet(bytes(range(256))))
    return cast(Floats, frame.to_ndarray()[0] / np.float32(32_768))
