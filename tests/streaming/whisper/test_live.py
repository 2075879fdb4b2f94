"""Live captions by whisper-base."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from captiond.protocol import Partial
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import load_recogniser
from captiond.streaming.text.word_errors import plain_words, word_errors
from captiond.streaming.whisper.reading import Reading
from tests.support import whisper
from tests.support.streams import RATE, finals, heard, run

SAID = "it only changes from one form to another"


@pytest.fixture(scope="module")
def unbroken(base):
    """One sentence, longer than a window."""
    return run(base, [whisper.clip("unbroken")])


@pytest.fixture(scope="module")
def recogniser():
    return load_recogniser(RecognitionOptions(whisper.BASE, language="en"))


def test_packets_of_any_size_give_the_same_events(base, sentence):
    random_cuts = np.sort(np.random.default_rng(0).integers(0, len(sentence), 40))
    first, *others = (
        run(base, np.split(sentence, cuts)) for cuts in ([], range(160, 40_000, 160), random_cuts)
    )
    assert plain_words(heard(first)) == SAID.split()
    assert others == [first, first]


@pytest.mark.parametrize("latency", ["low", "accurate"])
def test_every_latency_hears_the_words(base, sentence, latency):
    assert plain_words(heard(run(base, [sentence], latency=latency))) == SAID.split()


def test_the_edge_of_a_window_changes_no_word_and_adds_no_stop_or_capital(unbroken):
    text, said = " ".join(final.text for final in finals(unbroken)), plain_words(whisper.said("unbroken"))
    assert len(plain_words(text)) == len(said)
    assert word_errors(said, plain_words(text)) <= 3
    assert not re.search(r"[A-Z.?!]", text[1:-1])
    assert not any(event.text.endswith(".") for event in unbroken if isinstance(event, Partial))


def test_stable_text_never_changes(unbroken):
    assert max(event.stable for event in unbroken if isinstance(event, Partial)) > 20
    for before, after in pairwise(unbroken):
        if isinstance(before, Partial):
            assert (after.seq, after.text[: before.stable]) == (before.seq, before.text[: before.stable])


def test_captions_are_short_and_end_at_phrases(unbroken):
    assert len(finals(unbroken)) >= 5
    for final in finals(unbroken):
        assert len(final.text) <= 84
        assert final.text.split()[-1] not in ("and", "the", "to", "of", "a")


def test_words_have_ordered_times_and_confidences(unbroken):
    words = [word for final in finals(unbroken) for word in final.words]
    assert all(a.start <= a.end <= b.start for a, b in pairwise(words))
    assert np.median([word.end - word.start for word in words]) == pytest.approx(0.25, abs=0.1)
    assert words[-1].end == pytest.approx(len(whisper.clip("unbroken")) / RATE - 0.3, abs=0.3)
    assert all(0 < word.confidence <= 1 for word in words)
    assert min(word.confidence for word in words) < 0.7 < np.median([word.confidence for word in words])


def test_a_lone_and_waits_for_its_sentence(base, sentence, monkeypatch):
    read = Reading.words

    def hearing_and_at_first(*arguments, **options):
        words = read(*arguments, **options)
        return [replace(words[0], text="And.")] if words and words[0].start < 2 * RATE else words

    monkeypatch.setattr(Reading, "words", hearing_and_at_first)
    events = run(base, [sentence[: RATE + RATE // 2], np.zeros(4 * RATE), sentence])
    assert [final.text.rstrip(".") for final in finals(events)] == [f"And {SAID}"]


def test_a_pause_ends_the_caption_and_silence_costs_no_reading(recogniser, sentence):
    stream = recogniser.stream()
    assert plain_words(heard(stream.feed(np.concatenate([sentence, np.zeros(3 * RATE)])))) == SAID.split()
    assert stream.awaited_samples is None


def test_an_overloaded_room_reads_less_often_and_loses_nothing(recogniser, sentence):
    normal, relieved = recogniser.stream(), recogniser.stream()
    relieved.set_overload_level(2)
    usual, hurried = (stream.feed(sentence) + stream.finish() for stream in (normal, relieved))
    assert plain_words(heard(hurried)) == plain_words(heard(usual)) == SAID.split()
    assert len(hurried) < len(usual)


def test_skipped_audio_moves_the_clock_on(recogniser, sentence):
    stream = recogniser.stream()
    events = stream.feed(sentence) + stream.skip(60 * RATE) + stream.feed(sentence) + stream.finish()
    first, second = finals(events)
    assert second.end - first.end == pytest.approx(60 + len(sentence) / RATE, abs=0.01)
