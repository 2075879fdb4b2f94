"""Checkpoints other than the usual multilingual ones, broken checkpoints, and the decoder's cache."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import captiond
from captiond.errors import ModelError, UsageError
from captiond.models.decoder_tree import ROOT
from tests.support import whisper
from tests.support.models import load

SMALL = whisper.NARROW_TURBO | {"encoder_layers": 1, "decoder_layers": 2, "num_mel_bins": 80}


@pytest.fixture(scope="module")
def english(tmp_path_factory):
    return whisper.write_random_checkpoint(tmp_path_factory.mktemp("en"), SMALL | {"vocab_size": 51_864})


@pytest.fixture(scope="module")
def model(english):
    return load(english)


def test_an_english_checkpoint_is_told_no_language_or_task(english, model):
    assert model.tokenizer.prompt("en") == [50_257, 50_362]  # as in whisper-base.en's generation_config.json
    with pytest.raises(UsageError, match="no language 'de'; use en"):
        captiond.from_pretrained(english, precision="float32", language="de")


def test_branches_of_the_tree_do_not_see_each_other(model):
    audio = model.encoder().encode(whisper.clip("no"))
    random = np.random.default_rng(0)
    texts = [[5, 6, *random.integers(0, 3, 20).tolist()] for _ in range(4)]
    tree, nodes = model.decoder(audio), [ROOT] * len(texts)
    for tokens in zip(*texts, strict=True):
        nodes = tree.extend(nodes, tokens)
    for text, together in zip(texts, tree.logits(nodes), strict=True):
        alone = model.decoder(audio)
        np.testing.assert_allclose(together, alone.logits(alone.follow(ROOT, text)[-1:])[0], atol=1e-4)


def test_a_character_that_takes_several_tokens_goes_to_the_first(model):
    # Bytes E6 BC A2 are "漢". The last two tokens begin a character that is never finished.
    assert model.tokenizer.texts([264, 162, 120, 95, 162, 120]) == [" the", "漢", "", "", "", ""]


def edit_config(**changes):
    def edit(folder):
        path = folder / "config.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return edit


def drop_a_tensor(folder):
    tensors = load_file(folder / "model.safetensors")
    del tensors["model.decoder.layers.1.fc1.bias"]
    save_file(tensors, folder / "model.safetensors")


def cut_short(name):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:100_000])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (drop_a_tensor, r"1 missing \(decoder.layers.1.fc1.bias\); check"),
        (cut_short("model.safetensors"), "model.safetensors .* download or copy the model again"),
        (cut_short("tokenizer.json"), "tokenizer.json .* download or copy the model again"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "tokenizer.json .* or add the file"),
        (edit_config(num_mel_bins=128), "misshapen"),
        (edit_config(d_model="wide"), "not supported .*d_model"),
        (edit_config(alignment_heads=[[9, 0]]), "a head that the decoder lacks"),
    ],
)
def test_a_broken_checkpoint_is_refused_with_cause_and_remedy(english, tmp_path, damage, message):
    folder = shutil.copytree(english, tmp_path / "broken")
    damage(folder)
    with pytest.raises(ModelError, match=message):
        load(folder)
