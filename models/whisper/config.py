"""A Whisper checkpoint's shape, and its settings for generation."""

from typing import Annotated, Literal

import msgspec

from captiond.errors import ModelError
from captiond.models.checkpoint import Checkpoint

HOP_SAMPLES = 160
FRAME_SAMPLES = 2 * HOP_SAMPLES

_Count = Annotated[int, msgspec.Meta(ge=1, le=100_000)]
_Depth = Annotated[int, msgspec.Meta(ge=1, le=200)]
_Index = Annotated[int, msgspec.Meta(ge=0)]


class Config(msgspec.Struct, frozen=True):
    """The keys of transformers. A `Literal` lists the variants that are implemented."""

    vocab_size: _Count
    d_model: _Count
    encoder_layers: _Depth
    encoder_attention_heads: _Count
    encoder_ffn_dim: _Count
    decoder_layers: _Depth
    decoder_attention_heads: _Count
    decoder_ffn_dim: _Count
    num_mel_bins: Literal[80, 128] = 80
    max_source_positions: Literal[1500] = 1500
    max_target_positions: Literal[448] = 448
    activation_function: Literal["gelu"] = "gelu"
    scale_embedding: Literal[False] = False
    suppress_tokens: tuple[_Index, ...] | None = None
    alignment_heads: tuple[tuple[_Index, _Index], ...] | None = None
    is_multilingual: bool | None = None

    def __post_init__(self) -> None:
        if self.d_model % self.encoder_attention_heads or self.d_model % self.decoder_attention_heads:
            raise ValueError("d_model does not divide into its heads")
        layers, heads = self.decoder_layers, self.decoder_attention_heads
        if any(layer >= layers or head >= heads for layer, head in self.aligning):
            raise ValueError("alignment_heads names a head that the decoder lacks")

    @property
    def aligning(self) -> tuple[tuple[int, int], ...]:
        """The decoder's heads that follow the speech. Where none are named, those of its later half do."""
        later = range(self.decoder_layers // 2, self.decoder_layers)
        heads = range(self.decoder_attention_heads)
        return self.alignment_heads or tuple((layer, head) for layer in later for head in heads)

    @property
    def multilingual(self) -> bool:
        # The English vocabulary has language tokens too, but is one token shorter.
        return self.vocab_size != 51_864 if self.is_multilingual is None else self.is_multilingual


def read_config(checkpoint: Checkpoint) -> Config:
    generation = checkpoint.json("generation_config.json") if checkpoint.has("generation_config.json") else {}
    try:
        return msgspec.convert(checkpoint.config | generation, Config)
    except msgspec.ValidationError as error:
        raise ModelError(
            f"the configuration of model {checkpoint.name} is not supported ({error}); "
            "use a Whisper model in the transformers layout, such as openai/whisper-base"
        ) from None
