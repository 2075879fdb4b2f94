"""Speakers and sounds among the captions of a real stream, and of a recording."""

import json

import numpy as np
import pytest
import soundfile

from captiond.cli import _run
from captiond.models.speaker import load_speaker_model
from captiond.protocol import Final, Partial, Word
from captiond.streaming.annotation import Annotator
from captiond.streaming.audio.samples import BlockBuffer
from captiond.streaming.audio.voice import SpeechLog
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import load_recogniser
from captiond.streaming.speakers.diariser import Diariser
from captiond.streaming.speakers.voices import Voices
from tests.support import tiny
from tests.support.streams import finals
from tests.support.voices import RATE, claps, quiet, tune, voiced, write_model

SENTENCE = tiny.samples_of(tiny.SENTENCE)
SEMINAR = np.concatenate(
    [
        voiced(SENTENCE, "a"),
        quiet(1),
        voiced(SENTENCE, "b"),
        quiet(1.5),
        claps(4),
        quiet(1.5),
        voiced(SENTENCE, "a"),
        quiet(1),
    ]
)
EXPECTED = [("Speaker 1", None), ("Speaker 2", None), (None, "applause"), ("Speaker 1", None)]


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    return str(write_model(tmp_path_factory.mktemp("voices") / "voices.onnx"))


def test_any_split_gives_the_same_labels_and_leaves_the_words_and_partials_alone(model_file):
    recogniser, model = load_recogniser(RecognitionOptions(str(tiny.RNNT))), load_speaker_model(model_file)

    def run(packets, *, annotated=True):
        stream = recogniser.stream()
        if annotated:
            stream.set_annotator(Annotator(sounds=True, diariser=Diariser(model, Voices())))
        return [event for packet in packets for event in stream.feed(packet)] + stream.finish()

    whole, plain = run([SEMINAR]), run([SEMINAR], annotated=False)
    assert [(final.speaker, final.sound) for final in finals(whole)] == EXPECTED
    assert run(np.split(SEMINAR, np.sort(np.random.default_rng(0).integers(len(SEMINAR), size=150)))) == whole
    assert [each.text for each in whole if each.text != "[applause]"] == [each.text for each in plain]


def test_a_sound_waits_for_the_caption_in_progress_and_begins_after_it():
    annotator, speech = Annotator(sounds=True), SpeechLog()
    annotator.annotate([Partial(1, "and", 3)], "de")
    for block in BlockBuffer().feed(tune(4)):
        speech.push(block)
        annotator.hear(block, speech)
        assert annotator.annotate([], "de") == []
    said = Final(1, "and", 0.1, 0.6, 0.9, (Word("and", 0.1, 0.6, 0.9),))
    first, sound = annotator.annotate([said], "de")
    assert first == said
    assert (sound.text, sound.kind, sound.sound, sound.start) == ("[Musik]", "sound", "music", 0.6)


def test_transcribe_adds_speakers_and_sounds_only_when_asked(model_file, tmp_path, capsys):
    soundfile.write(tmp_path / "seminar.wav", SEMINAR, RATE)

    def transcribe(*flags):
        command = ["transcribe", tmp_path / "seminar.wav", "--model", tiny.RNNT, "--format", "json", *flags]
        assert _run([str(each) for each in command]) == 0
        return json.loads(capsys.readouterr().out)["finals"]

    captions = transcribe("--sounds", "--speaker-model", model_file)
    assert [(each.get("speaker"), each.get("sound")) for each in captions] == EXPECTED
    assert [each["seq"] for each in captions] == [1, 2, 3, 4]
    assert {(each.get("speaker"), each["kind"]) for each in transcribe()} == {(None, "speech")}
