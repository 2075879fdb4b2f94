"""Setting and detecting the language, and scripts without spaces."""

import re

import pytest

import captiond
from captiond.errors import UsageError
from captiond.protocol import Partial, Word
from captiond.streaming.confidence import ConfidenceMonitor
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import load_recogniser
from captiond.streaming.text.words import TimedToken, WordBuilder
from captiond.streaming.whisper import detection
from captiond.streaming.whisper.detection import LanguageDetector
from captiond.streaming.whisper.script import in_script
from tests.support import whisper
from tests.support.streams import RATE, finals, heard


@pytest.fixture(scope="module")
def recogniser():
    return load_recogniser(RecognitionOptions(whisper.BASE))


def speak(detector, *spells):
    """Each spell is a language, its seconds, and how sure the model is. Returns the language after each."""
    chosen = []
    for language, seconds, probability in spells:
        for _ in range(2 * seconds):
            detector.push({"xx": (1 - probability) / 2, language: probability}, RATE // 2, last=False)
        chosen.append(detector.language)
    return chosen


def test_one_sentence_does_not_change_the_language_but_a_talk_does():
    spells = ("en", 30, 0.9), ("de", 15, 0.99), ("en", 5, 0.9), ("de", 15, 0.99), ("de", 10, 0.99)
    assert speak(LanguageDetector(None), *spells) == ["en", "en", "en", "en", "de"]


def test_an_accent_does_not_change_it():
    assert speak(LanguageDetector(None), ("en", 10, 0.9), ("hi", 120, 0.6)) == ["en", "en"]


def test_a_wrong_first_choice_is_soon_undone():
    assert speak(LanguageDetector(None), ("cy", 1, 0.9), ("cy", 1, 0.9), ("en", 5, 0.9)) == [None, "cy", "en"]


def test_a_language_that_was_set_stays_and_its_rival_is_named():
    detector = LanguageDetector("nb-NO")
    assert (speak(detector, ("de", 25, 0.9)), detector.rival) == (["nb-NO"], "de")
    assert (speak(detector, ("no", 1, 0.5)), detector.rival) == (["nb-NO"], None)


def test_the_language_is_detected_live_and_in_a_file(recogniser):
    stream, recording = recogniser.stream(), recogniser.transcribe([whisper.clip("german")])
    assert stream.language is None
    assert "geschichte" in heard(stream.feed(whisper.clip("german")) + stream.finish())
    assert "Geschichte" in " ".join(final.text for final in recording)
    assert (stream.language, recording.language) == ("de", "de")


def test_the_lecturer_is_warned_of_speech_in_another_language(recogniser, sentence, monkeypatch):
    monkeypatch.setattr(detection, "_CHANGE_AFTER", RATE)
    stream = recogniser.stream(language="de")
    assert stream.warning is None
    stream.feed(sentence)
    assert '"en"' in stream.warning
    stream.set_language("EN_gb")
    assert (stream.language, stream.warning) == ("en-GB", None)


def test_lasting_doubt_is_noticed_and_passing_doubt_is_not(recogniser):
    monitor, states = ConfidenceMonitor(recogniser.model), []
    for count, confidence in ((10, 0.2), (60, 0.9), (10, 0.2), (40, 0.2), (50, 0.9)):
        monitor.add([Word("word", 0, 0, confidence)] * count)
        states.append(monitor.low)
    assert states == [False, False, False, True, False]


@pytest.mark.parametrize(("code", "message"), [("xx", "use af, am"), ("Klingon", "a code such as en")])
def test_an_unknown_language_is_refused_with_the_choices(code, message):
    with pytest.raises(UsageError, match=message):
        captiond.from_pretrained(whisper.BASE, language=code)


def test_chinese_has_words_and_stable_text_without_spaces(recogniser):
    stream = recogniser.stream(language="zh")
    events = stream.feed(whisper.clip("mandarin")) + stream.finish()
    text = "".join(final.text for final in finals(events))
    # The synthetic voice is barely intelligible, so the words differ between processors. Their form may not.
    assert len(re.findall("[\u4e00-\u9fff]", text)) >= 5
    assert "继续" not in text, "the example that sets the style has leaked"
    assert in_script([text], "zh") == [text]
    for final in finals(events):
        assert "".join(word.text for word in final.words) == final.text.replace(" ", "")
        assert not any(re.search("[\u4e00-\u9fff]{5}", word.text) for word in final.words)
    assert any(0 < event.stable < len(event.text) for event in events if isinstance(event, Partial))


@pytest.mark.parametrize(
    ("code", "expected"),
    [("zh", "头发|发现\uff0c|3,5"), ("zh-TW", "頭髮|發現\uff0c|3,5"), ("ja", "头发|發現,|3,5")],
)
def test_chinese_is_in_the_script_of_its_code(code, expected):
    assert "|".join(in_script(["头发", "發現,", "3,5"], code)) == expected


@pytest.mark.parametrize(
    ("pieces", "words"),
    [
        ("今天|は|、|AI|です|。|20|26|年", "今天|は、|AI|です。|2026|年"),
        ("เ|ร|ี|ย|น|ภ|า|ษ|า", "เรี|ย|น|ภา|ษา"),
    ],
)
def test_unspaced_text_is_never_split_before_a_mark_or_vowel(pieces, words):
    builder = WordBuilder()
    tokens = [TimedToken(0, piece, 0, 0, 1.0) for piece in pieces.split("|")]
    assert "|".join(word.text for word in builder.feed(tokens) + builder.flush()) == words
