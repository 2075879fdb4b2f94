"""The compiled networks, behind calls that take and give NumPy arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from captiond.decoder.types import Floats
from captiond.models.backends.runtime import Array, Input, Runtime
from captiond.models.checkpoint import Checkpoint
from captiond.models.parakeet.batching import Batcher
from captiond.models.parakeet.config import ROWS_PER_FRAME, Config
from captiond.models.parakeet.tensors import Sizes

if TYPE_CHECKING:
    from captiond.models.parakeet.weights import Weights

_MAX_WINDOW_FRAMES = 320  # The longest input of an offline model: 25.6 s.
_ROWS_READ = 15  # by each frame, through the three stages of subsampling
_HIDDEN = np.float32(-1e9)


@dataclass(frozen=True)
class Caches:
    """A stream's row of its last batch. Not sliced out, so that a batch that recurs needs no copying."""

    arrays: Sequence[Array] = ()
    row: int = 0


@dataclass(frozen=True)
class Chunk:
    rows: Sequence[Floats]  # from `mask_rows`
    visible: NDArray[np.bool_]  # `[n, keys]`, the cached keys first
    prompt: int  # the language's
    caches: Caches = Caches()


def _weights(checkpoint: Checkpoint, config: Config, sizes: Sizes) -> Weights:
    from captiond.models.parakeet.weights import Weights  # Only now is MLX needed.

    return Weights(checkpoint, config, sizes)


class EncoderSteps:
    """The encoder, shared by every stream and thread."""

    def __init__(
        self, checkpoint: Checkpoint, config: Config, sizes: Sizes, runtime: Runtime, *, ctc: bool
    ) -> None:
        self.config = config
        self._sizes, self._runtime = sizes, runtime
        self._batcher = Batcher(self.attend_all)
        ahead = config.contexts[-1].right if config.contexts else _MAX_WINDOW_FRAMES - 1
        self._distances = distances = range(-ahead, config.cached_frames + ahead + 1)
        # Unnormalised features span a range that 8 bits would blur, and this part costs little.
        self._subsample = runtime.compile(
            "subsampling",
            lambda: _weights(checkpoint, config, sizes).subsampling(),
            self._subsampling_inputs,
            exact=True,
            lazy=True,
        )
        self._attend = runtime.compile(
            "encoder for CTC" if ctc else "encoder",
            lambda: _weights(checkpoint, config, sizes).conformer(distances, ctc=ctc),
            self._conformer_inputs,
        )

    def rows_read(self, first: int, count: int) -> tuple[int, int]:
        """The start and stop of the log-mel rows that `count` frames from `first` depend on."""
        start = ROWS_PER_FRAME * first - (ROWS_PER_FRAME - 1) * self.config.frequency_padding[0]
        return start, start + ROWS_PER_FRAME * (count - 1) + _ROWS_READ

    def mask_rows(self, rows: Floats, first: int, count: int, total_rows: int) -> list[Floats]:
        """The input for `count` frames from `first`, given those of their `rows_read` that the audio has."""
        start, stop = self.rows_read(first, count)
        padded = np.zeros((1, stop - start, self.config.mels, 1), np.float32)
        padded[0, max(0, -start) :, :, 0][: len(rows)] = rows
        masks, length, total = [], stop - start, total_rows
        for _ in range(2):
            start, length = (start + self.config.frequency_padding[0]) // 2, length // 2
            total = self.config.halved(total)
            places = np.arange(start, start + length)[:, None, None]
            masks.append(((places >= 0) & (places < total)).astype(np.float32))
        return [padded, *masks]

    def attend(self, chunk: Chunk, *, shared: bool = False) -> tuple[Floats, Caches]:
        """The frames `[n, columns]` and the next caches. If `shared`, other threads' chunks may join in."""
        return self._batcher.submit(chunk.visible.shape, chunk) if shared else self.attend_all([chunk])[0]

    def attend_all(self, chunks: Sequence[Chunk]) -> list[tuple[Floats, Caches]]:
        """Encode chunks of one length as a batch."""
        count, keys = chunks[0].visible.shape
        distances = np.arange(keys - count, keys)[:, None] - np.arange(keys)
        # Distances beyond the table belong to keys that are hidden.
        places = (distances - self._distances.start).clip(0, len(self._distances) - 1).astype(np.int32)
        mask = np.where([chunk.visible[None] for chunk in chunks], np.float32(0), _HIDDEN)
        x = self._stack([(self._subsample(*chunk.rows)[0], 0) for chunk in chunks])
        caches = [
            self._stack([(chunk.caches.arrays[index], chunk.caches.row) for chunk in chunks])
            for index in range(len(chunks[0].caches.arrays))
        ]
        prompts = np.array([[chunk.prompt] for chunk in chunks], np.int32)
        frames, *kept = self._attend(x, places[None, None], mask, prompts, *caches)
        return [(each, Caches(kept, row)) for row, each in enumerate(self._runtime.to_numpy(frames))]

    def empty_caches(self) -> Caches:
        return Caches([self._runtime.zeros(shape) for shape in self._cache_shapes(1)])

    def _stack(self, rows: Sequence[tuple[Array, int]]) -> Array:
        """A batch of the given row of each array."""
        first = rows[0][0]
        if len(first) == len(rows) and all(
            a is first and row == place for place, (a, row) in enumerate(rows)
        ):
            return first
        stacked = self._runtime.zeros((len(rows), *first.shape[1:]))
        for place, (array, row) in enumerate(rows):
            stacked[place] = array[row]
        return stacked

    def _cache_shapes(self, batch: int) -> list[tuple[int, ...]]:
        if not self.config.contexts:
            return []
        sizes = self._sizes
        keys = (batch, sizes.heads, self.config.cached_frames, sizes.width // sizes.heads)
        return [keys, keys, (batch, sizes.kernel - 1, sizes.width)] * sizes.layers

    def _subsampling_inputs(self, _batch: int, frames: int, _context: int) -> list[Input]:
        start, stop = self.rows_read(0, frames)
        rows = stop - start
        return [Input((1, rows, self.config.mels, 1)), Input((rows // 2, 1, 1)), Input((rows // 4, 1, 1))]

    def _conformer_inputs(self, batch: int, frames: int, _context: int) -> list[Input]:
        keys = self.config.cached_frames + frames
        return [
            Input((batch, frames, self._sizes.width)),
            Input((1, 1, frames, keys), "int32"),
            Input((batch, 1, frames, keys)),
            Input((batch, 1), "int32"),
            *map(Input, self._cache_shapes(batch)),
        ]


class TransducerSteps:
    """The `Transducer` that the search calls."""

    def __init__(self, checkpoint: Checkpoint, config: Config, sizes: Sizes, runtime: Runtime) -> None:
        self.durations = config.durations
        self.max_symbols = config.max_symbols
        self.state_size = state_size = 2 * sizes.predictor_layers * sizes.predictor
        self._to_numpy = runtime.to_numpy
        self._predict = runtime.compile(
            "predictor",
            lambda: _weights(checkpoint, config, sizes).predictor(),
            lambda batch, *_: [Input((batch,), "int32"), Input((batch, state_size))],
            small=True,
        )
        # Rounding here would go straight into the scores that the search compares.
        self._join = runtime.compile(
            "joint",
            lambda: _weights(checkpoint, config, sizes).joint(),
            lambda batch, *_: [Input((batch, sizes.joint))] * 2,
            small=True,
            exact=True,
        )

    def predict(self, tokens: NDArray[np.int32], states: Floats) -> tuple[Floats, Floats]:
        outputs, next_states = self._predict(tokens, states)
        return self._to_numpy(outputs), self._to_numpy(next_states)

    def join(self, frames: Floats, predictions: Floats) -> Floats:
        logits: Floats = self._to_numpy(self._join(frames, predictions)[0])
        return logits
