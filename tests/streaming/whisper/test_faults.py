"""The faults that Whisper is known for, live and from a file, with whisper-base."""

import itertools

import numpy as np
import pytest

import captiond
from captiond.sample import TRANSCRIPT
from captiond.streaming.audio.voice import VoiceDetector
from captiond.streaming.text.word_errors import plain_words, word_errors
from captiond.streaming.whisper.reading import Reading
from tests.support import whisper
from tests.support.streams import RATE, finals, heard, not_speech, run

SAID = plain_words("It only changes from one form to another.")


@pytest.fixture(params=["live", "file"])
def words(request):
    def recognise(model, *parts):
        text = (
            heard(run(model, parts))
            if request.param == "live"
            else model.transcribe(np.concatenate(parts)).text
        )
        return plain_words(text)

    return recognise


@pytest.fixture(scope="module")
def with_glossary(tmp_path_factory):
    path = tmp_path_factory.mktemp("glossary") / "terms.txt"
    path.write_text("islets of Langerhans\nmitochondria\nribosome\nGolgi apparatus\nanode\nfoam\n")
    return captiond.from_pretrained(whisper.BASE, language="en", glossary=path)


@pytest.mark.parametrize("kind", ["zeros", "noise", "music", "applause"])
def test_sounds_give_no_words_even_with_a_glossary(with_glossary, words, kind):
    assert words(with_glossary, not_speech(kind)) == []


def test_sounds_around_speech_add_no_words_and_no_terms(with_glossary, words, sentence):
    assert words(with_glossary, not_speech("music", 3), sentence, not_speech("applause", 4)) == SAID


def test_a_glossary_mends_a_term(base, with_glossary, words):
    term = "islets of langerhans"
    assert term not in base.transcribe(whisper.clip("terms")).text.lower()
    assert term in " ".join(words(with_glossary, whisper.clip("terms")))


def test_a_sentence_said_four_times_is_written_four_times(base, words, sentence):
    assert words(base, np.tile(sentence, 4)) == 4 * SAID


def test_a_word_said_over_and_over_is_neither_eaten_nor_looped(base, words):
    found = words(base, whisper.clip("no"))
    assert found[-3:] == ["that", "is", "wrong"]
    assert found[:-3] in (["no"] * 5, ["no"] * 6)


@pytest.mark.parametrize("quiet", ["zeros", "noise"])
def test_speech_after_a_long_quiet_is_whole_and_on_time(base, sentence, quiet):
    audio = np.concatenate([sentence, not_speech(quiet, 45) / 100, sentence])
    first, second = base.transcribe(audio).sentences
    assert plain_words(first.text) == plain_words(second.text) == SAID
    assert second.end - first.end == pytest.approx(45 + len(sentence) / RATE, abs=0.2)


def test_a_quiet_speaker_is_heard(base, words, sentence):
    assert words(base, sentence / 300) == SAID


def test_a_long_file_has_every_word_once(base, lecture):
    said = plain_words(f"{TRANSCRIPT} {whisper.said('unbroken')} {TRANSCRIPT}")
    text = base.transcribe(np.concatenate([lecture, whisper.clip("unbroken"), lecture])).text
    assert word_errors(said, plain_words(text)) <= 3
    assert len(plain_words(text)) == len(said)


@pytest.mark.parametrize("dropped", [slice(0, 14), slice(7, 22), slice(15, None)])
def test_a_stretch_that_the_decoder_skips_is_read_again(base, lecture, monkeypatch, dropped):
    read, readings = Reading.words, []

    def skipping_at_first(*arguments, **options):
        readings.append(found := read(*arguments, **options))
        if len(readings) == 1:
            del found[dropped]
        return found

    monkeypatch.setattr(Reading, "words", skipping_at_first)
    text = base.transcribe(lecture[: 14 * RATE]).text
    assert plain_words(text) == plain_words(TRANSCRIPT.partition("another")[0] + "another")


def test_a_word_before_sounds_that_resemble_speech_is_not_lost(base, sentence, monkeypatch):
    detect, blocks = VoiceDetector.probability, itertools.count()

    def twitching(detector, block):
        index = next(blocks)
        return detect(detector, block) if index < len(sentence) // 512 + 10 else float(index % 20 < 3)

    monkeypatch.setattr(VoiceDetector, "probability", twitching)
    assert plain_words(heard(base.stream().feed(np.concatenate([sentence, not_speech("music", 5)])))) == SAID


def test_a_model_that_writes_nonsense_still_ends_its_captions_in_order(tmp_path, lecture):
    shape = whisper.NARROW_TURBO | {"encoder_layers": 1, "decoder_layers": 1}
    model = captiond.from_pretrained(whisper.write_random_checkpoint(tmp_path, shape), backend="mlx")
    times = [time for final in finals(run(model, [lecture[: 4 * RATE]])) for time in (final.start, final.end)]
    assert times == sorted(times)
    assert all(0 <= time <= 4.02 for time in times)
