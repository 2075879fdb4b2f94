"""Whisper's four steps, compiled for a back end."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from captiond.models.backends.runtime import Input, Inputs, Runtime, Step
from captiond.models.checkpoint import Checkpoint
from captiond.models.whisper.config import Config

if TYPE_CHECKING:
    from mlx.nn import Module


class Steps:
    def __init__(self, checkpoint: Checkpoint, config: Config, runtime: Runtime) -> None:
        self.config, self.runtime = config, runtime

        def step(part: str, inputs: Inputs, *, exact: bool = False) -> Step:
            build = partial(_build, checkpoint, config, part)
            return runtime.compile(part, build, inputs, exact=exact, varied=True)

        self.stem = step("stem", self._stem_inputs, exact=True)
        self.encoder = step("encoder", self._encoder_inputs)
        self.decoder = step("decoder", self._decoder_inputs)
        self.projection = step("projection", self._projection_inputs)

    def encoder_cache(self, frames: int) -> list[tuple[int, int, int]]:
        """The shapes of the layers' keys and values."""
        heads = self.config.encoder_attention_heads
        return [(heads, frames, self.config.d_model // heads)] * (2 * self.config.encoder_layers)

    def decoder_cache(self, length: int) -> list[tuple[int, int, int]]:
        heads = self.config.decoder_attention_heads
        return [(heads, length, self.config.d_model // heads)] * (2 * self.config.decoder_layers)

    def _stem_inputs(self, _batch: int, frames: int, _context: int) -> list[Input]:
        return [Input((1, 2 * frames, self.config.num_mel_bins)), Input((frames,), "int32")]

    def _encoder_inputs(self, _batch: int, frames: int, cached: int) -> list[Input]:
        return [Input((frames, self.config.d_model)), *map(Input, self.encoder_cache(cached))]

    def _decoder_inputs(self, tokens: int, cached: int, frames: int) -> list[Input]:
        caches = map(Input, self.decoder_cache(cached) + self.decoder_cache(frames))
        return [*[Input((tokens,), "int32")] * 2, Input((tokens, cached + tokens)), *caches]

    def _projection_inputs(self, tokens: int, _cached: int, _frames: int) -> list[Input]:
        return [Input((tokens, self.config.d_model))]


def _build(checkpoint: Checkpoint, config: Config, part: str) -> Module:
    from captiond.models.whisper.network import load_network

    network: Module = load_network(checkpoint, config)[part]
    return network
