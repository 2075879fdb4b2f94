"""Greedy and beam search for CTC, through the interface that streaming uses."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from captiond.decoder.config import Beam, Greedy
from captiond.decoder.factory import open_search
from captiond.decoder.types import Alphabet
from captiond.errors import ModelError
from tests.support.ctc import LETTERS, frames_of, run, spoken, text_of

NOTHING = np.empty((0, len(LETTERS.pieces)), np.float32)
SMALL = Alphabet(("a", "b", " ", ""), blank=3)

either_search = pytest.mark.parametrize("decoding", [Greedy(), Beam(8)], ids=["greedy", "beam"])
seeds = st.integers(0, 2**32 - 1)


def start(decoding, alphabet=LETTERS):
    return open_search(alphabet, decoding, frame_seconds=0.02)


def noise(seed, frames, alphabet=LETTERS, scale=4.0):
    return np.random.default_rng(seed).normal(0, scale, (frames, len(alphabet.pieces))).astype(np.float32)


@either_search
def test_tokens_occupy_their_own_frames_and_separators_are_tokens(decoding):
    emissions = run(start(decoding), frames_of(LETTERS, *"_HH__I  _A"))
    assert [(LETTERS.pieces[e.id], e.frame, e.frames) for e in emissions] == [
        ("H", 1, 2),
        ("I", 5, 1),
        (" ", 6, 2),
        ("A", 9, 1),
    ]


@either_search
def test_token_zero_is_a_token_and_a_blank_separates_repeats(decoding):
    assert [e.id for e in run(start(decoding), frames_of(LETTERS, *"AA_A"))] == [0, 0]


@either_search
def test_markers_are_not_emitted(decoding):
    alphabet = Alphabet(("", "", "a"), blank=0)
    logits = np.eye(3, dtype=np.float32)[[2, 1, 2, 1]] * 20
    assert [e.id for e in run(start(decoding, alphabet), logits)] == [2, 2]


@either_search
def test_the_first_token_after_a_pause_may_equal_the_last_before_it(decoding):
    alphabet = Alphabet((" car", "rying", ""), blank=2)
    search = start(decoding, alphabet)
    before = run(search, frames_of(alphabet, " car", "_", "_"))
    after = run(search, frames_of(alphabet, " car", "rying"))
    assert text_of(before + after, alphabet) == "car carrying"
    assert after[0].frame == 3


@either_search
def test_committing_in_the_middle_of_a_token_does_not_double_it(decoding):
    search = start(decoding)
    assert text_of(run(search, frames_of(LETTERS, *"NO")) + run(search, frames_of(LETTERS, *"OW"))) == "NOW"


@either_search
def test_repeated_words_are_all_kept(decoding):
    assert text_of(run(start(decoding), spoken("NO " * 200))).split() == ["NO"] * 200


@either_search
def test_confidence_is_one_minus_relative_entropy_averaged_over_the_token(decoding):
    logits = np.log(np.array([[0.7, 0.1, 0.1, 0.1], [0.97, 0.01, 0.01, 0.01]], np.float32))
    entropy = -(np.exp(logits) * logits).sum(axis=1).mean()
    (emission,) = run(start(decoding, SMALL), logits + 3)
    assert emission.confidence == pytest.approx(1 - entropy / math.log(4), abs=1e-6)


@either_search
@given(seed=seeds, cuts=st.lists(st.integers(0, 300), max_size=12), ties=st.booleans())
def test_any_split_and_any_peeking_give_the_same_emissions(decoding, seed, cuts, ties):
    logits = noise(seed, 300).round() if ties else noise(seed, 300)
    search, emissions = start(decoding), []
    for chunk in np.split(logits, sorted(cuts)):
        emissions += search.advance(chunk)
        search.peek(noise(seed + 1, 20))
    assert emissions + search.commit() == run(start(decoding), logits)
    assert all(a.frame + a.frames <= b.frame for a, b in itertools.pairwise(emissions))


@either_search
def test_peeking_reads_on_from_the_last_committed_token(decoding):
    search = start(decoding)
    committed = search.advance(frames_of(LETTERS, *"ON_E TW"))
    assert text_of(committed + search.peek(NOTHING)) == "ONE TW"
    assert text_of(committed + search.peek(frames_of(LETTERS, *"WO"))) == "ONE TWO"


@given(seeds)
def test_greedy_is_the_collapsed_best_path(seed):
    logits = noise(seed, 60, SMALL)
    expected = [token for token, _ in itertools.groupby(logits.argmax(axis=1)) if token != SMALL.blank]
    assert [e.id for e in run(start(Greedy(), SMALL), logits)] == expected


def test_beam_sums_the_paths_that_greedy_takes_one_of():
    logits = frames_of(LETTERS, *[{"_": math.log(0.6), "A": math.log(0.4)}] * 2)
    assert text_of(run(start(Greedy()), logits)) == ""
    assert text_of(run(start(Beam(4)), logits)) == "A"


@given(seed=seeds, width=st.integers(1, 16), scale=st.sampled_from([0.03, 1.0, 4.0]))
def test_beam_is_not_empty_where_greedy_is_not(seed, width, scale):
    logits = noise(seed, 12, scale=scale)
    logits[:, LETTERS.blank] += 2 * scale
    if text_of(run(start(Greedy()), logits)):
        assert text_of(run(start(Beam(width)), logits))


def test_the_lower_token_wins_a_tie():
    assert text_of(run(start(Beam(4)), frames_of(LETTERS, {"B": 0, "C": 0}, "_"))) == "B"


def test_shared_tokens_are_committed_at_once_and_disputed_ones_after_two_seconds():
    search = start(Beam(8))
    assert text_of(search.advance(frames_of(LETTERS, "C", {"A": 0, "U": -1}, "T"))) == "C"
    assert search.advance(frames_of(LETTERS, *"_" * 98)) == []
    assert text_of(search.advance(frames_of(LETTERS, "_"))) == "AT"


def test_a_doubtful_token_that_the_best_hypothesis_lacks_does_not_hold_back_later_ones():
    search = start(Beam(8))
    search.advance(frames_of(LETTERS, {"_": 0, "U": -1}, *"_" * 100))
    assert text_of(search.advance(frames_of(LETTERS, *"UP_"))) == "UP"


def test_history_is_released():
    search = start(Beam(16))
    held = []
    for seed in range(40):
        search.advance(noise(seed, 500))
        held.append(search._kernel.spans_held)
    assert max(held) < 5000


def test_a_narrowed_search_keeps_fewer_hypotheses_until_it_is_widened():
    logits = noise(3, 200, scale=2.0)
    narrowed, restored = start(Beam(64)), start(Beam(64))
    narrowed.narrow(True)
    restored.narrow(True)
    restored.narrow(False)
    narrow, wide = run(start(Beam(4)), logits), run(start(Beam(64)), logits)
    assert run(narrowed, logits) == narrow != wide == run(restored, logits)


@either_search
@pytest.mark.parametrize("logits", [np.zeros((2, 5)), np.zeros(29), np.full((2, 29), np.nan)])
def test_unusable_scores_are_refused_and_the_search_goes_on(decoding, logits):
    search = start(decoding)
    with pytest.raises(ModelError, match="the model gives scores"):
        search.advance(logits)
    assert text_of(run(search, spoken("OK"))) == "OK"
