"""Speech after a quiet spell, which every lecture has."""

import numpy as np
import pytest

import captiond
from captiond.protocol import Final
from captiond.streaming.audio.voice import BLOCK_SAMPLES, SpeechLog
from captiond.streaming.text.word_errors import plain_words
from tests.support import tiny

RATE = 16_000
KINDS = ["zeros", "hiss", "room"]


def quiet(kind, seconds):
    """A room rumbles and hums, and now and then something in it knocks."""
    random, count = np.random.default_rng(seconds), seconds * RATE
    if kind != "room" or not seconds:
        return random.normal(0, 3 / 32_768 * (kind == "hiss"), count).astype(np.float32)
    rumble = np.convolve(random.normal(0, 1e-3, count), 0.9 ** np.arange(40), "same")
    noise = rumble + 1e-3 * np.sin(2 * np.pi * 100 / RATE * np.arange(count))
    for start in range(RATE // 2, count - RATE, 3 * RATE):
        noise[start : start + 800] += random.normal(0, 0.01, 800) * np.exp(-np.arange(800) / 150)
    return noise.astype(np.float32)


def from_file(model, samples):
    tokens = model.transcribe(samples).tokens
    return plain_words("".join(token.text for token in tokens)), tokens[-1].start


def live(model, samples):
    stream = model.stream()
    finals = [event for event in stream.feed(samples) + stream.finish() if isinstance(event, Final)]
    return plain_words(" ".join(final.text for final in finals)), finals[-1].words[-1].start


def assert_heard_after(model, hear, sentence, words, kind, spells, extra_words=0):
    """The sentence follows each spell, and is heard whole, at its time, every time."""
    samples = np.concatenate([part for seconds in spells for part in (quiet(kind, seconds), sentence)])
    heard, last_start = hear(model, samples)
    remaining = iter(heard)
    assert all(word in remaining for word in words * len(spells)), heard
    assert len(heard) <= (len(words) + extra_words) * len(spells), heard
    assert len(samples) - len(sentence) < last_start * RATE < len(samples)


@pytest.fixture(scope="module")
def tdt():
    return captiond.from_pretrained(tiny.TDT, precision="float32")


@pytest.mark.parametrize(("hear", "kind"), [*((from_file, kind) for kind in KINDS), (live, "hiss")])
def test_wav2vec2_hears_speech_after_a_quiet_spell(real, lecture, hear, kind):
    sentence, words = lecture[int(11.1 * RATE) : 14 * RATE], "it only changes from one form to another"
    assert_heard_after(real, hear, sentence, words.split(), kind, [41])


@pytest.mark.parametrize("hear", [from_file, live])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", ["rnnt", "tdt"])
def test_a_transducer_hears_speech_after_a_quiet_spell(request, model, hear, kind):
    sentence, words = tiny.samples_of(tiny.SENTENCE), plain_words(tiny.SENTENCE_TEXT)
    stutters = model == "tdt"  # Now and then it repeats "the", with or without a quiet spell.
    assert_heard_after(request.getfixturevalue(model), hear, sentence, words, kind, [21, 0, 3], stutters)


@pytest.mark.parametrize(("kind", "seconds"), [("zeros", 600), ("hiss", 600), ("room", 120)])
def test_the_voice_detector_is_as_quick_after_a_long_quiet_as_after_none(lecture, kind, seconds):
    def blocks(samples):
        return samples[: len(samples) // BLOCK_SAMPLES * BLOCK_SAMPLES].reshape(-1, BLOCK_SAMPLES)

    def voiced(after):
        log = SpeechLog()
        for block in blocks(quiet(kind, after)):
            log.push(block)
        assert not log.any_between(0, log.heard)
        return np.array([log.push(block) or log.speaking for block in blocks(lecture[: 2 * RATE])])

    assert np.count_nonzero(voiced(0) & ~voiced(seconds)) <= 2
