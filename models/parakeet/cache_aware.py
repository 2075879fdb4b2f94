"""Streams a cache-aware model exactly: each frame is encoded once, and chunked equals whole."""

import numpy as np
from numpy.typing import NDArray

from captiond.decoder.types import Floats
from captiond.models.parakeet.config import FRAME_SAMPLES, Context
from captiond.models.parakeet.features import LogMel, blocks
from captiond.models.parakeet.steps import Chunk, EncoderSteps
from captiond.models.types import Encoded, Pace, StepSize

_BALANCED_FRAMES = 7  # 560 ms
# A step reads every weight once however long it is, so several chunks to a step cost less.
_HURRIED_FRAMES = 14
_FILE_FRAMES = 112


def choose_context(contexts: tuple[Context, ...], pace: Pace) -> Context:
    """`low` is one notch below `balanced`; the very shortest chunks cost too much for most machines."""
    balanced = max(0, sum(context.chunk <= _BALANCED_FRAMES for context in contexts) - 1)
    return contexts[{"low": max(0, balanced - 1), "balanced": balanced}.get(pace, -1)]


class CacheAwareEncoder:
    def __init__(
        self, steps: EncoderSteps, context: Context, *, live: bool, prompt: int, tail_frames: int = 0
    ) -> None:
        self._tail_frames = tail_frames
        self._steps, self._context, self._live, self._prompt = steps, context, live, prompt
        self._features = LogMel(steps.config.mels, steps.config.preemphasis)
        self._caches = steps.empty_caches()
        self._done = 0  # frames
        self._normal_chunks = 1 if live else max(1, _FILE_FRAMES // context.chunk)
        self._step_frames = self._normal_chunks * context.chunk

    @property
    def awaited_samples(self) -> int:
        return self._features.samples_until(self._steps.rows_read(self._done, self._step_frames)[1])

    @property
    def shared_step_samples(self) -> int:
        return self._step_frames * FRAME_SAMPLES

    def feed(self, samples: Floats) -> list[Encoded]:
        encoded = []
        for block in blocks(samples):
            self._features.feed(block)
            while self._steps.rows_read(self._done, self._step_frames)[1] <= self._features.count:
                encoded.append(self._step(self._step_frames))
        return encoded

    def settle(self) -> list[Encoded]:
        return []  # Cutting a chunk short would shift every later one.

    def finish(self) -> list[Encoded]:
        if self._features.count:
            self._features.feed(np.zeros(self._tail_frames * FRAME_SAMPLES, np.float32))
        self._features.finish()
        total = self._steps.config.subsampled(self._features.count)
        starts = range(self._done, total, self._step_frames)
        return [self._step(min(self._step_frames, total - start)) for start in starts]

    def set_step_size(self, step_size: StepSize) -> None:
        """A step takes one chunk or several. Each sees only its own look-ahead, so no frame changes."""
        chunk = self._context.chunk
        longer = {"easy": 2, "hurried": max(2, _HURRIED_FRAMES // chunk)}.get(step_size, 1)
        self._step_frames = chunk * max(self._normal_chunks, longer)

    def _step(self, count: int) -> Encoded:
        steps, features = self._steps, self._features
        rows = features.rows(*steps.rows_read(self._done, count))
        masked = steps.mask_rows(rows, self._done, count, features.count)
        chunk = Chunk(masked, self._visible(count), self._prompt, self._caches)
        frames, self._caches = steps.attend(chunk, shared=self._live)
        self._done += count
        features.forget(before=steps.rows_read(self._done, 1)[0])
        return Encoded(frames, frames[:0])

    def _visible(self, count: int) -> NDArray[np.bool_]:
        """`[count, cached + count]`: which keys each new frame sees. The cache starts out unfilled."""
        chunk = self._context.chunk
        keys = np.arange(self._done - self._steps.config.cached_frames, self._done + count)
        chunks_back = keys[-count:, None] // chunk - keys // chunk
        return np.asarray((keys >= 0) & (chunks_back >= 0) & (chunks_back <= self._context.left // chunk))
