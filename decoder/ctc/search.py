"""The CTC kernels behind the `Search` interface."""

import math
from collections import deque

import numpy as np

from captiond.decoder.ctc.beam import Pieces
from captiond.decoder.ctc.committing import CommittingBeam
from captiond.decoder.ctc.greedy import BestPath
from captiond.decoder.ctc.rules import Label, Rules
from captiond.decoder.scoring.context import ScoringContext
from captiond.decoder.scoring.scorer import Scorer
from captiond.decoder.types import Alphabet, Emission, Floats
from captiond.errors import ModelError, UsageError

PATIENCE_SECONDS = 2.0
NARROW_WIDTH = 4
TOKEN_FLOOR = -5.0
MARGIN = 10.0
BIASED_TOKEN_FLOOR = -10.0
BIASED_MARGIN = 15.0
# Enough committed text for a new scoring context to pick up the sentence, or the term, that is under way.
RECENT_TOKENS = 128
# Keeps an impossible token's share of the entropy at zero instead of NaN.
LOWEST_LOG_PROB = -80.0


def normalise(logits: Floats, columns: int) -> tuple[Floats, Floats]:
    """Logits `[n, columns]` -> log-probabilities `[n, columns]`, and one minus relative entropy `[n]`."""
    if len(logits) == 0:
        return np.empty((0, columns), np.float32), np.empty(0, np.float32)
    if logits.ndim != 2 or logits.shape[1] != columns:
        raise ModelError(
            f"the model gives scores of shape {logits.shape} for {columns} tokens; check its vocabulary file"
        )
    scores = np.ascontiguousarray(logits, np.float64)
    peaks = scores.max(axis=1, keepdims=True)
    if not np.isfinite(peaks).all():
        raise ModelError("the model gives scores that are not numbers; try --precision float32")
    scores = np.maximum(scores - peaks, LOWEST_LOG_PROB)
    scores -= np.log(np.exp(scores).sum(axis=1, keepdims=True))
    entropies = -(np.exp(scores) * scores).sum(axis=1)
    confidences = np.clip(1 - entropies / math.log(max(columns, 2)), 0, 1)
    return scores.astype(np.float32), confidences.astype(np.float32)


def labels_of(alphabet: Alphabet) -> list[Label]:
    """Markers spell nothing, so they act as blanks."""
    return [
        Label(piece.removeprefix(" "), token, opens_word=piece.startswith(" "))
        if piece and token != alphabet.blank
        else Label("", alphabet.blank, silent=True)
        for token, piece in enumerate(alphabet.pieces)
    ]


class GreedySearch:
    def __init__(self, alphabet: Alphabet) -> None:
        self._columns = len(alphabet.pieces)
        self._kernel = BestPath([label.silent for label in labels_of(alphabet)])

    def advance(self, frames: Floats) -> list[Emission]:
        return self._kernel.advance(*normalise(frames, self._columns))

    def peek(self, lookahead: Floats) -> list[Emission]:
        return self._kernel.peek(*normalise(lookahead, self._columns))

    def commit(self) -> list[Emission]:
        return self._kernel.commit()

    def narrow(self, narrowed: bool) -> None:
        """Nothing is cheaper than this search."""

    def set_scoring(self, scoring: ScoringContext | None) -> None:
        if scoring is not None:
            raise UsageError("a glossary or language model needs beam search; use --decoding beam")


class BeamSearch:
    def __init__(self, alphabet: Alphabet, beam_size: int, frame_seconds: float) -> None:
        self._columns = len(alphabet.pieces)
        self._space = alphabet.pieces.index(" ") if " " in alphabet.pieces else None
        self._beam_size = beam_size
        self._narrowed = False
        self._scoring: ScoringContext | None = None
        self._recent: deque[int | None] = deque(maxlen=RECENT_TOKENS)
        patience_frames = math.ceil(PATIENCE_SECONDS / frame_seconds)
        self._kernel = CommittingBeam(Pieces(labels_of(alphabet)), self._rules(), Scorer(), patience_frames)

    def advance(self, frames: Floats) -> list[Emission]:
        emissions = self._kernel.advance(*self._scores(frames))
        self._recent.extend(emission.id for emission in emissions)
        return emissions

    def peek(self, lookahead: Floats) -> list[Emission]:
        return self._kernel.peek(*self._scores(lookahead))

    def commit(self) -> list[Emission]:
        emissions = self._kernel.commit()
        self._recent.extend([*(emission.id for emission in emissions), None])
        return emissions

    def narrow(self, narrowed: bool) -> None:
        self._narrowed = narrowed
        self._kernel.follow(self._rules())

    def set_scoring(self, scoring: ScoringContext | None) -> None:
        self._scoring = scoring
        self._kernel.follow(self._rules())
        self._kernel.rescore(scoring.scorer() if scoring else Scorer(), self._recent)

    def _scores(self, logits: Floats) -> tuple[Floats, Floats]:
        scores, confidences = normalise(logits, self._columns)
        if self._scoring and self._scoring.space_bonus and self._space is not None:
            scores[scores.argmax(axis=1) == self._space, self._space] += self._scoring.space_bonus
        return scores, confidences

    def _rules(self) -> Rules:
        # Scoring can make up for an unlikely token. And a hypothesis may lead by credit that it will lose.
        bonus = self._scoring.largest_bonus if self._scoring else 0
        return Rules(
            width=min(self._beam_size, NARROW_WIDTH) if self._narrowed else self._beam_size,
            token_floor=min(BIASED_TOKEN_FLOOR, -bonus) if self._scoring else TOKEN_FLOOR,
            margin=(BIASED_MARGIN if self._scoring else MARGIN) + bonus,
            recombine=True,
            likeliest_times=True,
        )
