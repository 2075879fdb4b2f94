"""`captiond transcribe` and `captiond bench`."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from captiond.cli import _run
from tests.support import microphones, tiny

LINE = f"{tiny.SENTENCE_TEXT}\n"


@pytest.fixture
def captiond(capsys, monkeypatch):
    monkeypatch.setenv("CAPTIOND_MODEL", str(tiny.RNNT))

    def run(*arguments):
        status = _run([str(argument) for argument in arguments])
        output, log = capsys.readouterr()
        return status, output, [line for line in log.splitlines() if not line.startswith("Converting")]

    return run


def test_text_goes_to_standard_output(captiond):
    assert captiond("transcribe", tiny.SENTENCE, tiny.SENTENCE) == (0, 2 * LINE, [])


@pytest.mark.parametrize("format", ["txt", "srt", "vtt", "json"])
def test_each_recording_gets_its_own_file(captiond, tmp_path, format):
    other = shutil.copy(tiny.SENTENCE, tmp_path / "week 1.2.opus")
    folder = tmp_path / "new" / "folder"
    assert captiond("transcribe", tiny.SENTENCE, other, "--format", format, "--output-dir", folder) == (
        0,
        "",
        [],
    )
    assert {path.name for path in folder.iterdir()} == {f"sentence.{format}", f"week 1.2.{format}"}
    assert tiny.SENTENCE_TEXT in (folder / f"week 1.2.{format}").read_text()


@pytest.mark.parametrize("content", [None, b"", b"These are notes, not audio."])
def test_a_bad_file_gets_a_line_and_spares_the_others(captiond, tmp_path, content):
    if content is not None:
        (tmp_path / "bad.wav").write_bytes(content)
    status, output, (line,) = captiond("transcribe", tmp_path / "bad.wav", tiny.SENTENCE)
    assert (status, output) == (1, LINE)
    assert "bad.wav" in line


def test_a_track_that_is_not_there_is_refused(captiond):
    assert captiond("transcribe", tiny.SENTENCE, "--track", 1) == (0, LINE, [])
    status, _, (line,) = captiond("transcribe", tiny.SENTENCE, "--track", 2)
    assert status == 2 and "--track 1" in line


def test_an_ascii_locale_changes_neither_the_text_nor_the_names_of_files(tmp_path):
    (terms := tmp_path / "Wörter.txt").write_text("Wäve\n", encoding="utf-8")
    recording = shutil.copy(tiny.SENTENCE, tmp_path / "Übung.opus")
    command = ["transcribe", recording, tmp_path / "fehlt ü.wav", "--model", tiny.RNNT, "--glossary", terms]
    result = subprocess.run(
        [sys.executable, "-m", "captiond", *command],
        env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
        capture_output=True,
        encoding="utf-8",
    )
    assert (result.returncode, result.stdout) == (1, LINE.replace("wave", "Wäve"))
    assert "fehlt ü.wav" in result.stderr and "Traceback" not in result.stderr


def test_a_truncated_file_keeps_the_words_before_the_cut(captiond, tmp_path):
    path = tmp_path / "cut.wav"
    soundfile.write(path, np.concatenate([tiny.samples_of(tiny.SENTENCE), np.zeros(80_000)]), 16_000)
    path.write_bytes(path.read_bytes()[:-120_000])
    status, output, (line,) = captiond("transcribe", path, "--format", "json")
    assert (status, [final["text"] for final in json.loads(output)["finals"]]) == (1, [tiny.SENTENCE_TEXT])
    assert "cut short" in line


def test_a_file_that_gives_nothing_does_not_replace_an_earlier_transcript(captiond, tmp_path):
    soundfile.write(tmp_path / "talk.wav", np.full(16_000, np.nan), 16_000, subtype="FLOAT")
    (tmp_path / "talk.txt").write_text(LINE)
    status, _, (line,) = captiond("transcribe", tmp_path / "talk.wav", "--output-dir", tmp_path)
    assert (status, (tmp_path / "talk.txt").read_text()) == (1, LINE)
    assert "NaN" in line


@pytest.mark.parametrize(
    "flags",
    [
        ["--format", "doc"],
        ["--decoding", "greedy", "--beam-size", "4"],
        ["--beam-size", "0"],
        ["--language", "de"],
        [tiny.SENTENCE, "--format", "srt"],
        [tiny.SENTENCE, "--output-dir", "unused"],
    ],
)
def test_wrong_use_is_status_2_and_one_line(captiond, flags):
    status, output, log = captiond("transcribe", tiny.SENTENCE, *flags)
    assert (status, output, len(log)) == (2, "", 1)


def test_bench_counts_errors_against_the_transcript_beside_a_recording(captiond, tmp_path):
    recording = shutil.copy(tiny.SENTENCE, tmp_path / "talk.opus")
    (tmp_path / "talk.txt").write_text("We measure the FIRST wave", encoding="utf-16")
    status, output, _ = captiond("bench", recording, "--json")
    figures = json.loads(output)
    assert (status, figures["wer"], figures["erasure"]) == (0, 20, 0)
    assert 0 < figures["settled_p50"] <= figures["settled_p95"]


def test_bench_without_a_transcript_gives_no_error_rate(captiond):
    _, output, log = captiond("bench", tiny.SENTENCE)
    assert ["wer", "-"] in [line.split()[:2] for line in output.splitlines()]
    assert "word errors are not counted" in log[0]


def test_named_channels_give_speakers(captiond, tmp_path):
    voices, said = microphones.turns(3)
    soundfile.write(path := tmp_path / "seminar.flac", microphones.picked_up(voices), microphones.RATE)
    status, output, _ = captiond("transcribe", path, "--speaker", "2=Ben", "--speaker", "1=Ada")
    assert (status, [*filter(None, output.splitlines())]) == (0, [f"{name}: {text}" for name, text in said])
    for speaker, cause in [("3=Ada", "has no channel 3"), ("lapel=Ada", "named by channel")]:
        status, output, [line] = captiond("transcribe", path, "--speaker", speaker, "--model", "missing")
        assert (status, output, cause in line) == (2, "", True)
