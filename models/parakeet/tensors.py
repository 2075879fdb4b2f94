"""Which tensors a checkpoint must hold, and under which names. Reads headers only.

Our own names and axis order are those of Nemotron in transformers.
"""

import re
from dataclasses import dataclass

from captiond.models.checkpoint import Checkpoint, check_tensors
from captiond.models.parakeet.config import Config, Naming
from captiond.models.parakeet.layout import unsupported

Shape = tuple[int, ...]

# Other layouts number the subsampling's convolutions by their place among its activations.
_PLACES = {
    "conv_in": 0,
    "layers.0.depthwise_conv": 2,
    "layers.0.pointwise_conv": 3,
    "layers.1.depthwise_conv": 5,
    "layers.1.pointwise_conv": 6,
}
_RENAMES = {
    Naming.NEMOTRON: {},
    Naming.PARAKEET: {rf"subsampling\.{ours}": f"subsampling.layers.{n}" for ours, n in _PLACES.items()},
    Naming.MLX: {rf"subsampling\.{ours}": f"pre_encode.conv.{n}" for ours, n in _PLACES.items()}
    | {
        r"subsampling\.linear": "pre_encode.out",
        r"\.([qkv])_proj": r".linear_\1",
        r"\.o_proj": ".linear_out",
        r"\.relative_k_proj": ".linear_pos",
        r"\.bias_([uv])": r".pos_bias_\1",
        r"\.conv\.norm": ".conv.batch_norm",
        r"^decoder\.embedding": "decoder.prediction.embed",
        r"^decoder\.lstm\.weight_ih_l(\d+)": r"decoder.prediction.dec_rnn.lstm.\1.Wx",
        r"^decoder\.lstm\.weight_hh_l(\d+)": r"decoder.prediction.dec_rnn.lstm.\1.Wh",
        r"^decoder\.lstm\.bias_ih_l(\d+)": r"decoder.prediction.dec_rnn.lstm.\1.bias",
        r"^decoder\.decoder_projector": "joint.pred",
        r"^encoder_projector": "joint.enc",
        r"^joint\.head": "joint.joint_net.2",
        r"^prompt_projector\.linear_1": "prompt_kernel.0",
        r"^prompt_projector\.linear_2": "prompt_kernel.2",
    },
}


@dataclass(frozen=True)
class Sizes:
    """Measured from the tensors, since configurations leave some out."""

    layers: int
    width: int
    heads: int
    feed_forward: int
    channels: int
    kernel: int
    linear_bias: bool
    convolution_bias: bool
    predictor: int
    predictor_layers: int
    joint: int
    prompts: int
    prompt_hidden: int


def stored_name(config: Config, name: str) -> str:
    for pattern, replacement in _RENAMES[config.naming].items():
        name = re.sub(pattern, replacement, name)
    if config.naming is Naming.MLX and name.startswith("ctc_head"):
        return name.replace("ctc_head", f"{'ctc_' if config.transducer else ''}decoder.decoder_layers.0")
    return name


def measure(checkpoint: Checkpoint, config: Config) -> Sizes:
    """Find the network's sizes, and refuse it unless its tensors are exactly those of such a network."""
    found = {
        name: shape
        for name, shape in checkpoint.shapes.items()
        if not name.startswith("preprocessor.") and not name.endswith(".num_batches_tracked")
    }
    sizes = _guess_sizes(config, found)
    expected = {
        stored_name(config, name): _channels_last(shape) if config.naming is Naming.MLX else shape
        for name, shape in expected_shapes(config, sizes).items()
    }
    check_tensors(checkpoint.name, found, expected)
    if sizes.width % sizes.heads or sizes.width % 2 or sizes.kernel not in range(3, 256, 2):
        raise unsupported(checkpoint.name, "its width, heads and kernel size do not fit together")
    if max(config.languages.prompts.values(), default=-1) >= sizes.prompts:
        raise unsupported(checkpoint.name, f"it lists languages beyond its {sizes.prompts} prompts")
    return sizes


def _channels_last(shape: Shape) -> Shape:
    return (shape[0], *shape[2:], shape[1]) if len(shape) > 2 else shape


def _guess_sizes(config: Config, found: dict[str, Shape]) -> Sizes:
    """A tensor that is absent or misshapen gives a wrong guess, which the check that follows reports."""

    def has(name: str) -> bool:
        return stored_name(config, name) in found

    def length(name: str, axis: int = 0) -> int:
        shape = found.get(stored_name(config, name), ())
        return max(1, shape[axis]) if axis < len(shape) else 1

    def count(template: str) -> int:
        return next(index for index in range(1, len(found) + 2) if not has(template.format(index)))

    block = "encoder.layers.0"
    width = config.width or length(f"{block}.norm_out.weight")
    prompt = "prompt_projector.linear_1.weight"
    return Sizes(
        layers=config.layers or count("encoder.layers.{}.norm_out.weight"),
        width=width,
        heads=config.heads or length(f"{block}.self_attn.bias_u"),
        feed_forward=length(f"{block}.feed_forward1.linear1.weight"),
        channels=length("encoder.subsampling.conv_in.weight"),
        kernel=length(f"{block}.conv.depthwise_conv.weight", 1 if config.naming is Naming.MLX else 2),
        linear_bias=has(f"{block}.self_attn.q_proj.bias") or has(f"{block}.self_attn.k_proj.bias"),
        convolution_bias=has(f"{block}.conv.pointwise_conv1.bias")
        or has(f"{block}.conv.pointwise_conv2.bias"),
        predictor=length("decoder.embedding.weight", 1),
        predictor_layers=max(count("decoder.lstm.weight_ih_l{}"), count("decoder.lstm.weight_hh_l{}")),
        joint=length("encoder_projector.weight"),
        prompts=max(1, length(prompt, 1) - width) if config.languages.prompts else 0,
        prompt_hidden=length(prompt),
    )


def expected_shapes(config: Config, sizes: Sizes) -> dict[str, Shape]:
    """Every tensor, by our names."""
    width, channels, tokens = sizes.width, sizes.channels, len(config.alphabet.pieces)
    shapes = _layer("encoder.subsampling.linear", (width, channels * config.subsampled(config.mels)))
    for name in _PLACES:
        shape = (channels, channels, 1, 1) if "pointwise" in name else (channels, 1, 3, 3)
        shapes |= _layer(f"encoder.subsampling.{name}", shape)
    block = _block_shapes(config, sizes)
    shapes |= {
        f"encoder.layers.{n}.{name}": shape for n in range(sizes.layers) for name, shape in block.items()
    }
    if sizes.prompts:
        shapes |= _layer("prompt_projector.linear_1", (sizes.prompt_hidden, width + sizes.prompts))
        shapes |= _layer("prompt_projector.linear_2", (width, sizes.prompt_hidden))
    if config.ctc:
        shapes |= _layer("ctc_head", (tokens, width, 1))
    if config.transducer:
        shapes |= _layer("encoder_projector", (sizes.joint, width))
        shapes |= _layer("decoder.embedding", (tokens, sizes.predictor), bias=False)
        shapes |= _layer("decoder.decoder_projector", (sizes.joint, sizes.predictor))
        shapes |= _layer("joint.head", (tokens + len(config.durations), sizes.joint))
        gates = 4 * sizes.predictor
        biases = ("ih",) if config.naming is Naming.MLX else ("ih", "hh")  # MLX stores their sum.
        for n in range(sizes.predictor_layers):
            shapes |= {f"decoder.lstm.weight_{kind}_l{n}": (gates, sizes.predictor) for kind in ("ih", "hh")}
            shapes |= {f"decoder.lstm.bias_{kind}_l{n}": (gates,) for kind in biases}
    return shapes


def _block_shapes(config: Config, sizes: Sizes) -> dict[str, Shape]:
    width = sizes.width
    shapes = _layer("self_attn.relative_k_proj", (width, width), bias=False)
    shapes |= {f"self_attn.bias_{name}": (sizes.heads, width // sizes.heads) for name in "uv"}
    for name in "qkvo":
        shapes |= _layer(f"self_attn.{name}_proj", (width, width), bias=sizes.linear_bias)
    for name in ("feed_forward1", "feed_forward2"):
        shapes |= _layer(f"{name}.linear1", (sizes.feed_forward, width), bias=sizes.linear_bias)
        shapes |= _layer(f"{name}.linear2", (width, sizes.feed_forward), bias=sizes.linear_bias)
    shapes |= _layer("conv.pointwise_conv1", (2 * width, width, 1), bias=sizes.convolution_bias)
    shapes |= _layer("conv.depthwise_conv", (width, 1, sizes.kernel), bias=sizes.convolution_bias)
    shapes |= _layer("conv.pointwise_conv2", (width, width, 1), bias=sizes.convolution_bias)
    for name in (
        "norm_feed_forward1",
        "norm_self_att",
        "norm_conv",
        "norm_feed_forward2",
        "norm_out",
        "conv.norm",
    ):
        shapes |= _layer(name, (width,))
    if not config.convolution_layer_norm:
        shapes |= {f"conv.norm.running_{name}": (width,) for name in ("mean", "var")}
    return shapes


def _layer(name: str, weight: Shape, *, bias: bool = True) -> dict[str, Shape]:
    return {f"{name}.weight": weight} | ({f"{name}.bias": weight[:1]} if bias else {})
