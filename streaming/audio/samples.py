"""Checks the samples that callers hand in, and cuts them into equal blocks."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from captiond.decoder.types import Floats
from captiond.errors import AudioError
from captiond.models.types import SAMPLE_RATE
from captiond.streaming.audio.voice import BLOCK_SAMPLES

_LOUDEST = 1e6  # leaves room for floats on the scale of 16-bit samples


def as_samples(audio: ArrayLike) -> Floats:
    """Mono float32 from floats or 16-bit integers."""
    try:
        samples = np.asarray(audio)
    except ValueError:
        samples = np.asarray(None)
    if samples.ndim == 2 and samples.shape[1] == 1:
        samples = samples[:, 0]
    if samples.ndim != 1 or not (samples.dtype.kind == "f" or samples.dtype == np.int16):
        raise AudioError(
            f"the audio is {samples.dtype} of shape {samples.shape}; "
            "give a one-dimensional array of 16 kHz samples, as floats or int16"
        )
    if samples.dtype == np.int16:
        return samples.astype(np.float32) / np.float32(32_768)
    if len(samples) and not -_LOUDEST <= float(samples.min()) <= float(samples.max()) <= _LOUDEST:
        raise AudioError("the audio has NaN, infinite or huge samples; give values from -1 to 1")
    return samples.astype(np.float32, copy=False)


class BlockBuffer:
    """Everything downstream sees the same blocks however the audio arrived, so it gives the same words."""

    def __init__(self) -> None:
        self._rest: Floats = np.empty(0, np.float32)

    @property
    def held(self) -> int:
        return len(self._rest)

    def feed(self, samples: Floats) -> Iterator[Floats]:
        joined = np.concatenate([self._rest, samples])  # Also a copy: callers reuse their buffers.
        whole = len(joined) - len(joined) % BLOCK_SAMPLES
        self._rest = joined[whole:].copy()
        return iter(joined[:whole].reshape(-1, BLOCK_SAMPLES))

    def finish(self) -> Floats:
        rest, self._rest = self._rest, self._rest[:0]
        return rest


def in_blocks(audio: Iterable[Floats]) -> Iterator[Floats]:
    """Whole blocks, and then the rest, which may be empty."""
    blocks = BlockBuffer()
    for samples in audio:
        yield from blocks.feed(samples)
    yield blocks.finish()


def sample_count(seconds: float) -> int:
    return round(seconds * SAMPLE_RATE)
