"""The table of pairs, what a checkpoint says of itself, and checkpoints that are wrong."""

import json
import re
import shutil

import pytest
from safetensors.numpy import load_file, save_file

from captiond.errors import ModelError
from captiond.models.hub import open_checkpoint
from captiond.models.published import OPUS_MT, REVISIONS, T5_SMALL
from captiond.models.translation.pairs import ANY, PAIRS, read_pairs, routes
from tests.support import translation as support


@pytest.fixture
def folder(tmp_path, own_cache):
    return shutil.copytree(support.SPANISH_ENGLISH, tmp_path / "model")


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def described(source, target):
    found = routes(PAIRS, source, target)
    return [" ".join(pair.model.removeprefix(OPUS_MT) + pair.prefix for pair in route) for route in found]


def test_a_direct_model_comes_first_then_english_then_t5():
    assert described("fr", "uk") == ["fr-uk", "fr-en en-uk"]
    assert described("es-MX", "de-AT") == ["es-en en-de", f"es-en {T5_SMALL}translate English to German: "]
    assert described("en", "en-GB") == described("sw", "de") == described("en", "xx") == []


def test_a_region_picks_the_label():
    assert [described("en", code)[0] for code in ("zh", "zh-CN", "zh-TW", "zh-Hant", "pt-PT", "pt-BR")] == [
        *["en-zh>>cmn_Hans<<"] * 2,
        *["en-zh>>cmn_Hant<<"] * 2,
        "tc-big-en-pt>>por<<",
        "tc-big-en-pt>>pob<<",
    ]


def test_every_pinned_model_is_in_the_table():
    pinned = {name for name in REVISIONS if name.startswith(OPUS_MT)}
    assert pinned <= {pair.model for pair in PAIRS}
    assert all(re.fullmatch("[0-9a-f]{40}", REVISIONS[name]) for name in pinned)


def test_checkpoints_name_their_own_pairs(folder):
    def named(name):
        return {(pair.source, pair.target, pair.prefix) for pair in read_pairs(open_checkpoint(name))}

    for name, listed in ((T5_SMALL, T5_SMALL), (support.ENGLISH_CHINESE, OPUS_MT + "en-zh")):
        assert named(name) == {
            (each.source, each.target, each.prefix) for each in PAIRS if each.model == listed
        }
    assert named(folder) == {("es", "en", "")}
    edit(folder / "tokenizer_config.json", source_lang="roa")
    assert named(folder) == {(ANY, "en", "")}
    (folder / "tokenizer_config.json").unlink()
    assert named(folder) == {(ANY, ANY, "")}
    with pytest.raises(ModelError, match="names no translation task"):
        named(support.FIXTURES / "flan")


def test_the_table_may_be_kept_under_the_output_layers_name(folder):
    tensors = load_file(folder / "model.safetensors")
    tensors["lm_head.weight"] = tensors.pop("model.shared.weight")
    save_file(tensors, folder / "model.safetensors")
    model = support.load(folder, "mlx")
    tokens, _ = model.generate([], model.tokenizer.encode("Buenos días."))
    assert model.tokenizer.decode(tokens) == "Good morning."


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "target.spm").unlink(), "has no target.spm"),
        (lambda folder: (folder / "source.spm").write_text("no model"), "source.spm is damaged"),
        (lambda folder: edit(folder / "vocab.json", more=9999), "does not fit"),
        (lambda folder: edit(folder / "vocab.json", more="text"), "vocab.json"),
        (lambda folder: edit(folder / "config.json", model_type="whisper"), "does not translate text"),
        (lambda folder: edit(folder / "config.json", eos_token_id=9999), "outside the vocabulary"),
        (
            lambda folder: edit(folder / "config.json", share_encoder_decoder_embeddings=False),
            "not supported",
        ),
        (lambda folder: edit(folder / "config.json", encoder_layers=2), "missing"),
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "pickled"),
    ],
)
def test_a_wrong_checkpoint_is_refused_with_the_cause(folder, damage, cause):
    damage(folder)
    with pytest.raises(ModelError, match=cause):
        support.load(folder)
