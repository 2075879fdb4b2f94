"""Reads the configuration of a checkpoint that transformers saved. Defaults are transformers' own."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from captiond.models.checkpoint import Checkpoint
from captiond.models.parakeet.config import Config, Context, Naming
from captiond.models.parakeet.languages import read_languages
from captiond.models.parakeet.layout import Count, Fraction, Frames, Index, Size, T, parse, unsupported
from captiond.models.parakeet.vocabulary import make_alphabet, read_pieces

_CACHE_AWARE = ("nemotron_asr_streaming", "nemotron3_5_asr")
MODEL_TYPES = ("parakeet_ctc", "parakeet_rnnt", "parakeet_tdt", *_CACHE_AWARE)


class _Encoder(Struct):
    num_hidden_layers: Count | None = None
    hidden_size: Size | None = None
    num_attention_heads: Count | None = None
    num_mel_bins: Count = 80
    scale_input: bool = True
    sliding_window: Annotated[int, Meta(ge=2, le=256)] = 71
    supported_num_lookahead_tokens: list[Frames] | None = None
    hidden_act: Literal["silu", "swish"] = "silu"
    subsampler_hidden_act: Literal["relu"] = "relu"
    subsampling_factor: Literal[8] = 8
    subsampling_conv_stride: Literal[2] = 2


class _Model(Struct):
    model_type: str
    encoder_config: _Encoder
    vocab_size: Size
    pad_token_id: Index | None = None
    blank_token_id: Index | None = None
    durations: tuple[Frames, ...] | None = (0, 1, 2, 3, 4)  # read only for TDT
    max_symbols_per_step: Count = 10
    default_prompt_id: Index = 101
    hidden_act: Literal["relu"] = "relu"


class _Extractor(Struct):
    preemphasis: Fraction | None = 0.97
    sampling_rate: Literal[16_000] = 16_000
    hop_length: Literal[160] = 160
    win_length: Literal[400] = 400
    n_fft: Literal[512] = 512


class _Processor(Struct):
    feature_extractor: _Extractor | None = None
    supported_num_lookahead_tokens: list[Frames] | None = None
    prompt_dictionary: dict[str, Index] | None = None


def read_config(checkpoint: Checkpoint) -> Config:
    model = parse(checkpoint.name, "config.json", checkpoint.config, _Model)
    processor = _read_optional(checkpoint, "processor_config.json", _Processor)
    extractor = processor.feature_extractor or _read_optional(
        checkpoint, "preprocessor_config.json", _Extractor
    )
    encoder = model.encoder_config
    cache_aware, ctc = model.model_type in _CACHE_AWARE, model.model_type == "parakeet_ctc"
    rights = (
        processor.supported_num_lookahead_tokens or encoder.supported_num_lookahead_tokens or (0, 1, 6, 13)
    )
    contexts = tuple(Context(encoder.sliding_window - 1, right) for right in sorted(rights))
    prompts = {**(processor.prompt_dictionary or {}), "auto": model.default_prompt_id}
    # config.json places the blank: published tokenizers put their `<blank>` past the last logit.
    blank = model.pad_token_id if ctc else model.blank_token_id
    blank = model.vocab_size - 1 if blank is None else blank
    pieces = read_pieces(checkpoint, model.vocab_size, blank)
    tdt = model.model_type == "parakeet_tdt"
    if tdt and not model.durations:
        raise unsupported(checkpoint.name, "it is a TDT model with no durations")
    return Config(
        naming=Naming.NEMOTRON if cache_aware else Naming.PARAKEET,
        mels=encoder.num_mel_bins,
        preemphasis=extractor.preemphasis or 0.0,
        normalised=not cache_aware,
        layers=encoder.num_hidden_layers,
        width=encoder.hidden_size,
        heads=encoder.num_attention_heads,
        scale_input=encoder.scale_input,
        causal_subsampling=cache_aware,
        causal_convolution=cache_aware,
        convolution_layer_norm=cache_aware,
        contexts=contexts if cache_aware else (),
        alphabet=make_alphabet(pieces, blank),
        ctc=ctc,
        transducer=not ctc,
        durations=model.durations if tdt and model.durations else (),
        max_symbols=model.max_symbols_per_step,
        languages=read_languages(prompts if model.model_type == "nemotron3_5_asr" else {}, pieces),
    )


def _read_optional(checkpoint: Checkpoint, filename: str, kind: type[T]) -> T:
    content = checkpoint.json(filename) if checkpoint.has(filename) else {}
    return parse(checkpoint.name, filename, content, kind)
