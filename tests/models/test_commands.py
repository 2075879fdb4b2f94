"""`captiond models` and `captiond doctor --report`, against a stand-in for the hub."""

import shutil

import pytest

from captiond.cli import main
from captiond.models.hub import open_checkpoint
from captiond.models.published import NEMOTRON_ENGLISH, OPUS_MT, WAV2VEC2
from captiond.models.resources import folder_bytes
from captiond.streaming.selection.timing import Speed
from tests.support import tiny, translation

NAME = "school/tiny"


@pytest.fixture
def captiond(hub, monkeypatch, capsys):
    """Run a command in this process, on a computer that any model suits."""
    hub.serve_this_process(monkeypatch)
    hub.folders[NAME] = tiny.RNNT
    monkeypatch.setattr("captiond.streaming.selection.choose.time_computer", lambda _: Speed(0, 0, False))
    monkeypatch.setattr("captiond.streaming.selection.choose.require_room", lambda *_: None)

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["captiond", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return run


def test_a_fetched_model_is_listed_needs_no_network_and_can_be_removed(captiond, hub):
    assert "No model is cached" in captiond("models")[1]
    assert captiond("models", "fetch", NAME, "--backend", "onnx")[:2] == (0, f"Ready: {NAME} on onnx, int8\n")
    hub.close()
    heard = captiond("transcribe", tiny.SENTENCE, "--model", NAME, "--backend", "onnx")
    assert heard == (0, f"{tiny.SENTENCE_TEXT}\n", "")
    (row,) = [line for line in captiond("models")[1].splitlines() if line.startswith(NAME)]
    assert row.split()[1:3] == ["1", "MB"] and row.endswith("MB")

    assert captiond("models", "remove", NAME)[0] == 0
    assert folder_bytes(hub.home) < 1000


def test_a_second_pass_is_fetched_and_checked_too(captiond, hub):
    flags = ["--model", tiny.TDT, "--second-pass"]
    assert f"Ready for the second pass: {NAME} on " in captiond("models", "fetch", *flags, NAME)[1]
    doctor = ["doctor", "--input", tiny.SENTENCE, "--port", 0, "--data-dir", hub.home, *flags]
    # It knows too few words for the sample.
    assert f"FAIL  second pass   {NAME} on " in captiond(*doctor, NAME)[1]


def test_only_speech_models_are_listed_or_removed(captiond, hub):
    hub.folders["school/text"] = folder = shutil.copytree(tiny.RNNT, hub.home / "repository")
    (folder / "config.json").write_text('{"model_type": "bert"}')
    other = open_checkpoint("school/text")
    hub.faults[NAME] = ["drop", 404]
    assert captiond("models", "fetch", NAME)[0] == 1
    listing = captiond("models")[1]
    assert "unfinished" in listing and "school/text" not in listing
    for names in ([], ["school/text"], [NAME, "../.."]):
        status, _, error = captiond("models", "remove", *names)
        assert status == 2 and "as `captiond models` lists it" in error
    assert captiond("models", "remove", NAME)[0] == 0
    assert other.has("model.safetensors") and not list(hub.home.rglob("*.part"))


def test_a_report_explains_a_failed_start_and_holds_no_secret(captiond, hub, monkeypatch):
    hub.folders[NEMOTRON_ENGLISH] = tiny.RNNT  # which knows too few words to pass the self-check
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    recording = shutil.copy(tiny.SENTENCE, hub.home / "secret.opus")
    (glossary := hub.home / "secret.txt").write_text("secret\n")
    flags = ["--input", recording, "--glossary", glossary, "--port", 0, "--data-dir", hub.home / "secret"]
    status, report, findings = captiond("doctor", *flags, "--precision", "int8", "--report")
    assert status == 1 and "secret" in findings and "secret" not in report
    for expected in (
        "onnxruntime 1.",
        "Memory: ",
        "HF_TOKEN",
        "on onnx, int8",
        "FAIL  model: no model works",
    ):
        assert expected in report
    assert f"{NEMOTRON_ENGLISH}: failed; estimated 0.00 s a second, measured " in report
    assert f"{WAV2VEC2}: unavailable" in report and "HTTP 404" in report
    assert f"Passed over {NEMOTRON_ENGLISH}: it made " in captiond("models")[1]


def test_a_report_goes_to_a_file_but_never_over_one(captiond, hub):
    command = ["doctor", "--input", tiny.SENTENCE, "--port", 0, "--data-dir", hub.home, "--model", hub.home]
    assert "FAIL  model" in captiond(*command, "--report", path := hub.home / "report.txt")[1]
    assert path.read_text().startswith("Versions\n")
    assert "another file" in captiond(*command, "--report", path)[2]


def test_translation_models_are_fetched_by_language_or_name_listed_and_removed(captiond, hub):
    name = OPUS_MT + "es-en"
    hub.folders[name], hub.folders["school/text"] = translation.SPANISH_ENGLISH, translation.ENGLISH_CHINESE
    status, output, _ = captiond("models", "fetch", "school/text", "--language", "es", "--translate", "en")
    assert status == 0
    assert output.startswith(f"Ready to translate: school/text\nReady to translate es into en: {name} on ")
    assert name in captiond("models")[1]
    assert "--translation-model" in captiond("transcribe", tiny.SENTENCE, "--model", name)[2]
    assert captiond("models", "remove", name, "school/text")[0] == 0
    assert "No model is cached" in captiond("models")[1]
