"""Where captions end, and where a reading is taken to have lost its way."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from captiond.streaming.text.words import TimedWord, join_words
from captiond.streaming.whisper.breaks import find_break
from captiond.streaming.whisper.derailment import find_repeat, find_soundless


def timed(texts, spaced=True):
    return [TimedWord(text, 3000 * at, 3000 * (at + 1), 0.9, spaced=spaced) for at, text in enumerate(texts)]


def captions(words):
    """As they are cut when the words come one at a time."""
    made, opened = [], []
    for word in words:
        opened.append(word)
        if count := find_break(opened, 0, len(opened) - 1, 0, "en-GB"):
            made.append(join_words(opened[:count]))
            del opened[:count]
    return [*made, join_words(opened)]


@pytest.mark.parametrize(
    "text",
    [
        "Yes.|Dr. Lee is here.|Good",
        "And. Then we stop.|Good",
        "So, when the boiler is hot enough,|steam comes out",
        "The steam pushes very hard on one heavy iron piston|and the wheel turns",
    ],
)
def test_captions_end_at_sentences_and_phrases(text):
    assert captions(timed(text.replace("|", " ").split())) == text.split("|")


@given(st.lists(st.sampled_from(["heat", "and", "the", "entropy,", "flows.", "thermodynamic"]), min_size=1))
def test_no_word_is_lost_and_no_caption_is_too_long_or_a_lone_and(texts):
    made = captions(timed(texts))
    assert " ".join(made).split() == texts
    assert all(len(caption) <= 84 for caption in made)
    assert "and" not in made[:-1]


def test_wide_characters_count_double():
    made = captions([TimedWord("学习", at, at, 0.9, spaced=False) for at in range(100)])
    assert 60 <= max(map(cell_len, made)) <= 84


def test_words_with_no_sound_of_their_own_are_found():
    words = timed(["we", "are", "done"])
    assert find_soundless([*words, TimedWord("a", 9000, 9000, 1), *timed("abcde")[3:]]) is None
    assert find_soundless(words + [TimedWord(text, 9000, 9000, 1) for text in "abc"]) == 3


def test_only_a_sentence_that_begins_again_counts_as_a_repeat():
    words = timed(["It", "is", "hot.", "We", "know", "it", "is", "hot.", "It", "is", "hot."])
    assert find_repeat(words[:2], words[2:8]) is None
    assert find_repeat(words[:2], words[2:]) == 6
