"""How tokens become partials and finals, with a model that spells what each test dictates."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captiond import Beam, Greedy
from captiond.protocol import Final, Partial
from captiond.streaming.audio.voice import VoiceDetector
from captiond.streaming.stream import Stream
from captiond.streaming.text.captions import CaptionBuilder
from captiond.streaming.text.casing import Casing
from captiond.streaming.text.words import TimedWord
from captiond.streaming.word_reader import SearchSetup
from tests.support.spelled import FRAME, SpelledModel

PAUSE = "_" * 50
PIECES = ("", " The", " Dr", ".", " Who", " is", " here", "?", " ", ",", " yes", "你", "好")


def spell(text):
    return "".join(f"{letter}__" for letter in text)


def captions(script, decoding=None, **model):
    """The voice detector hears speech wherever the script has tokens close by."""
    voiced = np.convolve([piece != "_" for piece in script], np.ones(15))[7:] > 0
    voiced[0] = True
    stream = Stream(SearchSetup(SpelledModel(script, **model), decoding or Greedy()), "balanced")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(VoiceDetector, "probability", lambda _, block: float(block.any()))
        return stream.feed(np.repeat(voiced, FRAME).astype(np.float32)) + stream.finish()


def finals(events):
    return [event.text for event in events if isinstance(event, Final)]


def slowly(*pieces):
    return [frame for piece in pieces for frame in (piece, "_", "_", "_", "_")]


def test_upper_case_is_shown_as_sentences():
    script = spell("I THINK I'M RIGHT ") + PAUSE + spell("IT IS ")
    assert finals(captions(script)) == ["I think I'm right", "It is"]


def test_the_end_of_input_flushes_a_word_that_nothing_ended():
    assert finals(captions(spell("THE LAST WORD"))) == ["The last word"]


@pytest.mark.parametrize("decoding", [Greedy(), Beam(4)])
def test_a_pause_does_not_swallow_a_repeated_letter(decoding):
    assert finals(captions(spell("CAR") + PAUSE + spell("RACE "), decoding)) == ["Car", "Race"]


@pytest.mark.parametrize("decoding", [Greedy(), Beam(4)])
def test_spoken_repetition_is_kept(decoding):
    assert finals(captions(spell("NO NO NO NO NO "), decoding)) == ["No no no no no"]


@pytest.mark.parametrize("edge", [None, " "])
def test_no_half_spelled_word_is_shown(edge):
    events = captions(spell("THERMODYNAMICS EXPLAINS EVERYTHING "), edge=edge)
    shown = {word for event in events for word in event.text.lower().split()}
    assert shown == {"thermodynamics", "explains", "everything"}


def test_words_are_shown_before_they_are_stable():
    partials = [event for event in captions(spell("ONE TWO THREE FOUR ")) if isinstance(event, Partial)]
    assert partials[0] == Partial(seq=1, text="One", stable=0)
    assert any(0 < partial.stable < len(partial.text) for partial in partials)


def test_words_carry_their_times_and_confidence():
    (final,) = [event for event in captions("_" * 5 + spell("GO ON ")) if isinstance(event, Final)]
    assert [(word.text, word.start, word.end) for word in final.words] == [
        ("Go", 0.1, 0.18),
        ("on", 0.28, 0.36),
    ]
    assert (final.start, final.end, final.confidence) == (0.1, 0.36, 1.0)


@pytest.mark.parametrize("lookahead", [0, 20])
def test_unbroken_speech_is_cut_into_two_lines_without_new_capitals(lookahead):
    first, *rest = finals(captions(spell("HEAT FLOWS FROM HOT TO COLD AND " * 10), lookahead=lookahead))
    assert " ".join([first, *rest]) == ("heat flows from hot to cold and " * 10).strip().capitalize()
    assert all(40 < len(text) <= 84 for text in [first, *rest[:-1]])


def test_ending_a_long_caption_takes_no_word_off_the_screen():
    events = captions(spell("HEAT FLOWS FROM HOT TO COLD AND " * 10))
    assert len(finals(events)) > 3
    for before, after in itertools.pairwise(events):
        assert isinstance(before, Final) or after.text.startswith(before.text)


def test_punctuation_ends_a_caption_but_an_abbreviation_does_not():
    script = slowly(" Dr", ".", " Who", " is", " here", "?", " yes", " ", ",", " yes", ".")
    assert finals(captions(script, pieces=PIECES)) == ["Dr. Who is here?", "yes, yes."]


def test_a_late_full_stop_does_not_open_the_next_caption():
    script = [*slowly(" Who", " is"), *PAUSE, *slowly(".", " The", " Dr")]
    assert finals(captions(script, pieces=PIECES)) == ["Who is", "The Dr"]


def test_text_without_spaces_is_shown_as_it_comes():
    events = captions(slowly(*"你好你好你好你好"), pieces=PIECES)
    assert events[0].text.startswith("你")
    assert isinstance(events[0], Partial)
    assert finals(events) == ["你好你好你好你好"]


@settings(max_examples=40)
@given(
    words=st.lists(
        st.tuples(st.text("ABI", min_size=1, max_size=9), st.integers(0, 60)), min_size=1, max_size=30
    ),
    lookahead=st.sampled_from([0, 20, 100]),
    decoding=st.sampled_from([Greedy(), Beam(3)]),
)
def test_stable_words_never_change_and_none_is_lost(words, lookahead, decoding):
    events = captions(
        "".join(spell(f"{word} ") + "_" * gap for word, gap in words), decoding, lookahead=lookahead
    )
    assert " ".join(finals(events)).upper().split() == [word for word, _ in words]
    seq, stable, end = 1, "", 0
    for event in events:
        assert event.seq == seq
        assert f"{event.text} ".startswith(f"{stable} ".lstrip())
        if isinstance(event, Final):
            assert end <= event.start < event.end
            seq, stable, end = seq + 1, "", event.end
        else:
            stable = event.text[: event.stable]


def test_a_gap_just_after_a_caption_has_ended_still_opens_a_sentence():
    lines = CaptionBuilder(Casing(SpelledModel("").alphabet))
    lines.add([TimedWord("ONE", 0, 4000, 1.0)])
    lines.close(sentence=False)
    later = TimedWord("TWO", 20_000, 24_000, 1.0)
    assert lines.show([later])[0].text == "Two"
    assert finals(lines.add([later]) + lines.close(sentence=False)) == ["Two"]
