"""Builds each network from a checked checkpoint. Weights stay on disk until the runtime reads them."""

from typing import TypeVar

import mlx.core as mx
import mlx.nn as nn
import numpy as np

from captiond.decoder.types import Floats
from captiond.models.checkpoint import Checkpoint
from captiond.models.parakeet.config import Config, Naming
from captiond.models.parakeet.conformer import Conformer, Subsampling
from captiond.models.parakeet.heads import Joint, Predictor
from captiond.models.parakeet.tensors import Sizes, expected_shapes, stored_name

M = TypeVar("M", bound=nn.Module)


class Weights:
    def __init__(self, checkpoint: Checkpoint, config: Config, sizes: Sizes) -> None:
        self._config, self._sizes = config, sizes
        stored = checkpoint.tensors()
        self._tensors = {
            name: _for_mlx(stored[stored_name(config, name)], shape, config.naming)
            for name, shape in expected_shapes(config, sizes).items()
        }

    def subsampling(self) -> Subsampling:
        return _filled(Subsampling(self._config, self._sizes), self._under("encoder.subsampling."))

    def conformer(self, distances: range, *, ctc: bool) -> Conformer:
        sizes = self._sizes
        weights = self._under("encoder.layers.", "layers.")
        weights |= self._under("prompt_projector.", "prompt_projector.")
        weights |= self._under("ctc_head." if ctc else "encoder_projector.", "output.")
        encodings = _sinusoids(distances, sizes.width) * (sizes.width // sizes.heads) ** -0.5
        for index in range(sizes.layers):
            # In NumPy, because MLX's CPU build would take many seconds over these products.
            projection = weights.pop(f"layers.{index}.self_attn.relative_k_proj.weight")
            keys = np.asarray(projection.astype(mx.float32)) @ encodings.T
            weights[f"layers.{index}.self_attn.relative_keys"] = mx.array(
                keys.reshape(sizes.heads, -1, len(distances))
            )
        if sizes.prompts:
            first = weights["prompt_projector.linear_1.weight"]
            weights["prompt_projector.linear_1.weight"] = mx.contiguous(first[:, : sizes.width])
            weights["prompt_projector.languages.weight"] = mx.contiguous(first[:, sizes.width :].T)
        return _filled(Conformer(self._config, sizes, len(distances), len(weights["output.bias"])), weights)

    def predictor(self) -> Predictor:
        weights = {name: tensor.astype(mx.float32) for name, tensor in self._under("decoder.").items()}
        for n in range(self._sizes.predictor_layers):
            halves = [weights.pop(f"lstm.weight_{kind}_l{n}") for kind in ("ih", "hh")]
            weights[f"lstm.{n}.weight"] = mx.concatenate(halves, 1)
            hidden_bias = weights.pop(f"lstm.bias_hh_l{n}", 0)  # The MLX layout has already added it.
            weights[f"lstm.{n}.bias"] = weights.pop(f"lstm.bias_ih_l{n}") + hidden_bias
        alphabet = self._config.alphabet
        if self._config.naming is Naming.MLX:
            # A search starts from the blank. NeMo gives it a zero input; transformers reads its row.
            weights["embedding.weight"][alphabet.blank] = 0
        return _filled(Predictor(self._sizes, len(alphabet.pieces)), weights)

    def joint(self) -> Joint:
        weights = self._under("joint.")
        return _filled(Joint(self._sizes, len(weights["head.bias"])), weights)

    def _under(self, prefix: str, new_prefix: str = "") -> dict[str, mx.array]:
        """Hands the tensors over, so that none outlives its cast to another type."""
        names = [name for name in self._tensors if name.startswith(prefix)]
        return {new_prefix + name.removeprefix(prefix): self._tensors.pop(name) for name in names}


def _for_mlx(tensor: mx.array, shape: tuple[int, ...], naming: Naming) -> mx.array:
    """A pointwise convolution becomes a matrix, which can be quantised; the others put channels last."""
    if len(shape) <= 2:
        return tensor
    if set(shape[2:]) == {1}:
        return tensor.reshape(shape[:2])
    return tensor if naming is Naming.MLX else mx.moveaxis(tensor, 1, -1)


def _sinusoids(distances: range, width: int) -> Floats:
    """`[distances, width]`, sines and cosines interleaved."""
    angles = np.array(distances)[:, None] * 10_000.0 ** (-np.arange(0, width, 2) / width)
    return np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(-1, width).astype(np.float32)


def _filled(module: M, weights: dict[str, mx.array]) -> M:
    module.load_weights(list(weights.items()))
    return module
