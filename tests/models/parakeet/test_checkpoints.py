"""Checkpoints as they are published, and as they go wrong."""

import json
import subprocess
import sys

import mlx.core as mx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captiond.errors import CaptiondError, ModelError, UsageError
from captiond.models import parakeet
from captiond.models.checkpoint import Checkpoint
from captiond.models.parakeet.languages import read_languages
from captiond.models.parakeet.vocabulary import make_alphabet
from tests.support.parakeet import (
    AUDIO,
    CHECKPOINTS,
    FIXTURES,
    copy_of,
    edit_json,
    edit_tensors,
    encode,
    expected,
    greedy_ids,
    load,
    seeded,
    spoken,
)


def configured(name, parent, change):
    folder = copy_of(name, parent)
    edit_json(folder / "config.json", change)
    return folder


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_pieces_become_text_and_markers_vanish(name):
    alphabet = seeded(name).alphabet
    assert alphabet.pieces[:5] == ("", "", " ", ".", " A")
    assert alphabet.pieces[alphabet.blank :] == ("",)


def test_only_whole_markers_vanish():
    pieces = ["<|nospeech|>", "<EOU>", "<", "▁<", "a>", "<blank>"]
    assert make_alphabet(pieces, 5).pieces == ("", "", "<", " <", "a>", "")


@pytest.mark.parametrize(
    ("language", "index"), [(None, 5), ("auto", 5), ("en", 0), ("EN_gb", 1), ("de-AT", 2), ("ja", 3)]
)
def test_languages_are_found_as_people_write_them(language, index):
    languages = read_languages({"en-GB": 1, "en": 0, "de": 2, "ja-JP": 3, "auto": 5}, ())
    assert languages.prompt("model", language) == index


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("nemotron-3.5", {"language": "xx"}, "not trained for the language 'xx'.*: de, en, ja"),
        ("nemotron", {"language": "de"}, "not trained for the language 'de'.*: en"),
        ("tdt", {"head": "ctc"}, "has no ctc head"),
        ("mlx-ctc", {"head": "transducer"}, "has no transducer head"),
    ],
)
def test_asking_for_what_a_model_lacks_is_wrong_use(name, options, message):
    with pytest.raises(UsageError, match=message):
        load(FIXTURES / name, head=options.get("head", "auto")).encoder("file", options.get("language"))


@pytest.mark.parametrize("config", [{}, {"model_type": "wav2vec2"}, {"model_type": []}, {"target": 3}])
def test_other_models_are_not_recognised(config):
    assert not parakeet.recognises(config)


@pytest.mark.parametrize("name", ["tdt", "nemotron-3.5", "mlx-hybrid"])
def test_the_loss_or_reshaping_of_any_tensor_is_refused(name):
    checkpoint = Checkpoint(name, FIXTURES / name)
    shapes = {key: shape for key, shape in checkpoint.shapes.items() if "num_batches_tracked" not in key}
    for key, shape in shapes.items():
        if ".layers.1." in key:
            continue  # the same again
        checkpoint.shapes = {other: shapes[other] for other in shapes.keys() - {key}}
        with pytest.raises(ModelError, match=" missing "):
            parakeet.load(checkpoint, None, head="auto")
        checkpoint.shapes = shapes | {key: (shape[0] + 1, *shape[1:])}
        with pytest.raises(ModelError, match=" misshapen "):
            parakeet.load(checkpoint, None, head="auto")


def test_faulty_tensors_are_named_as_the_checkpoint_names_them(tmp_path):
    def damage(tensors):
        del tensors["encoder.layers.1.self_attn.linear_pos.weight"]
        tensors["encoder.adapter.weight"] = mx.zeros(3)
        tensors["joint.pred.bias"] = mx.zeros(7)

    folder = copy_of("mlx-hybrid", tmp_path)
    edit_tensors(folder, damage)
    with pytest.raises(ModelError) as refusal:
        load(folder)
    assert "1 missing (encoder.layers.1.self_attn.linear_pos.weight)" in str(refusal.value)
    assert "1 unused (encoder.adapter.weight)" in str(refusal.value)
    assert "1 misshapen (joint.pred.bias is [7], not [24])" in str(refusal.value)


def test_quantised_repositories_are_refused(tmp_path):
    declared = configured("mlx-nemotron", tmp_path, lambda config: config.update(quantization={"bits": 8}))
    undeclared = copy_of("mlx-ctc", tmp_path)
    edit_tensors(undeclared, lambda tensors: tensors.update({"encoder.pre_encode.out.scales": mx.ones(3)}))
    for folder in (declared, undeclared):
        with pytest.raises(ModelError, match=r"is quantised.*full-precision"):
            load(folder)


@pytest.mark.parametrize(
    ("name", "section", "values", "message"),
    [
        (
            "mlx-ctc",
            None,
            {"target": "nemo.collections.asr.models.EncDecMultiTaskModel"},
            "EncDecMultiTaskModel",
        ),
        ("mlx-ctc", "encoder", {"self_attention_model": "rel_pos_local_attn"}, "self_attention_model"),
        ("mlx-ctc", "encoder", {"att_context_size": [128, 128]}, "att_context_size"),
        ("mlx-ctc", "encoder", {"conv_context_size": [6, 2]}, "conv_context_size"),
        ("mlx-ctc", "encoder", {"n_layers": 3}, "missing"),
        ("mlx-ctc", "preprocessor", {"sample_rate": 8000}, "sample_rate"),
        ("mlx-ctc", "decoder", {"vocabulary": []}, "no vocabulary"),
        ("mlx-nemotron", "preprocessor", {"normalize": "per_feature"}, "look ahead"),
        ("mlx-nemotron", "joint", {"activation": "tanh"}, "activation"),
        ("nemotron", "encoder_config", {"subsampling_factor": 4}, "subsampling_factor"),
        ("nemotron", None, {"vocab_size": 40}, "tokenizer.json"),
        ("nemotron-3.5", None, {"default_prompt_id": 8}, "beyond its 8 prompts"),
        ("tdt", None, {"blank_token_id": 25}, "blank"),
    ],
)
def test_a_setting_that_we_do_not_implement_is_named(tmp_path, name, section, values, message):
    with pytest.raises(ModelError, match=message):
        load(configured(name, tmp_path, lambda config: config.get(section, config).update(values)))


def test_nemos_defaults_apply_where_a_configuration_is_silent(tmp_path):
    def trim(config):
        config["encoder"] = {}  # so xscaling is on, and sizes come from the tensors
        config["preprocessor"] = {"features": 80}

    folder = configured("mlx-ctc", tmp_path, trim)
    edit_tensors(folder, lambda tensors: tensors.update({"preprocessor.featurizer.window": mx.ones(400)}))
    model = load(folder)
    assert greedy_ids(model, encode(model.encoder("file"))) == spoken(model, expected("mlx-ctc")["ids"])


def test_a_cache_aware_hybrid_in_nemos_own_configuration(tmp_path):
    def unflatten(config):
        del config["model_type"]
        config["joint"] = {"vocabulary": config.pop("vocabulary"), "jointnet": config["joint"]}
        config["model_defaults"] = config.pop("prompt")
        config["encoder"] |= {"att_context_size": [56, 6], "conv_context_size": [8, 0]}
        config["aux_ctc"] = {}

    folder = configured("mlx-nemotron", tmp_path, unflatten)
    head = {"weight": mx.zeros((25, 1, 32)), "bias": mx.arange(25.0)}
    edit_tensors(
        folder, lambda t: t.update({f"ctc_decoder.decoder_layers.0.{k}": v for k, v in head.items()})
    )
    frames = encode(load(folder).encoder("accurate"))
    np.testing.assert_allclose(frames, expected("mlx-nemotron")["frames_6"], atol=1e-3)
    assert encode(load(folder, head="ctc").encoder("low"), AUDIO[:160]).tolist() == [list(range(25))]


def test_older_transformers_files_are_read(tmp_path):
    def to_unigram(tokenizer):
        vocab = tokenizer["model"]["vocab"]
        scored = [[piece, -1.0] for piece in sorted(vocab, key=vocab.get)]
        tokenizer["model"] = {"type": "Unigram", "unk_id": 0, "vocab": scored}

    folder = copy_of("ctc", tmp_path)
    edit_json(folder / "tokenizer.json", to_unigram)
    (folder / "processor_config.json").unlink()
    (folder / "preprocessor_config.json").write_text('{"preemphasis": 0.5}')
    model = load(folder)
    assert (model.alphabet, model.steps.config.preemphasis) == (seeded("ctc").alphabet, 0.5)


def test_a_start_from_converted_weights_does_not_import_mlx():
    script = f"""
import sys, pathlib
from captiond.models import checkpoint as checkpoint_module
from captiond.models import parakeet
from captiond.models.backends import runtime
checkpoint = checkpoint_module.Checkpoint("tdt", pathlib.Path({str(FIXTURES / "tdt")!r}))
runtime = runtime.open_runtime(checkpoint, "onnx", "float32", live=True)
parakeet.load(checkpoint, runtime, head="auto")
sys.exit("mlx" in sys.modules)
"""
    seeded("tdt")
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def places_in(value, path=()):
    """The path to every value in a JSON document, but to only the first few items of a vocabulary."""
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in list(children)[: 2 if path and "vocab" in str(path[-1]) else None]:
        yield (*path, key)
        yield from places_in(child, (*path, key))


REMOVED = object()
scalars = st.none() | st.booleans() | st.integers(-2, 15) | st.integers() | st.floats() | st.text(max_size=5)
json_values = st.recursive(
    scalars
    | st.sampled_from(["causal", "NA", "regular", "layer_norm", "parakeet_tdt", "nemotron3_5_asr", "a\nb"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=150, deadline=None)
@given(data=st.data())
def test_any_configuration_runs_or_is_refused_in_one_line(tmp_path_factory, data):
    folder = copy_of(data.draw(st.sampled_from(CHECKPOINTS)), tmp_path_factory.getbasetemp() / "fuzzed")
    files = [folder / f"{name}.json" for name in ("config", "config", "processor_config", "tokenizer")]
    path = data.draw(st.sampled_from([file for file in files if file.exists()]))
    parent = content = json.loads(path.read_bytes())
    *parents, key = data.draw(st.sampled_from(list(places_in(content))))
    for step in parents:
        parent = parent[step]
    parent[key] = data.draw(st.just(REMOVED) | json_values)
    if parent[key] is REMOVED:
        del parent[key]
    path.write_text(json.dumps(content))
    if not parakeet.recognises(Checkpoint("fuzzed", folder).config):
        return
    try:
        model = load(folder)
    except CaptiondError as error:
        assert str(error).isprintable()
        assert "; " in str(error)
    else:
        frames = encode(model.encoder("low"), AUDIO[:4000])
        assert np.isfinite(frames).all()
        assert all(0 <= token < len(model.alphabet.pieces) for token in greedy_ids(model, frames))
