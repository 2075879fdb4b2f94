"""A wav2vec2 checkpoint's shape and vocabulary."""

import math
from typing import Annotated, Literal

import msgspec

from captiond.decoder.types import Alphabet
from captiond.errors import ModelError
from captiond.models.checkpoint import Checkpoint

_Count = Annotated[int, msgspec.Meta(ge=1, le=100_000)]
_Depth = Annotated[int, msgspec.Meta(ge=1, le=200)]
_Counts = Annotated[tuple[_Count, ...], msgspec.Meta(min_length=1, max_length=20)]


class Config(msgspec.Struct, frozen=True):
    """The keys and defaults of transformers. A `Literal` lists the variants that are implemented."""

    vocab_size: _Count = 32
    pad_token_id: Annotated[int, msgspec.Meta(ge=0)] = 0
    hidden_size: _Count = 768
    num_hidden_layers: _Depth = 12
    num_attention_heads: _Count = 12
    intermediate_size: _Count = 3072
    layer_norm_eps: Annotated[float, msgspec.Meta(gt=0)] = 1e-5
    do_stable_layer_norm: bool = False
    feat_extract_norm: Literal["group", "layer"] = "group"
    conv_dim: _Counts = (512,) * 7
    conv_kernel: _Counts = (10, 3, 3, 3, 3, 2, 2)
    conv_stride: _Counts = (5, 2, 2, 2, 2, 2, 2)
    conv_bias: bool = False
    num_conv_pos_embeddings: _Count = 128
    num_conv_pos_embedding_groups: _Count = 16
    hidden_act: Literal["gelu"] = "gelu"
    feat_extract_activation: Literal["gelu"] = "gelu"
    add_adapter: bool = False
    adapter_attn_dim: None = None
    do_normalize: bool = True
    sampling_rate: Literal[16_000] = 16_000

    def __post_init__(self) -> None:
        if not len(self.conv_dim) == len(self.conv_kernel) == len(self.conv_stride):
            raise ValueError("conv_dim, conv_kernel and conv_stride differ in length")
        if (
            self.hidden_size % self.num_attention_heads
            or self.hidden_size % self.num_conv_pos_embedding_groups
        ):
            raise ValueError("hidden_size does not divide into its heads and groups")
        if self.pad_token_id >= self.vocab_size:
            raise ValueError("pad_token_id is outside the vocabulary")
        if self.add_adapter:
            raise ValueError("add_adapter is set")

    @property
    def head_size(self) -> int:
        return self.hidden_size // self.num_attention_heads

    @property
    def position_run(self) -> int:
        """How many taps of the position convolution are summed by one product."""
        return math.gcd(self.num_conv_pos_embeddings, 8)

    @property
    def frame_samples(self) -> int:
        return math.prod(self.conv_stride)

    def samples_for(self, frames: int) -> int:
        for kernel, stride in zip(self.conv_kernel[::-1], self.conv_stride[::-1], strict=True):
            frames = (frames - 1) * stride + kernel
        return frames


def read_config(checkpoint: Checkpoint) -> Config:
    audio = {}
    if checkpoint.has("preprocessor_config.json"):
        audio = checkpoint.json("preprocessor_config.json")
    elif checkpoint.has("processor_config.json"):
        nested = checkpoint.json("processor_config.json").get("feature_extractor")
        audio = nested if isinstance(nested, dict) else {}
    try:
        return msgspec.convert(audio | checkpoint.config, Config)
    except msgspec.ValidationError as error:
        raise ModelError(
            f"the configuration of model {checkpoint.name} is not supported ({error}); "
            "use a plain wav2vec2 CTC model"
        ) from None


def read_alphabet(checkpoint: Checkpoint, config: Config) -> Alphabet:
    tokenizer = checkpoint.json("tokenizer_config.json") if checkpoint.has("tokenizer_config.json") else {}
    separator = tokenizer.get("word_delimiter_token") or "|"
    if isinstance(separator, dict):
        separator = separator.get("content")
    pieces = [""] * config.vocab_size
    for piece, index in checkpoint.json("vocab.json").items():
        if not isinstance(index, int) or index < 0:
            raise ModelError(
                f"vocab.json of model {checkpoint.name} does not map tokens to ids; use a one-language model"
            )
        is_marker = len(piece) > 2 and piece[0] + piece[-1] in ("<>", "[]")
        if index < len(pieces) and index != config.pad_token_id and not is_marker:
            pieces[index] = " " if piece == separator else piece
    return Alphabet(tuple(pieces), config.pad_token_id)
