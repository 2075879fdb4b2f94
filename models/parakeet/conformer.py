"""The FastConformer encoder, offline and cache-aware alike. Arrays are `[batch, time, ..., channels]`."""

from collections.abc import Sequence

import mlx.core as mx
import mlx.nn as nn

from captiond.models.module import Module
from captiond.models.parakeet.config import Config
from captiond.models.parakeet.tensors import Sizes


# Not MLX's own activations, which need a C++ compiler at run time on the CPU.
def relu(x: mx.array) -> mx.array:
    return mx.maximum(x, 0)


def _silu(x: mx.array) -> mx.array:
    return x * mx.sigmoid(x)


class _SeparableConvolution(Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.depthwise_conv = nn.Conv2d(channels, channels, 3, stride=2, groups=channels)
        self.pointwise_conv = nn.Linear(channels, channels)

    def __call__(self, x: mx.array) -> mx.array:
        return self.pointwise_conv(self.depthwise_conv(x))


class Subsampling(Module):
    """Turns `8n + 7` log-mel rows into `n` frames.

    It never pads time. The caller gives the rows around the frames, and masks that zero each stage's rows
    beyond the ends of the audio, so that it needs no cache and a chunk equals the same part of the whole.
    """

    def __init__(self, config: Config, sizes: Sizes) -> None:
        super().__init__()
        self._padding = [(0, 0), (0, 0), config.frequency_padding, (0, 0)]
        self._scale = sizes.width**0.5 if config.scale_input else 1.0
        self.conv_in = nn.Conv2d(1, sizes.channels, 3, stride=2)
        self.layers = [_SeparableConvolution(sizes.channels) for _ in range(2)]
        self.linear = nn.Linear(sizes.channels * config.subsampled(config.mels), sizes.width)

    def __call__(self, rows: mx.array, *masks: mx.array) -> list[mx.array]:
        """`[1, 8n + 7, mels, 1]`, `[4n + 3, 1, 1]`, `[2n + 1, 1, 1]` -> `[1, n, width]`."""
        x = relu(self.conv_in(mx.pad(rows, self._padding)))
        for layer, mask in zip(self.layers, masks, strict=True):
            x = relu(layer(mx.pad(x * mask, self._padding)))
        return [self.linear(x.swapaxes(2, 3).flatten(2)) * self._scale]


class _FeedForward(Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.linear1 = nn.Linear(sizes.width, sizes.feed_forward, sizes.linear_bias)
        self.linear2 = nn.Linear(sizes.feed_forward, sizes.width, sizes.linear_bias)

    def __call__(self, x: mx.array) -> mx.array:
        return self.linear2(_silu(self.linear1(x)))


class _Attention(Module):
    """Attention with relative positions, as in Transformer-XL."""

    def __init__(self, config: Config, sizes: Sizes, distances: int) -> None:
        super().__init__()
        width, size = sizes.width, sizes.width // sizes.heads
        self._heads, self._scale = (sizes.heads, size), size**-0.5
        self._kept = config.cached_frames
        self.q_proj, self.k_proj, self.v_proj, self.o_proj = (
            nn.Linear(width, width, sizes.linear_bias) for _ in range(4)
        )
        self.bias_u, self.bias_v = mx.zeros(self._heads), mx.zeros(self._heads)
        # The key of each distance, already projected and scaled: it is the same at every step.
        self.relative_keys = mx.zeros((*self._heads, distances))

    def __call__(
        self, x: mx.array, distances: mx.array, mask: mx.array, past: Sequence[mx.array]
    ) -> tuple[mx.array, list[mx.array]]:
        queries, keys, values = (
            mx.unflatten(project(x), 2, self._heads).swapaxes(1, 2)
            for project in (self.q_proj, self.k_proj, self.v_proj)
        )
        if past:
            keys, values = mx.concatenate([past[0], keys], 2), mx.concatenate([past[1], values], 2)
        by_distance = (queries + self.bias_v[:, None]) @ self.relative_keys
        bias = mx.take_along_axis(by_distance, distances, axis=3) + mask
        queries = queries + self.bias_u[:, None]
        mixed = mx.fast.scaled_dot_product_attention(queries, keys, values, scale=self._scale, mask=bias)
        kept = [keys[:, :, -self._kept :], values[:, :, -self._kept :]] if past else []
        return self.o_proj(mixed.swapaxes(1, 2).flatten(2)), kept


class _Convolution(Module):
    def __init__(self, config: Config, sizes: Sizes) -> None:
        super().__init__()
        width, bias = sizes.width, sizes.convolution_bias
        self._reach = reach = sizes.kernel - 1
        before = reach if config.causal_convolution else reach // 2
        self._padding = [(0, 0), (before, reach - before), (0, 0)]
        self.pointwise_conv1 = nn.Linear(width, 2 * width, bias)
        self.depthwise_conv = nn.Conv1d(width, width, sizes.kernel, groups=width, bias=bias)
        self.norm = nn.LayerNorm(width) if config.convolution_layer_norm else nn.BatchNorm(width)
        self.pointwise_conv2 = nn.Linear(width, width, bias)

    def __call__(self, x: mx.array, past: Sequence[mx.array]) -> tuple[mx.array, list[mx.array]]:
        x, gate = mx.split(self.pointwise_conv1(x), 2, axis=2)
        x = x * mx.sigmoid(gate)
        x = mx.concatenate([*past, x], 1) if past else mx.pad(x, self._padding)
        kept = [x[:, -self._reach :]] if past else []
        return self.pointwise_conv2(_silu(self.norm(self.depthwise_conv(x)))), kept


class _Block(Module):
    def __init__(self, config: Config, sizes: Sizes, distances: int) -> None:
        super().__init__()
        self.feed_forward1, self.feed_forward2 = _FeedForward(sizes), _FeedForward(sizes)
        self.self_attn = _Attention(config, sizes, distances)
        self.conv = _Convolution(config, sizes)
        self.norm_feed_forward1 = nn.LayerNorm(sizes.width)
        self.norm_self_att = nn.LayerNorm(sizes.width)
        self.norm_conv = nn.LayerNorm(sizes.width)
        self.norm_feed_forward2 = nn.LayerNorm(sizes.width)
        self.norm_out = nn.LayerNorm(sizes.width)

    def __call__(
        self, x: mx.array, distances: mx.array, mask: mx.array, past: Sequence[mx.array]
    ) -> tuple[mx.array, list[mx.array]]:
        x = x + 0.5 * self.feed_forward1(self.norm_feed_forward1(x))
        attended, keys_and_values = self.self_attn(self.norm_self_att(x), distances, mask, past[:2])
        x = x + attended
        convolved, tail = self.conv(self.norm_conv(x), past[2:])
        x = x + convolved
        x = x + 0.5 * self.feed_forward2(self.norm_feed_forward2(x))
        return self.norm_out(x), keys_and_values + tail


class _Prompt(Module):
    """Mixes the language into each frame."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.linear_1 = nn.Linear(sizes.width, sizes.prompt_hidden)
        # The columns of the checkpoint's linear_1 that its one-hot language would select.
        self.languages = nn.Embedding(sizes.prompts, sizes.prompt_hidden)
        self.linear_2 = nn.Linear(sizes.prompt_hidden, sizes.width)

    def __call__(self, x: mx.array, language: mx.array) -> mx.array:
        return self.linear_2(relu(self.linear_1(x) + self.languages(language)))


class Conformer(Module):
    """From subsampled frames to what the search reads: CTC logits, or the joint's share of the encoder."""

    def __init__(self, config: Config, sizes: Sizes, distances: int, columns: int) -> None:
        super().__init__()
        self.layers = [_Block(config, sizes, distances) for _ in range(sizes.layers)]
        self.prompt_projector = _Prompt(sizes) if sizes.prompts else None
        self.output = nn.Linear(sizes.width, columns)

    def __call__(
        self, x: mx.array, distances: mx.array, mask: mx.array, language: mx.array, *caches: mx.array
    ) -> list[mx.array]:
        """Returns the frames `[batch, n, columns]`, then the next caches.

        Args:
            x: `[batch, n, width]`.
            distances: `[1, 1, n, keys]`, the place of each query's distance to each key in `relative_keys`.
            mask: `[batch, 1, n, keys]`, added to the attention scores.
            language: `[batch, 1]`, each stream's prompt id.
            caches: Each block's keys, values and convolution input; none for an offline model.
        """
        kept: list[mx.array] = []
        for index, layer in enumerate(self.layers):
            x, cache = layer(x, distances, mask, caches[3 * index : 3 * index + 3])
            kept += cache
        if self.prompt_projector is not None:
            x = self.prompt_projector(x, language)
        return [self.output(x), *kept]
