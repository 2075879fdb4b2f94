"""Marian, as steps that keep no state. Attributes have the checkpoint's names."""

import mlx.core as mx
import mlx.nn as nn
import numpy as np

from captiond.models.checkpoint import Checkpoint
from captiond.models.module import Module
from captiond.models.translation.config import MarianConfig
from captiond.models.translation.layers import Attention, Embedding, by_layer, rename_tables

_ACTIVATIONS = {"swish": nn.silu, "silu": nn.silu, "relu": nn.relu, "gelu": nn.gelu}


def _attention(width: int, heads: int) -> Attention:
    return Attention(width, heads, width // heads, scale=(width // heads) ** -0.5, bias=True)


def _sinusoids(config: MarianConfig) -> mx.array:
    """`[positions, width]`: all the sines, then all the cosines."""
    rates = 10_000.0 ** (-np.arange(0, config.d_model, 2) / config.d_model)
    angles = np.arange(config.max_position_embeddings)[:, None] * rates
    return mx.array(np.concatenate([np.sin(angles), np.cos(angles)], axis=1).astype(np.float32))


class Layer(Module):
    def __init__(self, config: MarianConfig, heads: int, inner: int) -> None:
        super().__init__()
        width, self._activation = config.d_model, _ACTIVATIONS[config.activation_function]
        self.self_attn, self.self_attn_layer_norm = _attention(width, heads), nn.LayerNorm(width)
        self.fc1, self.fc2 = nn.Linear(width, inner), nn.Linear(inner, width)
        self.final_layer_norm = nn.LayerNorm(width)

    def feed_forward(self, x: mx.array) -> mx.array:
        normed: mx.array = self.final_layer_norm(x + self.fc2(self._activation(self.fc1(x))))
        return normed


class EncoderLayer(Layer):
    def __init__(self, config: MarianConfig) -> None:
        super().__init__(config, config.encoder_attention_heads, config.encoder_ffn_dim)

    def __call__(self, x: mx.array) -> mx.array:
        mixed = self.self_attn(x, *self.self_attn.key_and_value(x))
        return self.feed_forward(self.self_attn_layer_norm(x + mixed))


class DecoderLayer(Layer):
    def __init__(self, config: MarianConfig) -> None:
        super().__init__(config, config.decoder_attention_heads, config.decoder_ffn_dim)
        self.encoder_attn = _attention(config.d_model, config.decoder_attention_heads)
        self.encoder_attn_layer_norm = nn.LayerNorm(config.d_model)

    def __call__(self, x: mx.array, mask: mx.array, *caches: mx.array) -> list[mx.array]:
        keys, values, source_keys, source_values = caches
        mixed, key, value = self.self_attn.extend(x, keys, values, mask)
        x = self.self_attn_layer_norm(x + mixed)
        x = self.encoder_attn_layer_norm(x + self.encoder_attn(x, source_keys, source_values))
        return [self.feed_forward(x), key, value]


class Encoder(Module):
    def __init__(self, config: MarianConfig) -> None:
        super().__init__()
        self.embed_positions = nn.Embedding(config.max_position_embeddings, config.d_model)
        self.layers = [EncoderLayer(config) for _ in range(config.encoder_layers)]
        self.readers: list[Attention] = []

    def __call__(self, x: mx.array, positions: mx.array) -> list[mx.array]:
        x = x + self.embed_positions(positions)
        for layer in self.layers:
            x = layer(x)
        return [each for reader in self.readers for each in reader.key_and_value(x)]


class Decoder(Module):
    def __init__(self, config: MarianConfig) -> None:
        super().__init__()
        self.embed_positions = nn.Embedding(config.max_position_embeddings, config.d_model)
        self.layers = [DecoderLayer(config) for _ in range(config.decoder_layers)]

    def __call__(self, x: mx.array, positions: mx.array, mask: mx.array, *caches: mx.array) -> list[mx.array]:
        x, fresh = x + self.embed_positions(positions[caches[0].shape[1] :]), []
        for layer, own in zip(self.layers, by_layer(caches), strict=True):
            x, key, value = layer(x, mask, *own)
            fresh += [key, value]
        return [x, *fresh]


class Projection(Module):
    def __init__(self, config: MarianConfig) -> None:
        super().__init__()
        self.lm_head = nn.Linear(config.d_model, config.vocab_size)

    def __call__(self, states: mx.array) -> list[mx.array]:
        return [self.lm_head(states)]


def load_network(checkpoint: Checkpoint, config: MarianConfig) -> Module:
    network, scale = Module(), config.d_model**0.5 if config.scale_embedding else 1.0
    network["embedding"] = Embedding(config.vocab_size, config.d_model, scale)
    network["encoder"], network["decoder"] = Encoder(config), Decoder(config)
    network["projection"] = Projection(config)
    network.load_checked(checkpoint.name, _sanitize(checkpoint.tensors(), config))
    network["encoder"].readers = [layer.encoder_attn for layer in network["decoder"].layers]
    return network


def _sanitize(tensors: dict[str, mx.array], config: MarianConfig) -> dict[str, mx.array]:
    weights = {name.removeprefix("model."): tensor for name, tensor in tensors.items()}
    rename_tables(weights)
    weights["projection.lm_head.bias"] = weights.pop(
        "final_logits_bias", mx.zeros(config.vocab_size)
    ).flatten()
    for part in ("encoder", "decoder"):
        weights.setdefault(f"{part}.embed_positions.weight", _sinusoids(config))
    return weights
