import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import mlx.core as mx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captiond.errors import ModelError
from captiond.models.checkpoint import Checkpoint
from captiond.models.wav2vec2.config import read_config
from tests.support.models import WAV2VEC2_FIXTURES, encode, load

VARIANTS = pytest.mark.parametrize("variant", ["group", "layer"])
LONG_NOISE = np.random.default_rng(1).normal(0, 0.1, 8 * 16_000)  # long enough for the caches to wrap


@cache
def tiny(variant, backend="onnx", precision="float32"):
    return load(WAV2VEC2_FIXTURES / variant, backend, precision)


@VARIANTS
@pytest.mark.parametrize("backend", ["mlx", "onnx"])
def test_logits_match_transformers(variant, backend):
    oracle = np.load(WAV2VEC2_FIXTURES / f"{variant}.npz")
    np.testing.assert_allclose(encode(tiny(variant, backend), oracle["audio"]), oracle["logits"], atol=1e-3)


@pytest.mark.parametrize(("backend", "clip"), [("mlx", "word"), ("onnx", "sentence")])
def test_the_real_model_matches_transformers(wav2vec2, backend, clip):
    oracle = np.load(WAV2VEC2_FIXTURES / f"{clip}.npz")
    np.testing.assert_allclose(encode(load(wav2vec2, backend), oracle["audio"]), oracle["logits"], atol=1e-3)


def test_int8_picks_nearly_the_same_symbols(wav2vec2):
    oracle = np.load(WAV2VEC2_FIXTURES / "sentence.npz")
    logits = encode(load(wav2vec2, "onnx", "int8"), oracle["audio"])
    assert not np.allclose(logits, oracle["logits"], atol=1e-2)
    assert (logits.argmax(1) == oracle["logits"].argmax(1)).mean() > 0.95


@VARIANTS
def test_the_back_ends_agree_while_streaming(variant):
    on_mlx, on_onnx = (encode(tiny(variant, backend), LONG_NOISE, "balanced") for backend in ("mlx", "onnx"))
    np.testing.assert_allclose(on_mlx, on_onnx, atol=1e-3)


def test_bfloat16_is_close_to_float32():
    rounded = encode(tiny("layer", "mlx", "bfloat16"), LONG_NOISE[:32_000], "balanced")
    exact = encode(tiny("layer", "mlx"), LONG_NOISE[:32_000], "balanced")
    assert 0 < np.abs(rounded - exact).mean() < 0.1 * exact.std()


def test_mlx_streams_run_on_other_threads_than_the_loader():
    model = tiny("group", "mlx")
    expected = encode(model, LONG_NOISE[:32_000], "balanced")
    with ThreadPoolExecutor(2) as pool:
        for logits in pool.map(lambda _: encode(model, LONG_NOISE[:32_000], "balanced"), range(2)):
            np.testing.assert_array_equal(logits, expected)


def test_a_streamed_frame_attends_to_the_past_but_not_for_ever():
    audio = np.tile(LONG_NOISE, 8)
    changed = audio.copy()
    changed[1000:4000] = changed[1000:4000][::-1]  # the same level, so only attention can carry the change
    before, after = (encode(tiny("layer"), each, "balanced") for each in (audio, changed))
    difference = np.abs(before - after).max(axis=1)
    assert difference[150:200].min() > 1e-3
    assert difference[-200:].max() < 1e-5


@settings(max_examples=15)
@given(cuts=st.lists(st.integers(0, 48_000), max_size=8), pace=st.sampled_from(["low", "accurate", "file"]))
def test_any_split_gives_the_same_frames(cuts, pace):
    audio = LONG_NOISE[:48_000]
    np.testing.assert_array_equal(
        encode(tiny("group"), audio, pace, cuts), encode(tiny("group"), audio, pace)
    )


@pytest.mark.parametrize("pace", ["low", "balanced", "accurate", "file"])
def test_every_frame_is_settled_once(pace):
    audio = np.tile(LONG_NOISE, 6)[:-123]
    assert len(encode(tiny("group"), audio, pace)) == (len(audio) - 80 * (pace == "file")) // 320


def test_hurrying_takes_fewer_steps_and_loses_no_frame():
    encoder = tiny("group").encoder("balanced")
    first, second = np.split(LONG_NOISE.astype(np.float32), 2)
    calm = encoder.feed(first)
    encoder.set_step_size("hurried")
    hurried = encoder.feed(second)
    assert 0 < 2 * len(hurried) < len(calm)
    assert sum(len(step.settled) for step in calm + hurried + encoder.finish()) == 400


@VARIANTS
@pytest.mark.parametrize("gain", [1e-3, 30])
def test_the_level_does_not_matter(variant, gain):
    expected = encode(tiny(variant), LONG_NOISE, "balanced")
    np.testing.assert_allclose(encode(tiny(variant), LONG_NOISE * gain, "balanced"), expected, atol=0.05)


def test_exact_zeros_give_finite_logits():
    assert np.isfinite(encode(tiny("group"), np.zeros(16_000), "balanced")).all()


@pytest.fixture
def copy(tmp_path, own_cache):
    return shutil.copytree(WAV2VEC2_FIXTURES / "group", tmp_path / "model")


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda weights: weights.pop("lm_head.bias"), r"1 missing \(.*lm_head.bias"),
        (lambda weights: weights.update(extra=mx.zeros(2)), r"1 unused \(extra"),
        (lambda weights: weights.update({"lm_head.bias": mx.zeros(5)}), r"misshapen .* is \[5\], not \[12\]"),
    ],
)
def test_wrong_tensors_are_named(copy, change, complaint):
    weights = mx.load(str(WAV2VEC2_FIXTURES / "group/model.safetensors"))
    change(weights)
    mx.save_safetensors(str(copy / "model.safetensors"), weights)
    with pytest.raises(ModelError, match=complaint):
        load(copy)


@pytest.mark.parametrize("keep", [0, 20, 30_000])
def test_truncated_weights_are_refused(copy, keep):
    weights = copy / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:keep])
    with pytest.raises(ModelError, match="download or copy the model again"):
        load(copy)


@pytest.mark.parametrize("name", ["config.json", "vocab.json", "model.safetensors"])
def test_a_missing_file_is_named(copy, name):
    (copy / name).unlink()
    with pytest.raises(ModelError, match=f"has no {name}"):
        load(copy)


CONFIG = json.loads((WAV2VEC2_FIXTURES / "group/config.json").read_text())
JSON = (
    st.sampled_from([None, True, "gelu", "", 0.5])
    | st.integers(-2, 40)
    | st.lists(st.integers(-1, 9), max_size=7)
)


@given(st.dictionaries(st.sampled_from(sorted(CONFIG)), JSON, max_size=3))
def test_any_configuration_is_read_or_refused_in_a_line(changes):
    checkpoint = Checkpoint("fuzzed", WAV2VEC2_FIXTURES / "group")
    checkpoint.config |= changes
    try:
        config = read_config(checkpoint)
    except ModelError as error:
        assert "\n" not in str(error)
    else:
        assert config.head_size * config.num_attention_heads == config.hidden_size
        assert config.samples_for(2) - config.samples_for(1) == config.frame_samples
