"""The four steps of Marian or T5, compiled for a back end, and the decoder's tree of texts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from captiond.decoder.types import Floats
from captiond.models.backends.runtime import Array, Input, Inputs, Runtime, Step
from captiond.models.checkpoint import Checkpoint
from captiond.models.decoder_tree import CachedTree, Integers
from captiond.models.translation.config import Config, MarianConfig, T5Config

if TYPE_CHECKING:
    from mlx.nn import Module


class Steps:
    """
    Attributes:
        embedding: Tokens `[n]` -> `[n, width]`.
        encoder: Those and their positions `[n]` -> each decoder layer's keys and values of the source.
        decoder: `[n, width]`, the positions `[cached + n]`, a mask `[n, cached + n]`, the caches of the text,
            and the encoder's results -> states `[n, width]`, and the new keys and values.
        projection: States -> logits `[n, vocabulary]`.
    """

    def __init__(self, checkpoint: Checkpoint, config: Config, runtime: Runtime) -> None:
        self.runtime, self._config = runtime, config

        def step(part: str, inputs: Inputs) -> Step:
            build = partial(_build, checkpoint, config, part, runtime.precision)
            # A few of T5's channels are far louder than the rest, and no layer norm's parameters show which.
            return runtime.compile(part, build, inputs, varied=True, blockwise=isinstance(config, T5Config))

        self.embedding = step("embedding", lambda _batch, tokens, _cached: [Input((tokens,), "int32")])
        self.encoder = step("encoder", self._encoder_inputs)
        self.decoder = step("decoder", self._decoder_inputs)
        self.projection = step("projection", lambda tokens, *_: [Input((tokens, config.d_model))])

    def cache(self, length: int) -> list[tuple[int, int, int]]:
        """The shapes of the decoder layers' keys and values."""
        layers, heads, size = self._config.cache
        return [(heads, length, size)] * (2 * layers)

    def _encoder_inputs(self, _batch: int, tokens: int, _cached: int) -> list[Input]:
        return [Input((tokens, self._config.d_model)), Input((tokens,), "int32")]

    def _decoder_inputs(self, tokens: int, cached: int, source: int) -> list[Input]:
        seen, caches = cached + tokens, map(Input, self.cache(cached) + self.cache(source))
        return [
            Input((tokens, self._config.d_model)),
            Input((seen,), "int32"),
            Input((tokens, seen)),
            *caches,
        ]


class TextTree(CachedTree):
    """A `TokenTree` of the translations of one text."""

    def __init__(self, steps: Steps, source: Sequence[int]) -> None:
        super().__init__(steps.runtime, steps.projection, steps.cache(0))
        self._steps = steps
        embedded = steps.embedding(np.array(source, np.int32))
        self._source = steps.encoder(*embedded, np.arange(len(source), dtype=np.int32))
        self._positions: list[int] = []

    def _decode(self, tokens: Integers, positions: Integers, mask: Floats) -> list[Array]:
        seen = np.zeros(mask.shape[1], np.int32)  # Spare places lie between the cached tokens and the new.
        seen[: len(self._positions)], seen[-len(tokens) :] = self._positions, positions
        self._positions += positions.tolist()
        return self._steps.decoder(*self._steps.embedding(tokens), seen, mask, *self._caches, *self._source)


def _build(checkpoint: Checkpoint, config: Config, part: str, precision: str) -> Module:
    from captiond.models.translation import marian, t5

    if isinstance(config, MarianConfig):
        network = marian.load_network(checkpoint, config)
    else:
        network = t5.load_network(checkpoint, config)
    module: Module = network[part].in_int8() if (part, precision) == ("embedding", "int8") else network[part]
    return module
