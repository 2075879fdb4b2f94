import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captiond.streaming.gated_stream import GatedStream
from tests.support import tiny
from tests.support.apis import RATE, model


class Counting:
    def __init__(self):
        self._stream, self.seconds = model()._recogniser.stream(), 0.0

    def feed(self, samples):
        self.seconds += len(samples) / RATE
        return self._stream.feed(samples)

    def __getattr__(self, name):
        return getattr(self._stream, name)


def hear(audio, cuts=()):
    gated, finals = GatedStream(Counting()), []
    for piece in np.split(audio.astype(np.float32), sorted(cuts)):
        finals += gated.recognise() if gated.offer(piece) else []
    finals += gated.flush()
    assert gated.heard == len(audio)
    return finals, gated.stream.seconds


def hiss(seconds, level):
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE))


def with_sentences(background, *starts_s, gain=1.0):
    sentence = gain * tiny.samples_of(tiny.SENTENCE)
    for start_s in starts_s:
        background[start_s * RATE : start_s * RATE + len(sentence)] += sentence
    return background


@pytest.mark.parametrize(("level", "gain"), [(0, 1), (0.001, 1), (0.00002, 0.02)])
def test_quiet_spells_are_left_out_and_words_keep_their_times(level, gain):
    (alone,), _ = hear(tiny.samples_of(tiny.SENTENCE))
    finals, recognised_s = hear(with_sentences(hiss(100, level), 30, 70, gain=gain))
    assert [final.words[1].start for final in finals] == pytest.approx(
        [start_s + alone.words[1].start for start_s in (30, 70)], abs=0.2
    )
    assert gain < 1 or [final.text for final in finals] == [tiny.SENTENCE_TEXT] * 2
    assert recognised_s < 15


def test_a_restless_room_is_soon_ignored_but_not_a_voice_in_it():
    rustling = hiss(60, 0.0005) * np.resize(np.repeat([1, 1, 1, 3], RATE // 4), 60 * RATE)
    finals, recognised_s = hear(with_sentences(rustling, 50))
    assert [final.text[:21] for final in finals] == ["We measure the second"]
    assert recognised_s < 25


def test_a_word_that_is_under_way_at_the_first_sample_is_heard():
    _, recognised_s = hear(np.pad(tiny.samples_of(tiny.LECTURE)[round(3.2 * RATE) :][: RATE // 2], (0, RATE)))
    assert recognised_s == pytest.approx(1.5)


def test_audio_that_is_skipped_still_counts_on_the_clock():
    gated, sentence = GatedStream(Counting()), tiny.samples_of(tiny.SENTENCE)
    gated.offer(sentence)
    (first,) = gated.flush(skipped=7 * RATE)
    gated.offer(sentence)
    (second,) = gated.flush()
    assert second.start - first.start == pytest.approx(len(sentence) / RATE + 7, abs=0.1)


@settings(max_examples=3)
@given(st.lists(st.integers(0, 14 * RATE), min_size=20, max_size=200))
def test_any_split_gives_the_same_finals(cuts):
    audio = with_sentences(hiss(14, 0.001), 3, 11)
    assert hear(audio, cuts) == hear(audio)
