"""Which models translate a pair, against a stand-in for the hub."""

import gc
import shutil
import weakref

import pytest
from safetensors.numpy import load_file, save_file

from captiond.errors import ModelError, UsageError
from captiond.models.backends.onnx.conversions import conversions_folder, list_conversions
from captiond.models.download import repository_folder
from captiond.models.hub import open_checkpoint
from captiond.models.published import OPUS_MT, REVISIONS, T5_SMALL
from captiond.models.translation.pairs import PAIRS
from captiond.streaming.glossary.reading import parse_glossary
from captiond.streaming.translation.self_check import SENTENCES, mistranslation
from captiond.streaming.translation.translator import Translators
from tests.support import translation as support
from tests.support.hub import serving


@pytest.fixture(scope="module")
def t5_folders():
    Translators().model(T5_SMALL)
    conversions = [folder for folder, label in list_conversions() if label and label.model == T5_SMALL]
    return open_checkpoint(T5_SMALL).folder.parents[1], conversions


@pytest.fixture
def hub(tmp_path, monkeypatch, t5_folders):
    """It has Spanish to English. t5-small is already downloaded and converted."""

    t5, conversions = t5_folders
    with serving(tmp_path) as hub:
        hub.serve_this_process(monkeypatch)
        conversions_folder().mkdir(parents=True)
        for folder in conversions:
            (conversions_folder() / folder.name).symlink_to(folder)
        repository_folder(T5_SMALL).parent.mkdir(parents=True)
        repository_folder(T5_SMALL).symlink_to(t5)
        hub.folders[OPUS_MT + "es-en"] = support.SPANISH_ENGLISH
        yield hub


def test_a_pair_gets_its_pinned_model_and_then_needs_no_network(hub):
    with pytest.raises(ModelError, match="not on this computer"):
        Translators().load("es", "en", download=False)
    assert hub.requests == 0
    Translators().load("es", "en")
    assert hub.revisions == {REVISIONS[OPUS_MT + "es-en"]}
    hub.close()
    translator = Translators().load("ES_mx", "en", download=False)
    assert translator.notice is None
    assert translator.translate("El agua está fría.") == "The water is cold."
    assert translator.translate("La entropía crece.") == "The mess grows."
    glossary = parse_glossary("entropía | en: entropy")
    assert translator.translate("La entropía crece.", glossary) == "The entropy grows."


def test_a_pair_goes_through_english_and_t5_stands_in_for_a_missing_model(hub):
    translator = Translators().load("es", "de")
    assert translator.translate("El agua está fría.") == "Das Wasser ist kalt."
    assert all(part in translator.notice for part in (T5_SMALL, "opus-mt-en-de", "HTTP 404"))
    with pytest.raises(ModelError, match="cannot download model Helsinki-NLP/opus-mt-en-it"):
        Translators().load("es", "it")


def test_a_default_that_fails_its_self_check_gives_way_and_a_named_model_does_not(hub, tmp_path):
    broken = shutil.copytree(support.SPANISH_ENGLISH, tmp_path / "broken")
    (broken / "tokenizer_config.json").unlink()
    save_file(
        {name: -each for name, each in load_file(broken / "model.safetensors").items()},
        broken / "model.safetensors",
    )
    hub.folders[OPUS_MT + "en-de"] = broken
    translator = Translators().load("en", "de")
    assert "failed its self-check" in translator.notice
    assert translator.description.startswith(T5_SMALL)
    named = Translators(OPUS_MT + "en-de").load("en", "de")
    assert "failed its self-check" in named.notice
    assert named.description.startswith(OPUS_MT)


def test_where_the_main_branch_has_only_pickles_the_hubs_own_conversion_is_fetched(hub, tmp_path):
    name, pickled = OPUS_MT + "en-zh", shutil.copytree(support.ENGLISH_CHINESE, tmp_path / "pickled")
    (pickled / "model.safetensors").rename(pickled / "pytorch_model.bin")
    hub.folders[name], hub.pulls[name] = pickled, {9: ("someone", support.SPANISH_ENGLISH)}
    with pytest.raises(ModelError, match="pickled weights are not read"):
        Translators().load("en", "zh")
    hub.pulls[name][4] = ("SFconvertbot", support.ENGLISH_CHINESE)
    assert Translators().load("en", "zh").translate("Thank you.") == "谢谢。"
    assert "pytorch_model.bin" not in hub.sent
    hub.close()
    translator = Translators().load("en", "zh-TW")
    assert translator.translate("Thank you.") == "謝謝。"
    assert translator.translate("This book has 214 pages. Thank you.") == "這本書有214頁。謝謝。"


def test_languages_share_a_model_until_the_last_is_dropped():
    translators, name = Translators(str(support.ENGLISH_CHINESE)), str(support.ENGLISH_CHINESE)
    simplified, traditional = (translators.load("en", code) for code in ("zh", "zh-Hant"))
    model = weakref.ref(translators.model(name))
    del simplified
    assert model() is translators.model(name)
    del traditional
    gc.collect()
    assert model() is None


@pytest.mark.parametrize(
    ("model", "source", "target", "remedy"),
    [
        (None, "en", "klingon!", "from en the choices are ar, cs, da, de, "),
        (None, "en", "xx", "from en the choices are ar, "),
        (None, "de", "auto", "from de the choices are ar, cs, da, en, "),
        (None, "sw", "de", "the spoken language must be one of ar, cs, "),
        (T5_SMALL, "en-US", "es", "from en-US the choices are de, fr, ro$"),
        (T5_SMALL, "de", "en", "the spoken language must be one of en$"),
        (str(support.SPANISH_ENGLISH), "es", "de", "from es the choices are en$"),
    ],
)
def test_a_pair_with_no_model_is_refused_with_the_choices(hub, model, source, target, remedy):
    with pytest.raises(UsageError, match=remedy):
        Translators(model).load(source, target)
    assert hub.requests == 0


def test_the_self_check_knows_every_language_and_allows_other_wordings():
    assert {code for pair in PAIRS for code in pair[:2]} - {"pt-BR"} == SENTENCES.keys()
    for target, wording in {
        "de": "Das Buch umfasst 214 Seiten.",
        "fr": "Ce livre compte 214 pages.",
        "zh": "该书共214页",
    }.items():
        assert mistranslation(lambda _, wording=wording: wording, "en", target) is None
    for wrong in (SENTENCES["en"], "", "der der der der der der der der der", SENTENCES["ru"]):
        assert mistranslation(lambda _, wrong=wrong: wrong, "en", "de") == wrong
