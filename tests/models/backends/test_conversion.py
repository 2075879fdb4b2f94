"""The translation to ONNX, and its cache."""

import os
import time
from types import SimpleNamespace

import mlx.core as mx
import mlx.nn as nn
import numpy as np
import onnx
import pytest

from captiond.errors import ModelError, UsageError
from captiond.models.backends.runtime import Input, open_runtime
from captiond.models.checkpoint import Checkpoint
from captiond.models.faults import TransientError
from tests.support.models import WAV2VEC2_FIXTURES, encode, load

TINY = WAV2VEC2_FIXTURES / "group"
AUDIO = np.random.default_rng(0).normal(size=8000)
WIDTH = 256

pytestmark = pytest.mark.usefixtures("own_cache")


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        mx.random.seed(0)
        self.function = function
        self.linear, self.norm = nn.Linear(WIDTH, WIDTH), nn.LayerNorm(WIDTH)
        self.strided, self.depthwise = nn.Conv1d(WIDTH, 4, 3, 2), nn.Conv1d(WIDTH, WIDTH, 3, groups=WIDTH)
        self.image = nn.Conv2d(1, 2, 3, stride=2, padding=1)

    def __call__(self, x):
        return [self.function(self, x)]


def compile_on(backend, function, precision="float32", **options):
    runtime = open_runtime(Checkpoint("test", TINY), backend, precision, live=True)
    step = runtime.compile(
        "step", lambda: Function(function), lambda b, t, _: [Input((b, t, WIDTH))], **options
    )
    return lambda x: runtime.to_numpy(step(x)[0])


FUNCTIONS = {
    "dense": lambda m, x: nn.gelu(m.norm(m.linear(x))),
    "gates": lambda m, x: nn.relu(nn.glu(nn.silu(x))) - mx.tanh(x[..., ::2]),
    "convolutions": lambda m, x: m.strided(m.depthwise(mx.pad(x, [(0, 0), (2, 0), (0, 0)]))),
    "image": lambda m, x: m.image(x[..., None]),
    "slices": lambda m, x: mx.concatenate([x[:, -2:], x[:, 1:-1], x[:, :1]], axis=1),
    "attention": lambda m, x: mx.fast.scaled_dot_product_attention(*[x[:, None]] * 3, scale=0.01),
    "reshape": lambda m, x: x.reshape(len(x), x.shape[1], 4, -1).swapaxes(1, 2).reshape(len(x), -1),
    "broadcast": lambda m, x: mx.concatenate([x, mx.broadcast_to(x.max(axis=1, keepdims=True), x.shape)], -1),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_one_translation_serves_sizes_that_were_not_traced(name):
    translated, original = (compile_on(backend, FUNCTIONS[name]) for backend in ("onnx", "mlx"))
    for shape in [(1, 3), (4, 30)]:
        x = np.random.default_rng(0).normal(size=(*shape, WIDTH)).astype(np.float32)
        np.testing.assert_allclose(translated(x), original(x), atol=1e-4)


def test_blockwise_int8_keeps_quiet_channels_beside_a_loud_one():
    x = np.random.default_rng(0).normal(size=(1, 8, WIDTH)).astype(np.float32)
    x[..., 0] *= 100
    exact = compile_on("onnx", lambda m, x: m.linear(x), exact=True)(x)
    whole, blockwise = (
        np.abs(compile_on("onnx", lambda m, x: m.linear(x), "int8", blockwise=each)(x) - exact).mean()
        for each in (False, True)
    )
    assert 0 < blockwise < whole / 1.5


def test_norms_and_activations_are_fused_and_weights_quantised(own_cache):
    compile_on("onnx", FUNCTIONS["dense"], "int8")
    (path,) = own_cache.rglob("graph.onnx")
    operators = {node.op_type for node in onnx.load(path).graph.node}
    assert {"LayerNormalization", "Gelu"} <= operators
    assert not {"MatMul", "Erf", "ReduceSum"} & operators


def test_int8_keeps_a_quiet_frame_beside_a_loud_one():
    x = np.random.default_rng(0).normal(size=(1, 4, WIDTH)).astype(np.float32)
    x[0, 0] *= 1000
    rounded = compile_on("onnx", lambda m, x: m.linear(x), "int8")(x)[0, 1:]
    exact = compile_on("mlx", lambda m, x: m.linear(x))(x)[0, 1:]
    assert 0 < np.abs(rounded - exact).mean() < 0.03 * exact.std()


@pytest.mark.parametrize(
    ("function", "complaint"),
    [
        (lambda m, x: mx.sort(x), "operation Sort"),
        (lambda m, x: x.mean(axis=1), "constants depends on the size"),
        (lambda m, x: x[:, : x.shape[1] // 2], "no axis explains"),
    ],
)
def test_what_cannot_be_translated_is_refused(function, complaint):
    with pytest.raises(ModelError, match=complaint):
        compile_on("onnx", function)


def test_a_model_is_converted_once(capsys):
    load(TINY)
    assert "Converting" in capsys.readouterr().err
    load(TINY)
    assert not capsys.readouterr().err


@pytest.mark.parametrize("damaged", ["graph.onnx", "weights.bin"])
def test_a_damaged_conversion_heals(own_cache, damaged):
    expected = encode(load(TINY), AUDIO)
    for path in own_cache.rglob(damaged):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    np.testing.assert_array_equal(encode(load(TINY), AUDIO), expected)


def test_a_conversion_that_was_killed_heals(own_cache):
    expected = encode(load(TINY), AUDIO)
    for path in list(own_cache.rglob("graph.onnx")):
        path.unlink()
        path.parent.rename(path.parent.with_suffix(".draft"))
    np.testing.assert_array_equal(encode(load(TINY), AUDIO), expected)
    assert not list(own_cache.rglob("*.draft"))


def test_a_cache_that_cannot_be_written_names_the_remedy(own_cache):
    own_cache.write_text("a file is in the way")
    with pytest.raises(ModelError, match="set CAPTIOND_CACHE_DIR"):
        load(TINY)


def test_a_conversion_that_does_not_fit_says_so_and_leaves_nothing(own_cache, monkeypatch):
    def run_out(*_):
        raise RuntimeError("[malloc] Unable to allocate 16777216 bytes.")

    for target, replacement, message in [
        ("captiond.models.resources.available_memory", lambda: 0, "needs .* of memory"),
        ("shutil.disk_usage", lambda _: SimpleNamespace(free=0), "free some space"),
        ("captiond.models.backends.onnx.translate.translate", run_out, "memory ran out"),
    ]:
        with monkeypatch.context() as patch, pytest.raises(TransientError, match=message):
            patch.setattr(target, replacement)
            load(TINY)
        assert not list(own_cache.glob("onnx/*/"))


def test_another_versions_conversions_go_once_nothing_uses_them(own_cache):
    recent, old, killed = (own_cache / "onnx" / name for name in ("recent", "old", "killed.draft"))
    for folder in (recent, old, killed):
        folder.mkdir(parents=True)
    os.utime(old, (0, time.time() - 7 * 86_400))
    load(TINY)
    assert [folder.exists() for folder in (recent, old, killed)] == [True, False, False]


@pytest.mark.parametrize(("backend", "precision"), [("mlx", "int8"), ("onnx", "bfloat16"), ("cuda", "auto")])
def test_impossible_choices_are_refused(backend, precision):
    with pytest.raises(UsageError, match="; use "):
        load(TINY, backend, precision)


def test_auto_takes_int8_on_onnx_unless_mlx_has_a_gpu():
    runtime = open_runtime(Checkpoint("test", TINY), "auto", "auto", live=True)
    expected = ("mlx", "bfloat16") if mx.default_device() == mx.gpu else ("onnx", "int8")
    assert (runtime.backend, runtime.precision) == expected
