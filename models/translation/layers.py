"""The layers that Marian and T5 have in common."""

import mlx.core as mx
import mlx.nn as nn

from captiond.models.module import Module

_TABLES = ("shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight", "lm_head.weight")


class Attention(Module):
    """Queries, keys and values are `[heads, length, size]`."""

    def __init__(self, width: int, heads: int, size: int, *, scale: float, bias: bool) -> None:
        super().__init__()
        self._heads, self._size, self._scale = heads, size, scale
        self.q_proj, self.k_proj, self.v_proj = (nn.Linear(width, heads * size, bias) for _ in range(3))
        self.out_proj = nn.Linear(heads * size, width, bias)

    def key_and_value(self, x: mx.array) -> list[mx.array]:
        return [self._split(self.k_proj(x)), self._split(self.v_proj(x))]

    def __call__(
        self, x: mx.array, keys: mx.array, values: mx.array, bias: mx.array | None = None
    ) -> mx.array:
        scores = self._query(x) @ keys.swapaxes(1, 2)
        return self._merge(
            mx.softmax(scores if bias is None else scores + bias, axis=-1, precise=True) @ values
        )

    def extend(self, x: mx.array, keys: mx.array, values: mx.array, bias: mx.array) -> list[mx.array]:
        """Attend to a cache, which is scored where it lies, and to `x`. Also return its keys and values."""
        query, (key, value) = self._query(x), self.key_and_value(x)
        scores = mx.concatenate([query @ keys.swapaxes(1, 2), query @ key.swapaxes(1, 2)], axis=2)
        weights, cached = mx.softmax(scores + bias, axis=-1, precise=True), keys.shape[1]
        return [self._merge(weights[..., :cached] @ values + weights[..., cached:] @ value), key, value]

    def _query(self, x: mx.array) -> mx.array:
        return self._split(self.q_proj(x) * self._scale)

    def _split(self, x: mx.array) -> mx.array:
        return x.reshape(-1, self._heads, self._size).swapaxes(0, 1)

    def _merge(self, mixed: mx.array) -> mx.array:
        return self.out_proj(mixed.swapaxes(0, 1).reshape(-1, self._heads * self._size))


class Embedding(Module):
    """A step of its own, so that the encoder and the decoder share one table."""

    def __init__(self, tokens: int, width: int, scale: float) -> None:
        super().__init__()
        self.weight, self._scale = mx.zeros((tokens, width)), scale

    def __call__(self, tokens: mx.array) -> list[mx.array]:
        return [self.weight[tokens] * self._scale]

    def in_int8(self) -> "Int8Embedding":
        """In float32, Marian's table would outweigh all the rest of the network in int8."""
        return Int8Embedding(self.weight, self._scale)


class Int8Embedding(Module):
    def __init__(self, weight: mx.array, scale: float) -> None:
        super().__init__()
        peaks = mx.maximum(weight.max(axis=1, keepdims=True), -weight.min(axis=1, keepdims=True))
        steps = mx.maximum(peaks.astype(mx.float32), 1e-20) / 127
        self.weight, self.steps = mx.round(weight / steps).astype(mx.int8), steps * scale

    def __call__(self, tokens: mx.array) -> list[mx.array]:
        return [self.weight[tokens].astype(mx.float32) * self.steps[tokens]]


def by_layer(caches: tuple[mx.array, ...]) -> list[tuple[mx.array, ...]]:
    """A decoder is given every layer's keys and values of its own text, then every layer's of the source."""
    half = len(caches) // 2
    return [(*caches[at : at + 2], *caches[half + at : half + at + 2]) for at in range(0, half, 2)]


def rename_tables(weights: dict[str, mx.array]) -> None:
    """Tied embeddings have four names, and a checkpoint keeps any. Untied, the last is the output's."""
    if tables := [weights.pop(name) for name in _TABLES if name in weights]:
        weights["embedding.weight"], weights["projection.lm_head.weight"] = tables[0], tables[-1]
