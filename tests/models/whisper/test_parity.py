"""Float32 logits and greedy tokens against transformers', on both back ends."""

import numpy as np
import pytest

from captiond import Greedy
from captiond.decoder.attention.search import Rules, search
from captiond.models.decoder_tree import ROOT
from captiond.models.whisper.encoder import WindowEncoder
from tests.support import whisper
from tests.support.models import load


@pytest.fixture(scope="module")
def turbo(tmp_path_factory):
    return whisper.write_random_checkpoint(tmp_path_factory.mktemp("turbo"), whisper.NARROW_TURBO)


def assert_matches(model, frames, expected):
    audio = np.pad(whisper.parity_audio(), (0, 480_000))[: (frames - 12) * 320]
    no_padding = list(map(model.steps.runtime.zeros, model.steps.decoder_cache(0)))
    encoded = WindowEncoder(model.steps, no_padding).encode(audio)
    tokens, tokenizer = expected["tokens"].tolist(), model.tokenizer
    prompt = tokenizer.prompt("en")
    assert prompt == tokens[:4]

    tree = model.decoder(encoded)
    logits = tree.logits(tree.follow(ROOT, tokens))
    np.testing.assert_allclose(logits[:, whisper.COLUMNS], expected["logits"], atol=1e-3)

    tree = model.decoder(encoded)  # This time a token at a time, through the cache.
    rules = Rules(
        tokenizer.end, tokenizer.allowed, tokenizer.allowed, 100 if frames == 1500 else len(tokens) - 4
    )
    assert list(search(tree, tree.follow(ROOT, prompt)[-1], [], Greedy(), rules).tokens) == tokens[4:]


@pytest.mark.parametrize(("backend", "frames"), [("onnx", 1500), ("mlx", 240)])  # MLX is slow on a CPU.
def test_tiny_matches_transformers(backend, frames):
    assert_matches(load(whisper.TINY, backend), frames, np.load(whisper.FIXTURES / f"tiny-{frames}.npz"))


@pytest.mark.parametrize("backend", ["onnx", "mlx"])
def test_the_shape_of_turbo_matches_transformers(turbo, backend):
    model = load(turbo, backend)
    assert "yue" in model.languages
    assert_matches(model, whisper.RANDOM_FRAMES, np.load(whisper.FIXTURES / "turbo.npz"))
