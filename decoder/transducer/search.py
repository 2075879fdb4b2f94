"""The transducer kernel and its networks behind the `Search` interface."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from captiond.decoder.config import Beam, Greedy
from captiond.decoder.scoring.context import ScoringContext
from captiond.decoder.scoring.scorer import Scorer
from captiond.decoder.transducer.beam import TransducerBeam
from captiond.decoder.transducer.predictor_cache import PredictorCache
from captiond.decoder.transducer.rules import Rules
from captiond.decoder.types import Alphabet, Emission, Floats, Transducer
from captiond.errors import ModelError, UsageError

HOLD_SECONDS = 2.0
# The margin is this plus the beam size, so that a wider beam also looks further down.
BASE_MARGIN = 5.0
# Two hypotheses cost little more than one, and let a glossary go on working.
NARROW_WIDTH = 2


def rules_for(
    alphabet: Alphabet, transducer: Transducer, decoding: Greedy | Beam, frame_seconds: float
) -> Rules:
    beam = decoding if isinstance(decoding, Beam) else Beam(beam_size=1)
    return Rules(
        tokens=len(alphabet.pieces),
        blank=alphabet.blank,
        durations=transducer.durations,
        max_symbols=transducer.max_symbols,
        width=beam.beam_size,
        candidates=max(1, round(beam.beam_size * beam.patience)),
        margin=BASE_MARGIN + beam.beam_size,
        length_penalty=beam.length_penalty,
        # Paths rank as by `token * (1 - reward) + duration * reward`, but tokens keep their own scale:
        # merging adds probabilities, and flattened ones add up to words in a silent room.
        duration_weight=beam.duration_reward / max(1 - beam.duration_reward, 1e-3),
        hold_frames=math.ceil(HOLD_SECONDS / frame_seconds),
    )


class TransducerSearch:
    def __init__(
        self, alphabet: Alphabet, transducer: Transducer, decoding: Greedy | Beam, frame_seconds: float
    ) -> None:
        self._pieces = alphabet.pieces
        self._transducer = transducer
        self._rules_for = partial(rules_for, alphabet, transducer, frame_seconds=frame_seconds)
        self._rules = self._rules_for(decoding)
        self._greedy = isinstance(decoding, Greedy)
        self._narrowed = False
        self._largest_bonus = 0.0
        self._beam = TransducerBeam(self._rules, Scorer())
        self._predictions = PredictorCache(transducer)

    def advance(self, frames: Floats) -> list[Emission]:
        self._read(frames, self._beam, self._predictions)
        return self._spoken(self._beam.take_committed())

    def peek(self, lookahead: Floats) -> list[Emission]:
        beam = self._beam
        if len(lookahead):
            beam = beam.fork()
            self._read(lookahead, beam, self._predictions.fork())
        return self._spoken(beam.take_committed() + beam.best_pending())

    def commit(self) -> list[Emission]:
        self._beam.commit_winner()
        return self._spoken(self._beam.take_committed())

    def narrow(self, narrowed: bool) -> None:
        self._narrowed = narrowed
        self._beam.follow(self._current_rules())

    def widen(self, decoding: Beam) -> None:
        """Go on as a beam search. A new one would reset the predictor, but not the encoder with it."""
        self._rules, self._greedy = self._rules_for(decoding), False
        self._beam.follow(self._current_rules())

    def set_scoring(self, scoring: ScoringContext | None) -> None:
        if scoring is not None and self._greedy:
            raise UsageError("a glossary or language model needs beam search; use --decoding beam")
        self._largest_bonus = scoring.largest_bonus if scoring else 0.0
        self._beam.follow(self._current_rules())
        self._beam.rescore(scoring.scorer() if scoring else Scorer())

    def _current_rules(self) -> Rules:
        # A hypothesis may trail by a bonus that it has yet to earn, or that the leader will lose.
        rules = replace(self._rules, margin=self._rules.margin + self._largest_bonus)
        width = min(rules.width, NARROW_WIDTH)
        return replace(rules, width=width, candidates=width) if self._narrowed else rules

    def _read(self, frames: Floats, beam: TransducerBeam, predictions: PredictorCache) -> None:
        # A batch never spans frames. Rounding depends on what else is in a batch, so one that ended
        # where a chunk does would make the words depend on the split.
        try:
            for frame in frames:
                beam.begin_frame()
                while prefixes := beam.due():
                    beam.extend(self._join(frame, predictions.outputs(prefixes)))
                beam.end_frame()
                predictions.end_frame()
        except FloatingPointError:
            raise ModelError("the model gives scores that are not numbers; try --precision float32") from None

    def _join(self, frame: Floats, outputs: Floats) -> Floats:
        logits = self._transducer.join(frame[None].repeat(len(outputs), axis=0), outputs)
        if logits.shape[-1] != self._rules.tokens + len(self._rules.durations):
            raise ModelError(
                f"the model gives {logits.shape[-1]} scores for {self._rules.tokens} tokens and "
                f"{len(self._rules.durations)} durations; check its vocabulary file"
            )
        return np.ascontiguousarray(logits, np.float32)

    def _spoken(self, emissions: list[Emission]) -> list[Emission]:
        """Markers such as language tags steer the predictor, but spell nothing."""
        return [emission for emission in emissions if self._pieces[emission.id]]
