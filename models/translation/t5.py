"""T5, as steps that keep no state. The checkpoint numbers its sublayers; here they have names."""

import math
import re

import mlx.core as mx
import mlx.nn as nn
import numpy as np

from captiond.models.checkpoint import Checkpoint
from captiond.models.module import Module
from captiond.models.translation.config import T5Config
from captiond.models.translation.layers import Attention, Embedding, by_layer, rename_tables

_RENAMED = {
    r"block\.0\.layer\.0\.SelfAttention\.relative_attention_bias": "bias.table",
    r"Attention\.o\.": "Attention.out_proj.",
    r"Attention\.([qkv])\.": r"Attention.\1_proj.",
    r"layer\.0\.SelfAttention": "self_attn",
    r"layer\.0\.layer_norm": "self_attn_norm",
    r"^(decoder.*)layer\.1\.EncDecAttention": r"\1encoder_attn",
    r"^(decoder.*)layer\.1\.layer_norm": r"\1encoder_attn_norm",
    r"layer\.\d\.(DenseReluDense\.)?": "feed_forward.",
    r"^decoder\.final_layer_norm": "projection.final_layer_norm",
}
# The first checkpoints hold it, and no version of the network reads it.
_UNUSED = "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight"


def _attention(config: T5Config) -> Attention:
    return Attention(config.d_model, config.num_heads, config.d_kv, scale=1.0, bias=False)


def _norm(config: T5Config) -> nn.RMSNorm:
    return nn.RMSNorm(config.d_model, config.layer_norm_epsilon)


class RelativeBias(Module):
    """What each head adds to a score, by the bucket of the distance from the query to the key."""

    def __init__(self, config: T5Config, *, both_ways: bool) -> None:
        super().__init__()
        count, self._far = config.relative_attention_num_buckets, config.relative_attention_max_distance
        self.table = nn.Embedding(count, config.num_heads)
        offsets = np.arange(-self._far, self._far + 1)
        count //= 2 if both_ways else 1
        distances, exact = np.abs(offsets) if both_ways else np.maximum(-offsets, 0), count // 2
        # Near keys have a bucket each, and the buckets of the others widen geometrically.
        spread = np.log(np.maximum(distances, 1) / exact) / math.log(self._far / exact) * (count - exact)
        buckets = np.where(distances < exact, distances, np.minimum(exact + (spread + 1e-6) // 1, count - 1))
        self._buckets = mx.array((buckets + count * (offsets > 0) * both_ways).astype(np.int32))

    def __call__(self, queries: mx.array, keys: mx.array) -> mx.array:
        """The positions `[n]` and `[m]` -> `[heads, n, m]`."""
        offsets = mx.clip(keys[None] - queries[:, None], -self._far, self._far)
        return mx.transpose(self.table(self._buckets[offsets + self._far]), (2, 0, 1))


class FeedForward(Module):
    def __init__(self, config: T5Config) -> None:
        super().__init__()
        self._gated = config.feed_forward_proj == "gated-gelu"
        for name in ("wi_0", "wi_1") if self._gated else ("wi",):
            self[name] = nn.Linear(config.d_model, config.d_ff, bias=False)
        self.wo, self.layer_norm = nn.Linear(config.d_ff, config.d_model, bias=False), _norm(config)

    def __call__(self, x: mx.array) -> mx.array:
        normed = self.layer_norm(x)
        if not self._gated:
            return x + self.wo(nn.relu(self["wi"](normed)))
        gate = self["wi_0"](normed)
        gelu = 0.5 * gate * (1 + mx.tanh(math.sqrt(2 / math.pi) * (gate + 0.044715 * gate * gate * gate)))
        return x + self.wo(gelu * self["wi_1"](normed))


class Block(Module):
    def __init__(self, config: T5Config) -> None:
        super().__init__()
        self.self_attn, self.self_attn_norm = _attention(config), _norm(config)
        self.feed_forward = FeedForward(config)


class EncoderBlock(Block):
    def __call__(self, x: mx.array, bias: mx.array) -> mx.array:
        normed = self.self_attn_norm(x)
        keys, values = self.self_attn.key_and_value(normed)
        return self.feed_forward(x + self.self_attn(normed, keys, values, bias))


class DecoderBlock(Block):
    def __init__(self, config: T5Config) -> None:
        super().__init__(config)
        self.encoder_attn, self.encoder_attn_norm = _attention(config), _norm(config)

    def __call__(self, x: mx.array, bias: mx.array, *caches: mx.array) -> list[mx.array]:
        keys, values, source_keys, source_values = caches
        mixed, key, value = self.self_attn.extend(self.self_attn_norm(x), keys, values, bias)
        x = x + mixed
        x = x + self.encoder_attn(self.encoder_attn_norm(x), source_keys, source_values)
        return [self.feed_forward(x), key, value]


class Encoder(Module):
    def __init__(self, config: T5Config) -> None:
        super().__init__()
        self.bias, self.final_layer_norm = RelativeBias(config, both_ways=True), _norm(config)
        self.block = [EncoderBlock(config) for _ in range(config.num_layers)]
        self.readers: list[Attention] = []

    def __call__(self, x: mx.array, positions: mx.array) -> list[mx.array]:
        bias = self.bias(positions, positions)
        for block in self.block:
            x = block(x, bias)
        x = self.final_layer_norm(x)
        return [each for reader in self.readers for each in reader.key_and_value(x)]


class Decoder(Module):
    def __init__(self, config: T5Config) -> None:
        super().__init__()
        self.bias = RelativeBias(config, both_ways=False)
        self.block = [DecoderBlock(config) for _ in range(config.cache.layers)]

    def __call__(self, x: mx.array, positions: mx.array, mask: mx.array, *caches: mx.array) -> list[mx.array]:
        bias, fresh = self.bias(positions[caches[0].shape[1] :], positions) + mask, []
        for block, own in zip(self.block, by_layer(caches), strict=True):
            x, key, value = block(x, bias, *own)
            fresh += [key, value]
        return [x, *fresh]


class Projection(Module):
    def __init__(self, config: T5Config) -> None:
        super().__init__()
        scaled = config.scale_decoder_outputs
        self._scale = (
            config.d_model**-0.5 if (config.tie_word_embeddings if scaled is None else scaled) else 1
        )
        self.final_layer_norm = _norm(config)
        self.lm_head = nn.Linear(config.d_model, config.vocab_size, bias=False)

    def __call__(self, states: mx.array) -> list[mx.array]:
        return [self.lm_head(self.final_layer_norm(states)) * self._scale]


def load_network(checkpoint: Checkpoint, config: T5Config) -> Module:
    network = Module()
    network["embedding"] = Embedding(config.vocab_size, config.d_model, 1.0)
    network["encoder"], network["decoder"] = Encoder(config), Decoder(config)
    network["projection"] = Projection(config)
    network.load_checked(checkpoint.name, _sanitize(checkpoint.tensors()))
    network["encoder"].readers = [block.encoder_attn for block in network["decoder"].block]
    return network


def _sanitize(tensors: dict[str, mx.array]) -> dict[str, mx.array]:
    weights = {}
    rename_tables(tensors)
    tensors.pop(_UNUSED, None)
    for name, tensor in tensors.items():
        for pattern, replacement in _RENAMED.items():
            name = re.sub(pattern, replacement, name)
        weights[name] = tensor
    return weights
