"""Live captions of spoken audio, with real models and the real voice detector."""

from itertools import pairwise

import numpy as np
import pytest

from captiond import Beam, DecodingConfig
from captiond.errors import AudioError, UsageError
from captiond.protocol import Final
from captiond.streaming.glossary.reading import parse_glossary
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import load_recogniser
from tests.support import tiny
from tests.support.streams import finals, heard, not_speech, run

RATE = 16_000
SAID = "it only changes from one form to another"


@pytest.fixture(scope="module")
def sentence(lecture):
    return lecture[int(11.1 * RATE) : 14 * RATE]


def test_packets_of_any_size_give_the_same_events(real, sentence):
    random_cuts = np.sort(np.random.default_rng(0).integers(0, len(sentence), 40))
    cuts = [range(160, len(sentence), 160), range(1600, len(sentence), 1600), random_cuts]
    first, *others = (run(real, np.split(sentence, each)) for each in cuts)
    assert heard(first) == SAID
    assert others == [first, first]


@pytest.mark.parametrize("decibels", [-30, -50])
def test_a_quiet_speaker_is_heard_by_beam_search(real, sentence, decibels):
    config = DecodingConfig(decoding=Beam(16))
    assert heard(run(real, [sentence * 10 ** (decibels / 20)], decoding_config=config)) == SAID


@pytest.mark.parametrize("latency", ["low", "accurate"])
def test_every_latency_hears_the_words(real, sentence, latency):
    assert heard(run(real, [sentence], latency=latency)) == SAID


@pytest.mark.parametrize("kind", ["zeros", "hum", "noise", "music"])
def test_no_words_are_invented(real, kind):
    assert run(real, [not_speech(kind)]) == []


def test_music_after_speech_adds_no_words(real, sentence):
    assert heard(run(real, [sentence, not_speech("music", 3)])) == SAID


def test_music_in_a_recording_gives_no_words(real):
    assert real.transcribe(not_speech("music")).text == ""


def test_unbroken_speech_is_cut_into_captions_without_taking_words_off_the_screen(real, lecture):
    speech = lecture[: 14 * RATE].reshape(-1, 800)
    speech = speech[np.convolve(speech.std(axis=1) > 0.01, np.ones(3), "same") > 0].ravel()
    events = real.stream().feed(speech)
    pairs = [(before, event) for before, event in pairwise(events) if isinstance(event, Final)]
    assert len(pairs) >= 2
    assert all(len(final.words) >= len(partial.text.split()) for partial, final in pairs)
    assert real.transcribe(speech).text.lower().startswith(heard(events))


def test_a_pause_ends_the_caption_before_the_input_does(real, sentence):
    assert heard(real.stream().feed(np.concatenate([sentence, np.zeros(RATE)]))) == SAID


def test_long_silence_is_not_encoded_and_does_not_move_the_clock(rnnt):
    speech, minutes = tiny.samples_of(tiny.SENTENCE), 20
    stream = rnnt.stream()
    (early,) = finals(stream.feed(speech) + stream.feed(np.zeros(5 * RATE)))
    encoded = stream._segment.reader.frames_read
    for _ in range(minutes):
        assert stream.feed(np.zeros(60 * RATE)) == []
    assert stream._segment.reader.frames_read == encoded

    (late,) = finals(stream.feed(speech) + stream.finish())
    assert late.text == early.text == tiny.SENTENCE_TEXT
    assert late.start - early.start == pytest.approx(len(speech) / RATE + 5 + 60 * minutes, abs=0.17)


def test_nothing_piles_up_in_a_long_lecture(rnnt):
    stream, speech = rnnt.stream(), tiny.samples_of(tiny.SENTENCE)
    for _ in range(25):
        assert len(finals(stream.feed(speech) + stream.feed(np.zeros(4 * RATE)))) == 1
    segment = stream._segment
    assert len(segment.speech._spans) < 15
    assert len(segment.reader.timeline._splices) < 15


def test_skipping_flushes_the_words_and_moves_the_clock():
    stream = load_recogniser(RecognitionOptions(str(tiny.RNNT))).stream()
    speech = tiny.samples_of(tiny.SENTENCE)
    first, second = finals(
        stream.feed(speech) + stream.skip(10 * RATE) + stream.feed(speech) + stream.finish()
    )
    assert (first.seq, second.seq) == (1, 2)
    assert first.text == second.text == tiny.SENTENCE_TEXT
    assert second.start - first.start == pytest.approx(len(speech) / RATE + 10, abs=0.002)


def test_overload_relief_keeps_the_words(wav2vec2, sentence):
    stream = load_recogniser(RecognitionOptions(wav2vec2, beam_size=8)).stream()
    events = stream.feed(sentence[:RATE])
    stream.set_overload_level(2)
    assert heard(events + stream.feed(sentence[RATE:]) + stream.finish()) == SAID


@pytest.mark.parametrize(
    "bad",
    [np.array([0.0, np.nan]), np.array([np.inf]), np.zeros((9, 2)), np.zeros(9, np.int64), b"pcm", None],
)
def test_bad_samples_are_refused_and_cost_nothing(rnnt, bad):
    speech, stream = tiny.samples_of(tiny.SENTENCE), rnnt.stream()
    events = stream.feed(speech[:9000])
    with pytest.raises(AudioError, match="; give "):
        stream.feed(bad)
    assert events + stream.feed(speech[9000:]) + stream.finish() == run(rnnt, [speech])


def test_a_caller_may_reuse_its_buffer_and_give_int16(rnnt):
    speech = (tiny.samples_of(tiny.SENTENCE) * 32_767).astype(np.int16)
    buffer = np.empty(1000, np.float32)

    def packets():
        for start in range(0, len(speech), len(buffer)):
            part = speech[start : start + len(buffer)]
            buffer[: len(part)] = part / 32_768
            yield buffer[: len(part)]

    assert run(rnnt, packets()) == run(rnnt, [speech]) != []


def test_a_finished_stream_takes_no_more(rnnt):
    stream = rnnt.stream()
    assert stream.finish() == stream.finish() == []
    with pytest.raises(UsageError, match="start another"):
        stream.feed(np.zeros(10))


def test_a_first_glossary_holds_from_the_next_word():
    stream = load_recogniser(RecognitionOptions(str(tiny.RNNT))).stream()
    stream.feed(np.concatenate([tiny.samples_of(tiny.SENTENCE), np.zeros(3 * RATE)]))
    stream.set_glossary(parse_glossary("waive"))
    assert "waive" in heard(stream.feed(tiny.samples_of(tiny.HOMOPHONE)) + stream.finish())
