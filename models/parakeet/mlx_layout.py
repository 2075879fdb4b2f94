"""Reads the configuration of an mlx-community checkpoint: NeMo's own, or Nemotron's flattened copy of it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from captiond.models.checkpoint import Checkpoint
from captiond.models.parakeet.config import Config, Context, Naming
from captiond.models.parakeet.languages import read_languages
from captiond.models.parakeet.layout import Count, Fraction, Frames, Index, Size, parse, unsupported
from captiond.models.parakeet.vocabulary import make_alphabet

MODEL_TYPE = "nemotron_asr"

_CLASSES = ("EncDecRNNT", "EncDecCTC", "EncDecHybridRNNTCTC")
_Reach = Annotated[int, Meta(ge=-1, le=256)]  # -1 is unlimited
_Normalize = Literal["per_feature", "NA", "None"] | None
_Style = Literal["regular", "chunked_limited", "chunked_limited_with_rc"]
_ConvolutionContext = Literal["causal"] | tuple[Frames, Frames] | None
_Norm = Literal["batch_norm", "layer_norm"]


class _Preprocessor(Struct):
    features: Count = 64
    normalize: _Normalize = "per_feature"
    preemph: Fraction | None = 0.97
    sample_rate: Literal[16_000] = 16_000
    window_size: Annotated[float, Meta(ge=0.025, le=0.025)] = 0.025
    window_stride: Annotated[float, Meta(ge=0.01, le=0.01)] = 0.01
    window: Literal["hann"] = "hann"
    n_fft: Literal[512] | None = None
    lowfreq: Literal[0] = 0
    highfreq: Literal[8000] | None = None
    log: Literal[True] = True
    frame_splicing: Literal[1] = 1
    mag_power: Annotated[float, Meta(ge=2, le=2)] = 2.0
    log_zero_guard_value: Annotated[float, Meta(ge=5.9e-8, le=6e-8)] = 2.0**-24


class _Encoder(Struct):
    n_layers: Count | None = None
    d_model: Size | None = None
    n_heads: Count | None = None
    xscaling: bool = True
    causal_downsampling: bool = False
    conv_context_size: _ConvolutionContext = None
    conv_norm_type: _Norm = "batch_norm"
    att_context_style: _Style = "regular"
    att_context_size: list[_Reach | list[_Reach]] | None = None
    self_attention_model: Literal["rel_pos"] = "rel_pos"
    subsampling: Literal["dw_striding"] = "dw_striding"
    subsampling_factor: Literal[8] = 8
    reduction: None = None


class _Decoder(Struct):
    vocabulary: list[str] | None = None


class _JointNetwork(Struct):
    activation: Literal["relu"] = "relu"


class _Joint(_JointNetwork):
    vocabulary: list[str] | None = None
    jointnet: _JointNetwork | None = None


class _Greedy(Struct):
    max_symbols: Count | None = None


class _Decoding(Struct):
    durations: tuple[Frames, ...] | None = None
    greedy: _Greedy | None = None


class _Defaults(Struct):
    tdt_durations: tuple[Frames, ...] | None = None
    prompt_dictionary: dict[str, Index] | None = None


class _Model(Struct):
    preprocessor: _Preprocessor
    encoder: _Encoder
    decoder: _Decoder
    joint: _Joint | None = None
    decoding: _Decoding | None = None
    model_defaults: _Defaults | None = None
    # Only in the flattened copy:
    prompt: _Defaults | None = None
    vocabulary: list[str] | None = None
    max_symbols: Count | None = None


# Where the flattened copy is silent, it means a cache-aware model, not NeMo's defaults.
_NEMOTRON_DEFAULTS: dict[str, dict[str, object]] = {
    "preprocessor": {"features": 128, "normalize": "NA"},
    "encoder": {
        "xscaling": False,
        "causal_downsampling": True,
        "conv_context_size": "causal",
        "conv_norm_type": "layer_norm",
        "att_context_style": "chunked_limited",
    },
}


def read_config(checkpoint: Checkpoint) -> Config:
    model = _parse_model(checkpoint)
    encoder, decoding = model.encoder, model.decoding or _Decoding()
    defaults = model.model_defaults or _Defaults()
    pieces = model.vocabulary or (model.joint or model.decoder).vocabulary
    if not pieces:
        raise unsupported(checkpoint.name, "config.json has no vocabulary")
    prompts = (model.prompt or defaults).prompt_dictionary or {}
    config = Config(
        naming=Naming.MLX,
        mels=model.preprocessor.features,
        preemphasis=model.preprocessor.preemph or 0.0,
        normalised=model.preprocessor.normalize == "per_feature",
        layers=encoder.n_layers,
        width=encoder.d_model,
        heads=encoder.n_heads,
        scale_input=encoder.xscaling,
        causal_subsampling=encoder.causal_downsampling,
        causal_convolution=_is_causal(checkpoint.name, encoder.conv_context_size),
        convolution_layer_norm=encoder.conv_norm_type == "layer_norm",
        contexts=_contexts(checkpoint.name, encoder),
        alphabet=make_alphabet([*pieces, ""], len(pieces)),
        # Not by `aux_ctc`: models with no such head keep that section from their training recipe.
        ctc=model.joint is None or any(name.startswith("ctc_decoder.") for name in checkpoint.shapes),
        transducer=model.joint is not None,
        durations=decoding.durations or defaults.tdt_durations or (),
        max_symbols=model.max_symbols or (decoding.greedy or _Greedy()).max_symbols or 10,
        languages=read_languages({"auto": min(prompts.values()), **prompts} if prompts else {}, pieces),
    )
    if config.contexts and (config.normalised or not config.causal_convolution):
        raise unsupported(
            checkpoint.name, "it attends by chunks, but its features or convolutions look ahead"
        )
    return config


def _parse_model(checkpoint: Checkpoint) -> _Model:
    content = dict(checkpoint.config)
    if content.get("model_type") == MODEL_TYPE:
        for section, defaults in _NEMOTRON_DEFAULTS.items():
            if isinstance(content.get(section), dict):
                content[section] = defaults | content[section]
    elif not (kind := content["target"].rpartition(".")[2]).startswith(_CLASSES):
        raise unsupported(checkpoint.name, f"it is NeMo's {kind!r}, not a CTC, RNNT or TDT model")
    return parse(checkpoint.name, "config.json", content, _Model)


def _is_causal(model: str, context: _ConvolutionContext) -> bool:
    if isinstance(context, tuple):
        if context[1] not in (0, context[0]):
            raise unsupported(model, f"conv_context_size {list(context)} is neither causal nor centred")
        return context[1] == 0
    return context == "causal"


def _contexts(model: str, encoder: _Encoder) -> tuple[Context, ...]:
    if encoder.att_context_style == "chunked_limited_with_rc":
        return ()  # Unified models are trained on whole windows too, and are not cache-aware.
    listed = encoder.att_context_size or []
    options = [each for each in listed if isinstance(each, list)]
    options = options or [[each for each in listed if isinstance(each, int)]]
    if encoder.att_context_style == "chunked_limited":
        contexts = [Context(*pair) for pair in options if len(pair) == 2 and pair[0] > 0 and pair[1] >= 0]
        if contexts:
            return tuple(sorted(contexts, key=lambda context: context.right))
    elif not listed:
        return ()
    if options[0] != [-1, -1]:
        raise unsupported(
            model, f"it has att_context_size {listed} with {encoder.att_context_style} attention"
        )
    return ()
