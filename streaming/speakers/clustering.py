"""Which voice each chunk has: a beam search over the known voices and new ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from captiond.decoder.types import Floats
from captiond.models.types import SAMPLE_RATE

_BEAM = 12
# An embedding of this many seconds is half voice and half chance.
_HALF_RELIABLE_S = 1.0
# The similarity of two long recordings at which one speaker and two are equally likely.
_UNDECIDED = 0.5
_SHARPNESS = 25.0
# What a change of voice costs, as a logarithm of odds, after a pause of so many seconds.
_PAUSES_S, _CHANGE_COSTS = (0.0, 0.15, 0.7), (3.5, 2.5, 1.5)
_NEW_VOICE_COST = 1.5
# A voice print follows a speaker who moves about, and so remembers about this much.
_MEMORY_S = 60.0


class VoicePrint(NamedTuple):
    """The mean of some embeddings, and how much speech they held."""

    mean: Floats
    seconds: float

    def plus(self, other: "VoicePrint") -> "VoicePrint":
        seconds = self.seconds + other.seconds
        mean = self.mean + np.float32(other.seconds / seconds) * (other.mean - self.mean)
        return VoicePrint(mean, min(seconds, _MEMORY_S))

    def log_odds(self, other: "VoicePrint") -> float:
        """That the two are one voice. Short speech resembles even its own speaker less, and proves less."""
        lengths = float(np.sqrt((self.mean @ self.mean) * (other.mean @ other.mean)))
        similarity = float(self.mean @ other.mean) / max(lengths, 1e-12)
        reliability = float(np.sqrt(self._reliability * other._reliability))
        return _SHARPNESS * reliability * (similarity - _UNDECIDED * reliability)

    @property
    def _reliability(self) -> float:
        return self.seconds / (self.seconds + _HALF_RELIABLE_S)


class _Hypothesis(NamedTuple):
    score: float
    voices: tuple[int, ...]  # the one before the first chunk, and then each chunk's
    prints: tuple[VoicePrint, ...]


def assign(
    chunks: Sequence[tuple[VoicePrint, int]], known: Sequence[VoicePrint], last: int | None
) -> tuple[list[int], Floats]:
    """Return each chunk's likeliest voice, and the probabilities of shape (chunks, voices).

    A chunk comes with the samples of pause before it. Voices are indices into `known`, and then new ones in
    the order in which they speak. `last` spoke just before.
    """
    beam = [_Hypothesis(0.0, (-1 if last is None else last,), tuple(known))]
    for chunk, pause in chunks:
        change_cost = float(np.interp(pause / SAMPLE_RATE, _PAUSES_S, _CHANGE_COSTS))
        odds = {id(each): each for old in beam for each in old.prints}
        scores = {key: chunk.log_odds(each) for key, each in odds.items()}
        steps = [
            (old.score + gain - change_cost * (voice != old.voices[-1]), voice, old)
            for old in beam
            for voice, gain in enumerate([*(scores[id(each)] for each in old.prints), -_NEW_VOICE_COST])
        ]
        steps.sort(key=lambda step: -step[0])
        beam = [_extended(old, score, voice, chunk) for score, voice, old in steps[:_BEAM]]
    weights = np.exp([each.score - beam[0].score for each in beam])
    probabilities = np.zeros((len(chunks), max(len(each.prints) for each in beam)), np.float32)
    for each, weight in zip(beam, weights / weights.sum(), strict=True):
        probabilities[range(len(chunks)), each.voices[1:]] += weight
    return list(beam[0].voices[1:]), probabilities


def _extended(old: _Hypothesis, score: float, voice: int, chunk: VoicePrint) -> _Hypothesis:
    grown = old.prints[voice].plus(chunk) if voice < len(old.prints) else chunk
    return _Hypothesis(score, (*old.voices, voice), (*old.prints[:voice], grown, *old.prints[voice + 1 :]))
