"""Pairs the words of two readings of the same audio, by their spelling and their times."""

from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from captiond.decoder.scoring.folding import fold
from captiond.models.types import SAMPLE_RATE
from captiond.streaming.text.words import TimedWord

# Pairing two words costs up to 1 for their spelling, and more the further apart they are.
_UNPAIRED = 0.7
# A word that cannot be changed claims its new reading more strongly, since that would otherwise be doubled.
_UNPAIRED_FIXED = 1.0
# Models disagree by this much about when a word was said.
_SLACK_S = 0.3
_FURTHEST_S = 2.5
_SAME_WORD = 0.5

Pair = tuple[int | None, int | None]


class OldWord(NamedTuple):
    """A caption's word. `turn` holds the samples in which no other voice is nearer."""

    word: TimedWord
    fixed: bool
    turn: range


def letters(text: str) -> str:
    return fold(text).replace(" ", "")


def middle(word: TimedWord) -> int:
    return (word.start + word.end) // 2


def align(old: Sequence[OldWord], new: Sequence[TimedWord]) -> list[Pair]:
    """Return every index of both readings once, in order, each with its partner or with None."""
    others = [(letters(word.text), middle(word)) for word in new]
    costs = [_UNPAIRED * count for count in range(len(new) + 1)]
    steps = [[(0, 1)] * len(costs)]
    for word, fixed, turn in old:
        spelling, time, unpaired = letters(word.text), middle(word), _UNPAIRED_FIXED if fixed else _UNPAIRED
        above, costs, row = costs, [costs[0] + unpaired], [(1, 0)]
        for at, (other_spelling, other_time) in enumerate(others):
            best = min((above[at + 1] + unpaired, (1, 0)), (costs[at] + _UNPAIRED, (0, 1)))
            if (apart_s := abs(time - other_time) / SAMPLE_RATE) < _FURTHEST_S:
                unlike = Levenshtein.normalized_distance(spelling, other_spelling)
                if unlike < _SAME_WORD or other_time in turn:
                    best = min(best, (above[at] + unlike + max(apart_s / 4, apart_s - _SLACK_S), (1, 1)))
            costs.append(best[0])
            row.append(best[1])
        steps.append(row)

    pairs: list[Pair] = []
    at_old, at_new = len(old), len(new)
    while at_old or at_new:
        takes_old, takes_new = steps[at_old][at_new]
        at_old, at_new = at_old - takes_old, at_new - takes_new
        pairs.append((at_old if takes_old else None, at_new if takes_new else None))
    return pairs[::-1]
