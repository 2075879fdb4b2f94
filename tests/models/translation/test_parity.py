"""Tokens and logits against transformers', on both back ends."""

import json

import numpy as np
import pytest

from captiond.models.decoder_tree import ROOT
from captiond.models.published import T5_SMALL
from captiond.models.translation.steps import TextTree
from tests.support import translation as support
from tests.support.translation import forced_logits, load


@pytest.fixture(scope="module")
def t5():
    return load(T5_SMALL)


def test_t5_small_chooses_transformers_tokens_in_fifty_sentences(t5):
    for row in support.t5_sentences():
        source = t5.tokenizer.encode_prefix(row["prefix"]) + t5.tokenizer.encode(row["text"])
        assert source == row["source"]
        chosen = forced_logits(t5, source, row["tokens"]).argmax(axis=1).tolist()
        assert chosen == [*row["tokens"], t5.config.eos_token_id]
        assert t5.tokenizer.decode(chosen) == row["translation"]


def test_the_search_finds_them_a_token_at_a_time(t5):
    for row in support.t5_sentences()[2:5]:
        assert t5.generate([], row["source"]) == (tuple(row["tokens"]), True)


def test_t5_small_in_int8_seldom_chooses_otherwise():
    model, rows = load(T5_SMALL, precision="int8"), support.t5_sentences()[30:]
    same = [
        forced_logits(model, row["source"], row["tokens"])[:-1].argmax(1) == row["tokens"] for row in rows
    ]
    assert np.concatenate(same).mean() > 0.97


@pytest.mark.parametrize("backend", ["onnx", "mlx"])
def test_a_gated_t5_matches_transformers_at_every_distance(backend):
    expected = np.load(support.FIXTURES / "flan.npz")
    model = load(support.FIXTURES / "flan", backend)
    logits = forced_logits(model, expected["source"].tolist(), expected["target"].tolist(), stepwise=True)
    np.testing.assert_allclose(logits[:, ::8], expected["logits"], atol=1e-3)


@pytest.mark.parametrize("name", ["marian-narrow", "marian-big-narrow"])
def test_marian_matches_transformers(name, tmp_path, own_cache):
    folder = support.write_random_marian(tmp_path / name, support.CONFIGS[name])
    expected = np.load(support.FIXTURES / f"{name}.npz")
    for backend in ("onnx", "mlx"):
        logits = forced_logits(
            load(folder, backend), support.SOURCE, support.TARGET, stepwise=backend == "onnx"
        )
        np.testing.assert_allclose(logits[:, support.COLUMNS], expected["logits"], atol=1e-4)
        assert logits.argmax(axis=1).tolist() == expected["best"].tolist()


def test_marians_tokens_are_transformers():
    tokenizer = load(support.SPANISH_ENGLISH).tokenizer
    for text, tokens in json.loads((support.FIXTURES / "es-tokens.json").read_text()).items():
        assert tokenizer.encode(text) == tokens
    assert tokenizer.decode(tokenizer.encode("El agua θ")) == "El agua"


@pytest.mark.parametrize("name", ["flan", "es-en"])
def test_branches_of_one_tree_do_not_see_each_other(name):
    model, source, texts = load(support.FIXTURES / name), [5, 6, 7], [[8, 9, 10], [8, 11, 12, 13]]
    tree = TextTree(model.steps, [*source, model.config.eos_token_id])
    for text in texts:
        nodes = tree.follow(ROOT, [model.config.decoder_start_token_id, *text])
        np.testing.assert_allclose(tree.logits(nodes), forced_logits(model, source, text), atol=1e-4)
