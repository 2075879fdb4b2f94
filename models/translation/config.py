"""The shapes of Marian and T5 checkpoints. Keys are transformers'; a `Literal` lists what is implemented."""

from typing import Annotated, Literal, NamedTuple

import msgspec

from captiond.errors import ModelError
from captiond.models.checkpoint import Checkpoint

MODEL_TYPES = ("marian", "t5")

_Count = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
_Depth = Annotated[int, msgspec.Meta(ge=1, le=200)]
_Index = Annotated[int, msgspec.Meta(ge=0)]


class CacheShape(NamedTuple):
    layers: int
    heads: int
    head_size: int


class _Common(msgspec.Struct, frozen=True, kw_only=True, tag_field="model_type"):
    vocab_size: _Count
    d_model: _Count
    decoder_start_token_id: _Index
    eos_token_id: _Index
    pad_token_id: _Index

    def __post_init__(self) -> None:
        if max(self.decoder_start_token_id, self.eos_token_id, self.pad_token_id) >= self.vocab_size:
            raise ValueError("a special token lies outside the vocabulary")


class MarianConfig(_Common, frozen=True, kw_only=True, tag="marian"):
    encoder_layers: _Depth
    encoder_attention_heads: _Count
    encoder_ffn_dim: _Count
    decoder_layers: _Depth
    decoder_attention_heads: _Count
    decoder_ffn_dim: _Count
    max_position_embeddings: Annotated[int, msgspec.Meta(ge=32, le=10_000)] = 1024
    activation_function: Literal["swish", "silu", "relu", "gelu"] = "gelu"
    scale_embedding: bool = False
    share_encoder_decoder_embeddings: Literal[True] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(self.d_model % n for n in (2, self.encoder_attention_heads, self.decoder_attention_heads)):
            raise ValueError("d_model is odd, or does not divide into its heads")

    @property
    def cache(self) -> CacheShape:
        heads = self.decoder_attention_heads
        return CacheShape(self.decoder_layers, heads, self.d_model // heads)


class T5Task(msgspec.Struct, frozen=True):
    prefix: str = ""


class T5Config(_Common, frozen=True, kw_only=True, tag="t5"):
    d_kv: _Count
    d_ff: _Count
    num_heads: _Count
    num_layers: _Depth
    num_decoder_layers: _Depth | None = None
    relative_attention_num_buckets: Annotated[int, msgspec.Meta(ge=4, le=64)] = 32
    relative_attention_max_distance: Annotated[int, msgspec.Meta(gt=32, le=10_000)] = 128
    layer_norm_epsilon: float = 1e-6
    feed_forward_proj: Literal["relu", "gated-gelu"] = "relu"
    tie_word_embeddings: bool = True
    scale_decoder_outputs: bool | None = None  # Before transformers 5, tied embeddings implied it.
    task_specific_params: dict[str, T5Task] | None = None

    @property
    def max_position_embeddings(self) -> int:
        """T5 has no table of positions, but was trained on no more than this."""
        return 512

    @property
    def cache(self) -> CacheShape:
        return CacheShape(self.num_decoder_layers or self.num_layers, self.num_heads, self.d_kv)


Config = MarianConfig | T5Config


def read_config(checkpoint: Checkpoint) -> Config:
    if (kind := checkpoint.config.get("model_type")) not in MODEL_TYPES:
        raise ModelError(
            f"model {checkpoint.name} is of type {kind!r}, which does not translate text; "
            "use a Marian or T5 model, such as google-t5/t5-small"
        )
    try:
        config: Config = msgspec.convert(checkpoint.config, Config)
    except msgspec.ValidationError as error:
        raise ModelError(
            f"the configuration of model {checkpoint.name} is not supported ({error}); "
            "use a Marian or T5 model in the transformers layout, such as google-t5/t5-small"
        ) from None
    return config
