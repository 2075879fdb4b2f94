"""Whisper checkpoints for tests, and speech for them. See tests/fixtures/whisper/README.md."""

import json
import zlib
from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from safetensors.numpy import save_file

FIXTURES = Path(__file__).parents[1] / "fixtures" / "whisper"
TINY, BASE = "openai/whisper-tiny", "openai/whisper-base"
# large-v3-turbo's published shape.
TURBO = {
    "model_type": "whisper",
    "vocab_size": 51_866,
    "num_mel_bins": 128,
    "d_model": 1280,
    "encoder_layers": 32,
    "encoder_attention_heads": 20,
    "encoder_ffn_dim": 5120,
    "decoder_layers": 4,
    "decoder_attention_heads": 20,
    "decoder_ffn_dim": 5120,
}
NARROW_TURBO = TURBO | {"d_model": 80, "encoder_ffn_dim": 96, "decoder_ffn_dim": 96}
# Of a random checkpoint: the audio that it hears, in frames, and the columns of its logits that are kept.
RANDOM_FRAMES, COLUMNS = 96, slice(None, None, 97)


def clip(name):
    return soundfile.read(FIXTURES / f"{name}.opus", dtype="float32")[0]


def said(name):
    return json.loads((FIXTURES / "speech.json").read_text())[name]


def parity_audio():
    """Loud enough that its level is left alone."""
    return 1.5 * clip("terms")


def tensor_shapes(config):
    width = config["d_model"]

    def linear(name, outputs, inputs, bias=True):
        return {f"{name}.weight": (outputs, inputs)} | ({f"{name}.bias": (outputs,)} if bias else {})

    def norm(name):
        return {f"{name}.weight": (width,), f"{name}.bias": (width,)}

    shapes = {
        "encoder.conv1.weight": (width, config["num_mel_bins"], 3),
        "encoder.conv2.weight": (width, width, 3),
        "encoder.conv1.bias": (width,),
        "encoder.conv2.bias": (width,),
        "encoder.embed_positions.weight": (1500, width),
        "decoder.embed_positions.weight": (448, width),
        "decoder.embed_tokens.weight": (config["vocab_size"], width),
    }
    for side, attentions in (("encoder", ["self_attn"]), ("decoder", ["self_attn", "encoder_attn"])):
        shapes |= norm(f"{side}.layer_norm")
        for index in range(config[f"{side}_layers"]):
            layer, inner = f"{side}.layers.{index}", config[f"{side}_ffn_dim"]
            shapes |= linear(f"{layer}.fc1", inner, width) | linear(f"{layer}.fc2", width, inner)
            shapes |= norm(f"{layer}.final_layer_norm")
            for attention in attentions:
                shapes |= norm(f"{layer}.{attention}_layer_norm")
                for part in ("q", "k", "v", "out"):
                    shapes |= linear(f"{layer}.{attention}.{part}_proj", width, width, bias=part != "k")
    return {f"model.{name}": shape for name, shape in shapes.items()}


def write_random_checkpoint(folder, config):
    """Seeded weights in float16, as turbo stores them, with the special tokens of the shape's vocabulary."""

    def tensor(name, shape):
        values = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape)
        spread = 1.5 / np.sqrt(np.prod(shape[1:])) if len(shape) > 1 else 0.1
        return (spread * values + name.endswith("norm.weight")).astype(np.float16)

    folder.mkdir(parents=True, exist_ok=True)
    tensors = {name: tensor(name, shape) for name, shape in tensor_shapes(config).items()}
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(json.dumps(config))

    tokenizer = json.loads(Path(hf_hub_download(TINY, "tokenizer.json")).read_text())
    specials, vocabulary = tokenizer["added_tokens"], tokenizer["model"]["vocab"]
    if config["vocab_size"] == 51_866:  # large-v3 added Cantonese, and renamed a token
        names = [token["content"] for token in specials]
        specials[names.index("<|nocaptions|>")]["content"] = "<|nospeech|>"
        specials.insert(names.index("<|translate|>"), specials[2] | {"content": "<|yue|>"})
    elif config["vocab_size"] == 51_864:  # The English vocabulary is one token shorter.
        del vocabulary[""]
        vocabulary["<|endoftext|>"] -= 1
    for offset, token in enumerate(specials):
        token["id"] = vocabulary["<|endoftext|>"] + offset
    tokenizer["post_processor"] = None
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder
