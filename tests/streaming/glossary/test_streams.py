"""The glossary and the language model from end to end, on speech."""

import logging
from pathlib import Path

import numpy as np
import pytest

import captiond
from captiond import DecodingConfig
from captiond.errors import UsageError
from captiond.protocol import Final, Partial
from captiond.streaming.glossary.reading import parse_glossary
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import load_recogniser
from captiond.streaming.text.word_errors import plain_words
from tests.support import tiny

ARPA = Path(__file__).parents[2] / "fixtures" / "ngrams" / "lecture.arpa"
RATE = 16_000


@pytest.fixture(scope="module")
def ctc(wav2vec2):
    return load_recogniser(RecognitionOptions(wav2vec2))


@pytest.fixture(scope="module")
def transducer():
    return load_recogniser(RecognitionOptions(str(tiny.RNNT)))


def finals_of(events):
    return [event for event in events if isinstance(event, Final)]


def text_of(events):
    return " ".join(final.text for final in finals_of(events))


def test_terms_are_shown_as_written_and_stable_words_never_change(ctc, lecture):
    stream = ctc.stream(parse_glossary("Welcome To The Class\nHEAT and energy\nGuten Morgen = good morning"))
    events = stream.feed(lecture[: 6 * RATE]) + stream.finish()
    assert text_of(events).startswith("Guten Morgen and Welcome To The Class")
    assert "HEAT and energy" in text_of(events)
    texts = {final.seq: final.text for final in finals_of(events)}
    assert all(
        texts[e.seq].startswith(e.text[: e.stable]) for e in events if isinstance(e, Partial) and e.stable
    )


def test_zeros_hum_and_noise_give_no_words_with_a_glossary_loaded(ctc):
    hum = 0.1 * np.sin(2 * np.pi * 50 * np.arange(2 * RATE) / RATE)
    noise = np.random.default_rng(0).normal(0, 0.05, 2 * RATE)
    stream = ctc.stream(parse_glossary("entropy: 5\na: 5\nthe second law"))
    assert stream.feed(np.concatenate([np.zeros(2 * RATE), hum, noise])) + stream.finish() == []


def test_a_glossary_can_arrive_change_and_leave_while_a_greedy_stream_runs(transducer):
    clip = np.concatenate([tiny.samples_of(tiny.HOMOPHONE), np.zeros(2 * RATE, np.float32)])
    stream = transducer.stream()
    events = stream.feed(clip[:RATE])
    assert stream.set_glossary(parse_glossary("waive\nH2O")) == ["H2O"]
    events += stream.feed(clip[RATE:]) + stream.feed(clip)
    stream.set_glossary(parse_glossary("Second Law"))
    events += stream.feed(clip)
    stream.set_glossary(())
    finals = finals_of(events + stream.feed(clip) + stream.finish())
    assert [final.text for final in finals] == [
        "We waive the second law.",
        "We waive the second law.",
        "We wave the Second Law.",
        "We wave the second law.",
    ]
    offsets = [final.start - index * len(clip) / RATE for index, final in enumerate(finals)]
    assert max(offsets) - min(offsets) < 0.5


def test_a_stream_that_was_asked_to_be_greedy_refuses_a_glossary():
    stream = load_recogniser(RecognitionOptions(str(tiny.RNNT), decoding="greedy")).stream()
    assert stream.set_glossary(()) == []
    with pytest.raises(UsageError, match="needs beam search"):
        stream.set_glossary(parse_glossary("entropy"))


def test_the_python_api_applies_a_glossary_and_reports_what_it_cannot_spell(tmp_path, caplog):
    glossary = tmp_path / "terms.txt"
    glossary.write_text("WAIVE\n北京\n", "utf-16")
    with caplog.at_level(logging.WARNING):
        model = captiond.from_pretrained(tiny.RNNT, glossary=glossary)
    assert "cannot spell these glossary terms: 北京" in caplog.text
    assert model.transcribe(tiny.HOMOPHONE).text == "We WAIVE the second law."
    with pytest.raises(UsageError, match="needs beam search"):
        model.transcribe(tiny.HOMOPHONE, decoding_config=DecodingConfig())


def test_a_model_that_knows_few_of_the_words_does_not_spoil_clear_speech(wav2vec2, lecture):
    text = captiond.from_pretrained(wav2vec2, lm=ARPA).transcribe(lecture[: 6 * RATE]).text
    assert plain_words(text)[:7] == ["good", "morning", "and", "welcome", "to", "the", "class"]


@pytest.mark.parametrize("option", ["glossary", "lm"])
def test_a_bad_file_or_greedy_search_is_refused_before_any_model_is_fetched(tmp_path, option):
    with pytest.raises(captiond.errors.CaptiondError, match=r"cannot read .*absent\.txt"):
        captiond.from_pretrained(tmp_path / "no-model", **{option: tmp_path / "absent.txt"})
    with pytest.raises(UsageError, match="needs beam search"):
        load_recogniser(RecognitionOptions(str(tmp_path / "no-model"), decoding="greedy", **{option: ARPA}))
