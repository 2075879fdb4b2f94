"""Translation models for tests: t5-small, two tiny Marian models, and seeded checkpoints."""

import json
import shutil
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from captiond.models.backends.runtime import open_runtime
from captiond.models.decoder_tree import ROOT
from captiond.models.hub import open_checkpoint
from captiond.models.translation.model import TextModel
from captiond.models.translation.steps import TextTree

FIXTURES = Path(__file__).parents[1] / "fixtures/translation"
SPANISH_ENGLISH, ENGLISH_CHINESE = FIXTURES / "es-en", FIXTURES / "en-zh"

# The keys of opus-mt-zh-en's config.json that bear on the network.
MARIAN = {
    "model_type": "marian",
    "activation_function": "swish",
    "d_model": 512,
    **{f"{part}_layers": 6 for part in ("encoder", "decoder")},
    **{f"{part}_attention_heads": 8 for part in ("encoder", "decoder")},
    **{f"{part}_ffn_dim": 2048 for part in ("encoder", "decoder")},
    "max_position_embeddings": 512,
    "scale_embedding": True,
    "vocab_size": 65_001,
    "decoder_start_token_id": 65_000,
    "pad_token_id": 65_000,
    "eos_token_id": 0,
}
_NARROW = {"d_model": 32, "encoder_ffn_dim": 64, "decoder_ffn_dim": 64}
# How the larger models, such as opus-mt-tc-big-fr-en, differ.
_BIG = {
    "activation_function": "relu",
    "encoder_attention_heads": 16,
    "decoder_attention_heads": 16,
    "max_position_embeddings": 1024,
    "eos_token_id": 43_311,
    "torch_dtype": "float16",
}
CONFIGS = {"marian": MARIAN, "marian-narrow": MARIAN | _NARROW, "marian-big-narrow": MARIAN | _NARROW | _BIG}
COLUMNS = slice(None, None, 997)
# The target outgrows the decoder's first cache.
SOURCE, TARGET = (np.random.default_rng(count).integers(1, 32_000, count).tolist() for count in (23, 40))


def load(name, backend="onnx", precision="float32"):
    checkpoint = open_checkpoint(name)
    return TextModel(checkpoint, open_runtime(checkpoint, backend, precision, live=True, threads=1))


def forced_logits(model, source, target, *, stepwise=False):
    """`[len(target) + 1, vocabulary]`, in one pass, or a token at a time through the cache."""
    tree = TextTree(model.steps, [*source, model.config.eos_token_id])
    tokens = [model.config.decoder_start_token_id, *target]
    if stepwise:
        node = ROOT
        return tree.logits([node := tree.extend([node], [token])[0] for token in tokens])
    return tree.logits(tree.follow(ROOT, tokens))


def t5_sentences():
    """Each has a `prefix`, a `text`, and transformers' `source` tokens, greedy `tokens` and `translation`."""
    return [json.loads(line) for line in (FIXTURES / "t5-small.jsonl").read_text().splitlines()]


def write_random_marian(folder, config):
    """Seeded weights under transformers' names, with the tokenizer of the tiny Spanish model."""
    random, width = np.random.default_rng(0), config["d_model"]
    dtype = config.get("torch_dtype", "float32")

    def draw(*shape, mean=0.0, spread=0.1):
        return (mean + spread * random.standard_normal(shape, np.float32)).astype(dtype)

    tensors = {"model.shared.weight": draw(config["vocab_size"], width, spread=width**-0.5)}
    tensors["final_logits_bias"] = draw(1, config["vocab_size"])
    for part, attentions in (("encoder", ["self_attn"]), ("decoder", ["self_attn", "encoder_attn"])):
        inner = config[f"{part}_ffn_dim"]
        linear = {"fc1": (inner, width), "fc2": (width, inner)}
        linear |= {
            f"{name}.{each}_proj": (width, width) for name in attentions for each in ("q", "k", "v", "out")
        }
        for layer in (f"model.{part}.layers.{index}" for index in range(config[f"{part}_layers"])):
            for name, shape in linear.items():
                tensors[f"{layer}.{name}.weight"] = draw(*shape, spread=shape[1] ** -0.5)
                tensors[f"{layer}.{name}.bias"] = draw(shape[0])
            for name in (*attentions, "final"):
                tensors[f"{layer}.{name}_layer_norm.weight"] = draw(width, mean=1.0)
                tensors[f"{layer}.{name}_layer_norm.bias"] = draw(width)
    shutil.copytree(SPANISH_ENGLISH, folder, dirs_exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})
    return folder
