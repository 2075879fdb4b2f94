"""Our networks against the libraries that saved each seeded checkpoint."""

from dataclasses import replace

import mlx.core as mx
import numpy as np
import pytest

from captiond.models.checkpoint import Checkpoint
from captiond.models.parakeet.cache_aware import CacheAwareEncoder
from captiond.models.parakeet.features import LogMel, normalise
from captiond.models.parakeet.tensors import expected_shapes, measure
from tests.support.parakeet import (
    AUDIO,
    copy_of,
    edit_json,
    encode,
    expected,
    greedy_ids,
    load,
    seeded,
    spoken,
)

both_backends = pytest.mark.parametrize("backend", ["mlx", "onnx"])


def assert_matches(model, frames, name, suffix=""):
    oracle = expected(name)
    comparable = frames if model.transducer else frames - np.logaddexp.reduce(frames, axis=1, keepdims=True)
    np.testing.assert_allclose(comparable, oracle[f"frames{suffix}"], atol=1e-3)
    assert greedy_ids(model, frames) == spoken(model, oracle[f"ids{suffix}"])


@pytest.mark.parametrize(
    ("name", "mels", "normalised"), [("ctc", 80, True), ("tdt", 128, True), ("nemotron", 128, False)]
)
def test_features_match_transformers(name, mels, normalised):
    features = LogMel(mels, 0.97)
    features.feed(AUDIO)
    features.finish()
    rows = features.rows(0, features.count)
    oracle = expected(name)
    assert len(rows) == len(AUDIO) // 160
    rows = normalise(rows) if normalised else rows
    np.testing.assert_allclose(rows[oracle["feature_rows"]], oracle["features"], atol=2e-3)


@both_backends
@pytest.mark.parametrize("name", ["ctc", "rnnt", "tdt", "mlx-ctc", "mlx-hybrid"])
def test_offline_models_match_on_a_short_file(name, backend):
    model = seeded(name, backend)
    assert_matches(model, encode(model.encoder("file")), name)


@both_backends
def test_a_hybrid_can_use_its_ctc_head(backend):
    model = seeded("mlx-hybrid", backend, head="ctc")
    assert model.transducer is None
    assert_matches(model, encode(model.encoder("file")), "mlx-hybrid", "_ctc")


@both_backends
@pytest.mark.parametrize("live", [True, False], ids=["a chunk a step", "many chunks a step"])
@pytest.mark.parametrize(
    ("name", "right"),
    [
        *(("nemotron", n) for n in (0, 1, 6, 13)),
        *(("nemotron-3.5", n) for n in (0, 3, 6, 13)),
        ("mlx-nemotron", 6),
    ],
)
def test_chunked_equals_the_oracles_whole_pass(name, right, live, backend):
    model = seeded(name, backend)
    (context,) = (context for context in model.steps.config.contexts if context.right == right)
    prompt = model.steps.config.languages.prompt(name, None)
    encoder = CacheAwareEncoder(model.steps, context, live=live, prompt=prompt)
    assert_matches(model, encode(encoder), name, f"_{right}")


@both_backends
def test_the_language_prompt_matches(backend):
    model = seeded("nemotron-3.5", backend)
    assert_matches(model, encode(model.encoder("balanced", "de")), "nemotron-3.5", "_6_de")


@pytest.mark.parametrize(
    ("name", "pace", "key"), [("tdt", "file", "frames"), ("nemotron", "file", "frames_13")]
)
def test_bfloat16_stays_close(name, pace, key):
    model = seeded(name, "mlx", precision="bfloat16")
    frames, oracle = encode(model.encoder(pace)), expected(name)[key]
    assert frames.dtype == np.float32
    assert 1e-3 < np.linalg.norm(frames - oracle) / np.linalg.norm(oracle) < 0.1


def test_int8_stays_close_on_a_network_wide_enough_to_be_quantised(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIOND_CACHE_DIR", str(tmp_path / "cache"))
    folder, config = copy_of("nemotron", tmp_path), seeded("nemotron").steps.config
    sizes = replace(measure(Checkpoint("narrow", folder), config), width=256, feed_forward=512, predictor=128)
    random = np.random.default_rng(0)
    tensors = {
        name: random.normal("norm" in name and "weight" in name, np.prod(shape[1:] or 100) ** -0.5, shape)
        for name, shape in expected_shapes(config, sizes).items()
    }
    mx.save_safetensors(
        str(folder / "model.safetensors"), {k: mx.array(v, mx.float32) for k, v in tensors.items()}
    )
    edit_json(folder / "config.json", lambda content: content["encoder_config"].update(hidden_size=256))

    def outputs(precision):
        model = load(folder, "onnx", precision)
        states = np.full((5, model.transducer.state_size), 0.5, np.float32)
        return encode(model.encoder("balanced")), model.transducer.predict(
            np.arange(5, dtype=np.int32), states
        )[0]

    for rounded, exact in zip(outputs("int8"), outputs("float32"), strict=True):
        assert 1e-4 < np.linalg.norm(rounded - exact) / np.linalg.norm(exact) < 0.05
