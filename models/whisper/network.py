"""Whisper's encoder and decoder, as steps that keep no state. Attributes have the checkpoint's names."""

import mlx.core as mx
import mlx.nn as nn

from captiond.models.checkpoint import Checkpoint
from captiond.models.module import Module
from captiond.models.whisper.config import Config


class Attention(Module):
    """Queries, keys and values are `[heads, length, size]`."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self._heads, self._size = heads, width // heads
        self.q_proj, self.k_proj = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        self.v_proj, self.out_proj = nn.Linear(width, width), nn.Linear(width, width)

    def query(self, x: mx.array) -> mx.array:
        return self._split(self.q_proj(x) * self._size**-0.5)

    def key_and_value(self, x: mx.array) -> list[mx.array]:
        return [self._split(self.k_proj(x)), self._split(self.v_proj(x))]

    def merge(self, mixed: mx.array) -> mx.array:
        return self.out_proj(mixed.swapaxes(0, 1).reshape(-1, self._heads * self._size))

    def _split(self, x: mx.array) -> mx.array:
        return x.reshape(-1, self._heads, self._size).swapaxes(0, 1)


class Layer(Module):
    def __init__(self, width: int, heads: int, inner: int) -> None:
        super().__init__()
        self.self_attn, self.self_attn_layer_norm = Attention(width, heads), nn.LayerNorm(width)
        self.fc1, self.fc2 = nn.Linear(width, inner), nn.Linear(inner, width)
        self.final_layer_norm = nn.LayerNorm(width)

    def feed_forward(self, x: mx.array) -> mx.array:
        return x + self.fc2(nn.gelu(self.fc1(self.final_layer_norm(x))))


class EncoderLayer(Layer):
    def __call__(self, x: mx.array, keys: mx.array, values: mx.array) -> list[mx.array]:
        """Attend to `x` and to cached frames. Also return the new keys and values."""
        normed = self.self_attn_layer_norm(x)
        key, value = self.self_attn.key_and_value(normed)
        keys, values = mx.concatenate([keys, key], axis=1), mx.concatenate([values, value], axis=1)
        mixed = mx.softmax(self.self_attn.query(normed) @ keys.swapaxes(1, 2), axis=-1, precise=True) @ values
        return [self.feed_forward(x + self.self_attn.merge(mixed)), key, value]


class DecoderLayer(Layer):
    def __init__(self, width: int, heads: int, inner: int) -> None:
        super().__init__(width, heads, inner)
        self.encoder_attn, self.encoder_attn_layer_norm = Attention(width, heads), nn.LayerNorm(width)

    def attend_to_text(self, x: mx.array, mask: mx.array, keys: mx.array, values: mx.array) -> list[mx.array]:
        """The cache is scored where it lies: joining the new tokens to it would copy it at every step."""
        normed = self.self_attn_layer_norm(x)
        query, (key, value) = self.self_attn.query(normed), self.self_attn.key_and_value(normed)
        scores = mx.concatenate([query @ keys.swapaxes(1, 2), query @ key.swapaxes(1, 2)], axis=2)
        weights, cached = mx.softmax(scores + mask, axis=-1, precise=True), keys.shape[1]
        mixed = weights[..., :cached] @ values + weights[..., cached:] @ value
        return [x + self.self_attn.merge(mixed), key, value]

    def attend_to_audio(self, x: mx.array, keys: mx.array, values: mx.array) -> list[mx.array]:
        query = self.encoder_attn.query(self.encoder_attn_layer_norm(x))
        weights = mx.softmax(query @ keys.swapaxes(1, 2), axis=-1, precise=True)
        return [x + self.encoder_attn.merge(weights @ values), weights]


class Stem(Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.conv1 = nn.Conv1d(config.num_mel_bins, config.d_model, 3, padding=1)
        self.conv2 = nn.Conv1d(config.d_model, config.d_model, 3, stride=2, padding=1)
        self.embed_positions = nn.Embedding(config.max_source_positions, config.d_model)

    def __call__(self, mel: mx.array, positions: mx.array) -> list[mx.array]:
        """`[1, 2 * frames, mels]`, `[frames]` -> `[frames, width]`."""
        x = nn.gelu(self.conv2(nn.gelu(self.conv1(mel))))
        return [x[0] + self.embed_positions(positions)]


class Encoder(Module):
    def __init__(self, config: Config, readers: list[Attention]) -> None:
        super().__init__()
        shape = config.d_model, config.encoder_attention_heads, config.encoder_ffn_dim
        self.layers = [EncoderLayer(*shape) for _ in range(config.encoder_layers)]
        self.layer_norm = nn.LayerNorm(config.d_model)
        self.readers = readers

    def __call__(self, x: mx.array, *caches: mx.array) -> list[mx.array]:
        """`[frames, width]` -> each encoder layer's keys and values, then those for the decoder's."""
        fresh = []
        for index, layer in enumerate(self.layers):
            x, key, value = layer(x, *caches[2 * index : 2 * index + 2])
            fresh += [key, value]
        x = self.layer_norm(x)
        return fresh + [each for reader in self.readers for each in reader.key_and_value(x)]


class Decoder(Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self._aligning = config.aligning
        shape = config.d_model, config.decoder_attention_heads, config.decoder_ffn_dim
        self.embed_tokens = nn.Embedding(config.vocab_size, config.d_model)
        self.embed_positions = nn.Embedding(config.max_target_positions, config.d_model)
        self.layers = [DecoderLayer(*shape) for _ in range(config.decoder_layers)]

    def __call__(
        self, tokens: mx.array, positions: mx.array, mask: mx.array, *caches: mx.array
    ) -> list[mx.array]:
        """Run `[n]` tokens. Each sees the cached and new ones that `mask[n, cached + n]` leaves at 0.

        `caches` has each layer's keys and values of the text, then those of the audio. Returns the states
        `[n, width]`, the alignment heads' attention `[heads, n, frames]`, and the new keys and values.
        """
        text, audio = caches[: len(caches) // 2], caches[len(caches) // 2 :]
        x = self.embed_tokens(tokens) + self.embed_positions(positions)
        fresh, attention = [], []
        for index, layer in enumerate(self.layers):
            x, key, value = layer.attend_to_text(x, mask, *text[2 * index : 2 * index + 2])
            x, weights = layer.attend_to_audio(x, *audio[2 * index : 2 * index + 2])
            x = layer.feed_forward(x)
            fresh += [key, value]
            attention.append(weights)
        return [x, mx.concatenate([attention[at][head : head + 1] for at, head in self._aligning]), *fresh]


class Projection(Module):
    """A step of its own, because it is half of the decoder's work, and forced tokens do not need it."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.layer_norm = nn.LayerNorm(config.d_model)
        self.proj_out = nn.Linear(config.d_model, config.vocab_size, bias=False)

    def __call__(self, states: mx.array) -> list[mx.array]:
        return [self.proj_out(self.layer_norm(states))]


def load_network(checkpoint: Checkpoint, config: Config) -> Module:
    network = Module()
    network["stem"], network["encoder"] = Stem(config), Encoder(config, [])
    network["decoder"], network["projection"] = Decoder(config), Projection(config)
    network.load_checked(checkpoint.name, _sanitize(checkpoint.tensors()))
    network["encoder"].readers = [layer.encoder_attn for layer in network["decoder"].layers]
    return network


def _sanitize(tensors: dict[str, mx.array]) -> dict[str, mx.array]:
    weights = {}
    for name, tensor in tensors.items():
        name = name.removeprefix("model.")
        if name.startswith(("encoder.conv", "encoder.embed_positions")):
            name = name.replace("encoder", "stem")
        elif name.startswith(("decoder.layer_norm", "proj_out")):
            name = "projection." + name.removeprefix("decoder.")
        weights[name] = tensor.swapaxes(1, 2) if tensor.ndim == 3 else tensor
    if (embeddings := weights.get("decoder.embed_tokens.weight")) is not None:
        weights.setdefault("projection.proj_out.weight", embeddings)
    return weights
