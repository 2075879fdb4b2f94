"""Loading a speaker model, and refusing what is none."""

import numpy as np
import pytest

from captiond.errors import ModelError
from captiond.models.speaker import load_speaker_model
from tests.support import tiny
from tests.support.voices import voiced, write_model


@pytest.mark.parametrize(("name", "shape"), [("feats", "B, T, 80"), ("feature", "1, frames, 64")])
def test_a_voice_resembles_itself_at_any_level_and_no_other(tmp_path, name, shape):
    model = load_speaker_model(str(write_model(tmp_path / "model.onnx", name, shape)))
    speech = tiny.samples_of(tiny.SENTENCE)
    first = model.embed(voiced(speech[:16_000], "a"))
    assert np.linalg.norm(first) == pytest.approx(1)
    assert first @ model.embed(voiced(speech[8000:], "a") / 100) > 0.9
    assert first @ model.embed(voiced(speech[:16_000], "b")) < 0.1


@pytest.mark.parametrize(
    ("shape", "body", "reason"),
    [
        ("B, T", "out = Relu({0})", "does not take filter banks"),
        ("B, 80, T", "out = Relu({0})", "does not take filter banks"),
        ("B, 200, 80", "out = Relu({0})", "fails on filter banks"),
        ("B, T, 80", "out = Relu({0})", "does not give one embedding"),
        ("B, T, 80", "z = Sub({0}, {0}) out = ReduceMean<axes=[1], keepdims=0>(z)", "do not follow"),
    ],
)
def test_another_kind_of_network_is_refused(tmp_path, shape, body, reason):
    with pytest.raises(ModelError, match=f"other.onnx is not a speaker model: .*{reason}.*WeSpeaker"):
        load_speaker_model(str(write_model(tmp_path / "other.onnx", shape=shape, body=body)))


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        (tiny.SENTENCE, "cannot be read as ONNX"),
        (tiny.RNNT, "holds 0 .onnx files"),
        ("models/missing.onnx", "does not exist"),
        ("", "does not exist"),
        ("x" * 5000, "does not exist"),
    ],
    ids=["sound", "folder", "missing", "empty", "long"],
)
def test_what_is_no_network_is_refused(name, reason):
    with pytest.raises(ModelError, match=f"{reason}.*WeSpeaker"):
        load_speaker_model(str(name))


def test_a_model_is_downloaded_once_without_the_other_files_of_its_repository(hub, monkeypatch, tmp_path):
    hub.serve_this_process(monkeypatch)
    folder = hub.folders["maker/voices"] = tmp_path / "published"
    folder.mkdir()
    write_model(folder / "voxceleb_resnet34_LM.onnx")
    (folder / "avg_model").write_bytes(b"pickled")
    load_speaker_model("maker/voices")
    assert set(hub.sent) == {"voxceleb_resnet34_LM.onnx"}
    requests = hub.requests
    load_speaker_model("maker/voices")
    assert hub.requests == requests


def test_a_repository_without_one_model_is_refused(hub, monkeypatch):
    hub.serve_this_process(monkeypatch)
    hub.folders["maker/speech"] = tiny.RNNT
    with pytest.raises(ModelError, match=r"has 0 \.onnx files"):
        load_speaker_model("maker/speech")
    with pytest.raises(ModelError, match="does not have it"):
        load_speaker_model("maker/nothing")
    assert not hub.sent
