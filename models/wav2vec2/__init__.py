"""wav2vec2 with a CTC head, in both norm variants."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from captiond.models.backends.runtime import Input, Runtime
from captiond.models.checkpoint import Checkpoint
from captiond.models.types import Pace
from captiond.models.wav2vec2.config import Config, read_alphabet, read_config
from captiond.models.wav2vec2.encoder import ChunkedEncoder, Steps

if TYPE_CHECKING:
    from mlx.nn import Module


class Wav2Vec2:
    transducer = None
    languages = frozenset({"en"})

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        self._config = config = read_config(checkpoint)
        self.alphabet = read_alphabet(checkpoint, config)
        self.frame_samples = config.frame_samples
        build = partial(_build, checkpoint, config)
        self._steps = Steps(
            runtime,
            # Rounding in the convolutions does several times the harm that it does in the transformer.
            runtime.compile("features", partial(build, "features"), self._feature_inputs, exact=True),
            runtime.compile("position", partial(build, "position"), self._position_inputs, exact=True),
            runtime.compile("transformer", partial(build, "transformer"), self._transformer_inputs),
        )

    def encoder(self, pace: Pace, language: str | None = None) -> ChunkedEncoder:
        return ChunkedEncoder(self._config, self._steps, pace)

    def _feature_inputs(self, _batch: int, frames: int, _context: int) -> list[Input]:
        width = self._config.conv_kernel[0]
        return [Input((1, self._config.samples_for(frames), 1)), Input((1, width)), Input((width, width))]

    def _position_inputs(self, _batch: int, frames: int, _context: int) -> list[Input]:
        return [Input((frames, self._config.hidden_size))]

    def _transformer_inputs(self, _batch: int, frames: int, context: int) -> list[Input]:
        config = self._config
        heads, size = config.num_attention_heads, config.head_size
        caches = [Input((1, heads, context, size))] * (2 * config.num_hidden_layers)
        return [*[Input((frames, config.hidden_size))] * 2, *caches]


def _build(checkpoint: Checkpoint, config: Config, part: str) -> Module:
    from captiond.models.wav2vec2.network import load_network

    network: Module = load_network(checkpoint, config)[part]
    return network
