"""The wav2vec2 network, as three steps: samples to features, those to position terms, and both to logits."""

import re

import mlx.core as mx
import mlx.nn as nn

from captiond.models.checkpoint import Checkpoint
from captiond.models.module import Module
from captiond.models.wav2vec2.config import Config

_GROUP_NORM_EPSILON = 1e-5
_POSITION = "wav2vec2.encoder.pos_conv_embed.conv."
_RENAMES = (
    (r"^wav2vec2\.feature_extractor\.", "features."),
    (r"^wav2vec2\.feature_projection\.", "features."),
    (r"^wav2vec2\.encoder\.pos_conv_embed\.conv\.bias", "transformer.position_bias"),
    (r"^wav2vec2\.encoder\.pos_conv_embed\.conv\.", "position.conv."),
    (r"^wav2vec2\.encoder\.", "transformer."),
    (r"^lm_head\.", "transformer.lm_head."),
    (r"\.feed_forward\.", "."),
)


class ConvLayer(Module):
    def __init__(self, config: Config, index: int) -> None:
        super().__init__()
        inputs, outputs = (1, *config.conv_dim)[index : index + 2]
        kernel, stride = config.conv_kernel[index], config.conv_stride[index]
        self.conv = nn.Conv1d(inputs, outputs, kernel, stride, bias=config.conv_bias)
        if config.feat_extract_norm == "layer" or index == 0:
            self.layer_norm = nn.LayerNorm(outputs)

    def __call__(self, x: mx.array) -> mx.array:
        x = self.conv(x)
        return nn.gelu(self.layer_norm(x) if "layer_norm" in self else x)

    def group_normed(self, x: mx.array, mean: mx.array, spread: mx.array) -> mx.array:
        """Normalise each channel over time, by statistics of more audio than `x` holds.

        The convolution is linear, so those follow from the `mean` of its input windows and the square
        root of their covariance, `spread`; and the norm folds into its weights.
        """
        kernel = self.conv.weight[:, :, 0].T
        variance = mx.square(spread @ kernel).sum(axis=0)
        gain = self.layer_norm.weight * mx.rsqrt(variance + _GROUP_NORM_EPSILON)
        y = mx.conv1d(x, self.conv.weight * gain[:, None, None], self.conv.stride)
        return nn.gelu(y + (self.layer_norm.bias - (mean @ kernel)[0] * gain))


class Features(Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self._group_norm = config.feat_extract_norm == "group"
        self.conv_layers = [ConvLayer(config, index) for index in range(len(config.conv_dim))]
        self.layer_norm = nn.LayerNorm(config.conv_dim[-1], config.layer_norm_eps)
        self.projection = nn.Linear(config.conv_dim[-1], config.hidden_size)

    def __call__(self, samples: mx.array, mean: mx.array, spread: mx.array) -> list[mx.array]:
        """`[1, samples, 1]` -> `[frames, hidden]`."""
        first, *rest = self.conv_layers
        x = first.group_normed(samples, mean, spread) if self._group_norm else first(samples)
        for layer in rest:
            x = layer(x)
        return [self.projection(self.layer_norm(x[0]))]


class Position(Module):
    """The position convolution is linear and wide, so each frame is multiplied by its taps only once.

    The stream adds the terms to the frames that they reach.
    """

    def __init__(self, config: Config) -> None:
        super().__init__()
        self._run = config.position_run
        width, groups = config.hidden_size, config.num_conv_pos_embedding_groups
        self.conv = nn.Conv1d(width, width, config.num_conv_pos_embeddings, groups=groups, bias=False)

    def __call__(self, features: mx.array) -> list[mx.array]:
        """`[frames, hidden]` -> `[groups, frames + run - 1, runs * channels]`, each run of taps summed."""
        grouped = features.reshape(len(features), len(self.taps), -1).swapaxes(0, 1)
        delayed = [mx.pad(grouped, [(0, 0), (tap, self._run - 1 - tap), (0, 0)]) for tap in range(self._run)]
        return [mx.concatenate(delayed, axis=2) @ self.taps]

    def arrange_taps(self) -> None:
        """Lay the weights out as `[groups, run * inputs, runs * outputs]`, latest tap first."""
        weight = self.pop("conv").weight
        _, width, channels = weight.shape
        taps = weight[:, ::-1].reshape(-1, channels, width // self._run, self._run, channels)
        self.taps = taps.transpose(0, 3, 4, 2, 1).reshape(len(taps), self._run * channels, -1)


class Attention(Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self._heads, self._size = config.num_attention_heads, config.head_size
        width = config.hidden_size
        self.q_proj, self.k_proj = nn.Linear(width, width), nn.Linear(width, width)
        self.v_proj, self.out_proj = nn.Linear(width, width), nn.Linear(width, width)

    def __call__(self, x: mx.array, keys: mx.array, values: mx.array) -> list[mx.array]:
        """Attend to `x` and to the history. Also return the new keys and values."""
        # The keys' bias shifts all of a query's scores alike, so it only costs the softmax precision.
        query, key, value = (
            each.reshape(1, -1, self._heads, self._size).swapaxes(1, 2)
            for each in (self.q_proj(x), x @ self.k_proj.weight.T, self.v_proj(x))
        )
        keys, values = mx.concatenate([keys, key], axis=2), mx.concatenate([values, value], axis=2)
        mixed = mx.fast.scaled_dot_product_attention(query, keys, values, scale=self._size**-0.5)
        return [self.out_proj(mixed.swapaxes(1, 2).reshape(x.shape)), key, value]


class Layer(Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self._norm_first = config.do_stable_layer_norm
        self.attention = Attention(config)
        self.layer_norm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.intermediate_dense = nn.Linear(config.hidden_size, config.intermediate_size)
        self.output_dense = nn.Linear(config.intermediate_size, config.hidden_size)
        self.final_layer_norm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)

    def __call__(self, x: mx.array, keys: mx.array, values: mx.array) -> list[mx.array]:
        attended, key, value = self.attention(self.layer_norm(x) if self._norm_first else x, keys, values)
        if self._norm_first:
            x = x + attended
            return [x + self._feed_forward(self.final_layer_norm(x)), key, value]
        x = self.layer_norm(x + attended)
        return [self.final_layer_norm(x + self._feed_forward(x)), key, value]

    def _feed_forward(self, x: mx.array) -> mx.array:
        return self.output_dense(nn.gelu(self.intermediate_dense(x)))


class Transformer(Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self._norm_first = config.do_stable_layer_norm
        width = config.hidden_size
        self.position_bias = mx.zeros(width)
        self.layer_norm = nn.LayerNorm(width, config.layer_norm_eps)
        self.layers = [Layer(config) for _ in range(config.num_hidden_layers)]
        self.lm_head = nn.Linear(width, config.vocab_size)

    def __call__(self, features: mx.array, position: mx.array, *caches: mx.array) -> list[mx.array]:
        """`[frames, hidden]` each -> logits, then each layer's keys and values."""
        x = features + nn.gelu(position + self.position_bias)
        if not self._norm_first:
            x = self.layer_norm(x)
        fresh = []
        for index, layer in enumerate(self.layers):
            x, key, value = layer(x, *caches[2 * index : 2 * index + 2])
            fresh += [key, value]
        return [self.lm_head(self.layer_norm(x) if self._norm_first else x), *fresh]


def load_network(checkpoint: Checkpoint, config: Config) -> Module:
    network = Module()
    network["features"], network["position"] = Features(config), Position(config)
    network["transformer"] = Transformer(config)
    network.load_checked(checkpoint.name, _sanitize(checkpoint.tensors()))
    network["position"].arrange_taps()
    return network


def _sanitize(tensors: dict[str, mx.array]) -> dict[str, mx.array]:
    tensors.pop("wav2vec2.masked_spec_embed", None)  # used only in training
    for names in (("weight_g", "weight_v"), [f"parametrizations.weight.original{n}" for n in (0, 1)]):
        gain, direction = (tensors.get(_POSITION + name) for name in names)
        if gain is not None and direction is not None and gain.shape == (1, 1, *direction.shape[2:]):
            direction = direction.astype(mx.float32)
            norm = mx.sqrt(mx.square(direction).sum(axis=(0, 1), keepdims=True))
            tensors[_POSITION + "weight"] = gain * direction / norm
            for name in names:
                del tensors[_POSITION + name]
    weights = {}
    for name, tensor in tensors.items():
        for pattern, replacement in _RENAMES:
            name = re.sub(pattern, replacement, name)
        weights[name] = tensor.swapaxes(1, 2) if tensor.ndim == 3 else tensor
    return weights
