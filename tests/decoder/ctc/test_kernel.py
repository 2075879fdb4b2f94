"""The beam kernel against exhaustive search, and against the same algorithm written plainly."""

import itertools
import math
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from captiond.decoder.ctc.beam import Pieces
from captiond.decoder.ctc.committing import CommittingBeam
from captiond.decoder.ctc.rules import Rules
from captiond.decoder.ctc.search import labels_of, normalise
from captiond.decoder.scoring.scorer import Scorer
from captiond.decoder.types import Alphabet
from tests.support.ctc import text_of

CHARACTERS = Alphabet(("a", "", "b", " "), blank=1)
SUBWORDS = Alphabet((" a", "b", " ab", "bb", ""), blank=4)

either_alphabet = pytest.mark.parametrize("alphabet", [CHARACTERS, SUBWORDS], ids=["characters", "subwords"])
seeds = st.integers(0, 2**32 - 1)


def scores(seed, frames, alphabet):
    columns = len(alphabet.pieces)
    return normalise(np.random.default_rng(seed).normal(0, 2, (frames, columns)), columns)


def kernel_text(alphabet, log_probs, confidences, **pruning):
    rules = Rules(likeliest_times=True, **pruning)
    kernel = CommittingBeam(Pieces(labels_of(alphabet)), rules, Scorer(), len(log_probs))
    return text_of(kernel.advance(log_probs, confidences) + kernel.commit(), alphabet)


def exhaustive_text(alphabet, log_probs):
    totals = defaultdict(float)
    for path in itertools.product(range(len(alphabet.pieces)), repeat=len(log_probs)):
        text = "".join(alphabet.pieces[token] for token, _ in itertools.groupby(path))
        totals[" ".join(text.split())] += math.exp(
            sum(row[t] for row, t in zip(log_probs, path, strict=True))
        )
    return max(totals, key=totals.get)


def plain_text(alphabet, log_probs, *, width, token_floor, margin, recombine):
    beam = {((), "", None): 0.0}
    for row in log_probs:
        grown = defaultdict(lambda: -math.inf)
        for token in [t for t, score in enumerate(row) if score >= token_floor or score == max(row)]:
            for (words, word, last), score in beam.items():
                *ended, word = (word + ("" if token == last else alphabet.pieces[token])).split(" ")
                key = (*words, *filter(None, ended)), word, token
                grown[key] = np.logaddexp(grown[key], score + row[token])
        ranked = sorted(grown, key=grown.get, reverse=True)[:width]
        futures = {}
        for key in ranked:
            futures.setdefault((key[0][-1:], *key[1:]) if recombine else key, key)
        beam = {key: grown[key] for key in futures.values() if grown[key] >= grown[ranked[0]] - margin}
    totals = defaultdict(lambda: -math.inf)
    for (words, word, _), score in beam.items():
        text = " ".join([*words, word]).strip()
        totals[text] = np.logaddexp(totals[text], score)
    return max(totals, key=totals.get)


@either_alphabet
@given(seed=seeds, frames=st.integers(1, 5))
def test_without_pruning_it_finds_the_likeliest_text(alphabet, seed, frames):
    log_probs, confidences = scores(seed, frames, alphabet)
    found = kernel_text(
        alphabet,
        log_probs,
        confidences,
        width=10_000,
        token_floor=-math.inf,
        margin=math.inf,
        recombine=False,
    )
    assert found == exhaustive_text(alphabet, log_probs.tolist())


@either_alphabet
@given(
    seed=seeds,
    pruning=st.fixed_dictionaries(
        {
            "width": st.integers(1, 12),
            "token_floor": st.sampled_from([-0.1, -2.0, -5.0]),
            "margin": st.sampled_from([1.0, 3.0, 10.0]),
            "recombine": st.booleans(),
        }
    ),
)
def test_it_prunes_like_the_plain_search(alphabet, seed, pruning):
    log_probs, confidences = scores(seed, 30, alphabet)
    assert kernel_text(alphabet, log_probs, confidences, **pruning) == plain_text(
        alphabet, log_probs.tolist(), **pruning
    )


def test_sweeping_the_history_of_a_long_input_loses_nothing():
    log_probs, confidences = scores(0, 1500, CHARACTERS)
    pruning = {"width": 12, "token_floor": -5.0, "margin": 10.0, "recombine": False}
    assert kernel_text(CHARACTERS, log_probs, confidences, **pruning) == plain_text(
        CHARACTERS, log_probs.tolist(), **pruning
    )
