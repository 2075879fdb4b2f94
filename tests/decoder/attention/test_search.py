"""The attention search, on decoders that are small enough to search exhaustively."""

import itertools
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from captiond import Beam, Greedy
from captiond.decoder.attention.search import Rules, search
from captiond.decoder.attention.warping import first_frames
from captiond.decoder.scoring.context import ATTENTION_WEIGHTS, ScoringContext
from captiond.decoder.scoring.language_model import LanguageModel
from captiond.decoder.scoring.terms import Term
from captiond.decoder.types import Alphabet

ARPA = Path(__file__).parents[2] / "fixtures/ngrams/lecture.arpa"
END = 0


class Tree:
    """`choose` gives the logits after a text, and `look` the frame that is attended to there."""

    def __init__(self, choose, look=lambda text: 10 * len(text)):
        self.texts, self.choose, self.look = [()], choose, look

    def extend(self, parents, tokens):
        self.texts += [(*self.texts[parent], token) for parent, token in zip(parents, tokens, strict=True)]
        return list(range(len(self.texts) - len(tokens), len(self.texts)))

    def logits(self, nodes):
        return np.array([self.choose(self.texts[node]) for node in nodes], np.float32)

    def focus(self, node):
        return self.look(self.texts[node])


def run(tree, size, decoding=None, scoring=None, history=(), **changes):
    everything = np.ones(size, np.uint8)
    rules = {"end": END, "allowed": everything, "allowed_first": everything, "most_tokens": 100} | changes
    return search(tree, 0, history, decoding or Greedy(), Rules(**rules), scoring)


def random_logits(seed, size):
    return lambda text: np.random.default_rng([seed, zlib.crc32(bytes(text))]).normal(0, 0.4, size)


def saying(tokens, size=8):
    return lambda text: 20 * np.eye(size)[[*tokens, END][min(len(text), len(tokens))]]


def log_softmax(logits):
    return logits - np.logaddexp.reduce(logits)


@given(st.integers(0, 10_000))
def test_greedy_search_takes_the_likeliest_allowed_token(seed):
    choose, allowed = random_logits(seed, 6), np.array([1, 1, 0, 1, 1, 1], np.uint8)
    text, probabilities = (), []
    while len(text) < 5 and (token := int(np.where(allowed, choose(text), -np.inf).argmax())) != END:
        probabilities.append(np.exp(log_softmax(choose(text))[token]))
        text += (token,)
    found = run(Tree(choose), 6, allowed=allowed, allowed_first=allowed, most_tokens=5)
    assert found.tokens == text
    assert found.probabilities == pytest.approx(probabilities, rel=1e-4)


@given(st.integers(0, 10_000), st.sampled_from([0.0, 1.0]))
def test_a_wide_beam_finds_the_best_text(seed, penalty):
    choose = random_logits(seed, 3)

    def merit(text):
        steps = text if len(text) == 3 else (*text, END)
        score = sum(log_softmax(choose(text[:at]))[token] for at, token in enumerate(steps))
        return score / (len(text) + 1) ** penalty

    texts = [text for length in range(4) for text in itertools.product((1, 2), repeat=length)]
    assert run(Tree(choose), 3, Beam(50, length_penalty=penalty), most_tokens=3).tokens == max(
        texts, key=merit
    )


def test_the_first_token_has_a_mask_of_its_own():
    first = np.array([0, 0, 1, 0, 0, 0, 0, 0], np.uint8)
    assert run(Tree(saying([1, 1])), 8, allowed_first=first).tokens == (2, 1)


def test_the_text_stops_at_the_horizon():
    assert run(Tree(saying([1, 2, 3, 4, 5])), 8, horizon=25).tokens == (1, 2, 3)


def test_logits_that_are_not_numbers_give_no_text():
    assert run(Tree(lambda text: [np.nan] * 4), 4, Beam(3)).tokens == ()


@pytest.mark.parametrize("decoding", [Greedy(), Beam(4)])
@pytest.mark.parametrize("phrase", [[3], [3, 4], [3, 4, 5], [3, 4, 5, 6, 1, 2, 7]])
def test_a_phrase_is_repeated_only_as_far_as_the_audio_moves_on(decoding, phrase):
    spoken = [1, 2, *phrase * 12]
    assert list(run(Tree(saying(spoken)), 8, decoding).tokens) == spoken
    stuck = Tree(saying(spoken), lambda text: 10 * min(len(text), 2 + (len(text) - 2) % len(phrase)))
    assert list(run(stuck, 8, decoding).tokens) == [1, 2, *phrase]


def test_the_text_ends_where_the_decoder_goes_back_in_the_audio():
    frames = [100, 110, 5, 120, 130, 190, 200, 90, 100, 110, 115, 120, 130]  # One stray glance is nothing.
    again, news = ([1, 2, 3, 4, 5, 6, 7, *more] for more in ([6, 1, 2, 3, 4], [6, 5, 4, 3, 2]))
    assert list(run(Tree(saying(again), lambda text: frames[len(text)]), 8).tokens) == again[:7]
    assert list(run(Tree(saying(news), lambda text: frames[len(text)]), 8).tokens) == news
    assert run(Tree(saying([1, 2, 3, 4])), 8, history=[1, 2, 3, 4], first_frame=200).tokens == ()


PIECES = ("", " the", " we", " see", " sea", " Ky", "al", " Caj", "。", "商", "熵", "增")


def heard(choices, history=(), **vocabulary):
    """`choices` has the logit of each piece at each step; the others are out of the question."""
    steps = [*choices, {"": 0}]
    scoring = ScoringContext(Alphabet(PIECES, END), weights=ATTENTION_WEIGHTS, **vocabulary)
    tree = Tree(lambda text: [steps[min(len(text), len(choices))].get(piece, -30) for piece in PIECES])
    found = run(tree, len(PIECES), Beam(4), scoring, [PIECES.index(piece) for piece in history])
    return "".join(PIECES[token] for token in found.tokens)


def test_a_term_wins_a_close_call_but_not_a_lost_one():
    close, lost = ([{" Ky": 0, " Caj": -gap}, {"al": 0}] for gap in (2, 9))
    assert heard(close) == " Kyal"
    assert heard(close, terms=[Term("Cajal")]) == " Cajal"
    assert heard(lost, terms=[Term("Cajal")]) == " Kyal"


def test_half_a_term_earns_nothing():
    assert heard([{" Ky": 0, " Caj": -0.5}], terms=[Term("Cajal")]) == " Ky"


def test_a_term_is_found_among_words_without_spaces():
    choices = [{"增": 0}, {"商": 0, "熵": -1}, {"增": 0}, {"。": 0}]
    assert (heard(choices), heard(choices, terms=[Term("熵增")])) == ("增商增。", "增熵增。")


def test_the_language_model_hears_the_words_before_the_search():
    model = LanguageModel(ARPA)
    assert heard([{" sea": 0, " see": -0.1}], [" we"]) == " sea"
    assert heard([{" sea": 0, " see": -0.1}], [" we"], language_model=model) == " see"
    assert heard([{" sea": -0.1, " see": 0}], [" the"], language_model=model) == " sea"


@given(st.integers(0, 10_000), st.integers(1, 4), st.integers(1, 6))
def test_warping_finds_the_best_monotonic_path(seed, tokens, frames):
    gains = np.random.default_rng(seed).random((tokens, frames), np.float32)

    def total(starts):
        return sum(row[a:b].sum() for row, a, b in zip(gains, starts, [*starts[1:], frames], strict=True))

    every = itertools.combinations_with_replacement(range(frames + 1), tokens - 1)
    starts = first_frames(gains)
    assert (starts[0], starts) == (0, sorted(starts))
    assert total(starts) == pytest.approx(max(total([0, *rest]) for rest in every))
