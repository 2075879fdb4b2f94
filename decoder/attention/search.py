"""Continues a text until the decoder ends it, reaches the end of the audio, or loops."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from captiond.decoder.attention.beam import BeamKernel
from captiond.decoder.attention.loops import looped_tokens, rewound_tokens
from captiond.decoder.config import Beam, Greedy
from captiond.decoder.scoring.context import ScoringContext
from captiond.decoder.types import Floats

Mask = NDArray[np.uint8]

# Where the model is sure, no rival comes this close, and the beam costs no more than greedy search.
_MARGIN = 5.0


class TokenTree(Protocol):
    """The decoder, run on texts that share their beginnings. A node stands for a text."""

    def extend(self, parents: Sequence[int], tokens: Sequence[int]) -> list[int]:
        """The node for each parent's text followed by its token."""

    def logits(self, nodes: Sequence[int]) -> Floats:
        """`[nodes, vocabulary]`: what follows each."""


class AudioTree(TokenTree, Protocol):
    def focus(self, node: int) -> int:
        """The frame that the decoder attends to most while it chooses what follows."""


@dataclass(frozen=True)
class Rules:
    """
    Attributes:
        end: The token that ends a text.
        allowed: Which tokens may be chosen.
        allowed_first: The same, for the first.
        most_tokens: Where a text is cut off.
        first_frame: The audio before it has its text already.
        horizon: A text stops once the decoder attends to this frame or a later one.
    """

    end: int
    allowed: Mask
    allowed_first: Mask
    most_tokens: int
    first_frame: int = 0
    horizon: int | None = None


@dataclass(frozen=True)
class Hypothesis:
    """`nodes[i]` is the node that chose `tokens[i]`, and one more follows the last token."""

    nodes: tuple[int, ...]
    tokens: tuple[int, ...] = ()
    probabilities: tuple[float, ...] = ()
    score: float = 0.0

    def without_last(self, count: int) -> "Hypothesis":
        kept = len(self.tokens) - count
        return Hypothesis(self.nodes[: kept + 1], self.tokens[:kept], self.probabilities[:kept], self.score)


def search(
    tree: AudioTree,
    root: int,
    history: Sequence[int],
    decoding: Greedy | Beam,
    rules: Rules,
    scoring: ScoringContext | None = None,
) -> Hypothesis:
    """The best continuation of `root`, whose text ends with `history`, as far as the audio bears it out."""
    stop = partial(_stopped, tree, history, rules=rules)
    return search_until(stop, tree, root, history, decoding, rules, scoring)


def search_until(
    stop: Callable[[Hypothesis], Hypothesis | None],
    tree: TokenTree,
    root: int,
    history: Sequence[int],
    decoding: Greedy | Beam,
    rules: Rules,
    scoring: ScoringContext | None = None,
) -> Hypothesis:
    """The same for any decoder. `stop` gives what to keep of a text that must go no further."""
    beam = decoding if isinstance(decoding, Beam) else Beam(1)
    kernel = BeamKernel(
        beam.beam_size,
        rules.end,
        _MARGIN if beam.beam_size > 1 or scoring else 0.0,
        scoring.scorer() if scoring else None,
        scoring.largest_bonus if scoring else 0.0,
        history,
    )
    live = {0: Hypothesis((root,))}
    finished: list[Hypothesis] = []
    allowed = rules.allowed_first
    while live and len(finished) < beam.beam_size * beam.patience:
        for row, each in list(live.items()):
            if (stopped := stop(each)) is not None:
                finished.append(stopped)
                del live[row]
        floor = max((each.score for each in finished), default=-math.inf) - _MARGIN
        if not (rows := [row for row, each in live.items() if each.score > floor]):
            break
        logits = tree.logits([live[row].nodes[-1] for row in rows])
        live, ended = _extend(tree, live, kernel.advance(logits, np.array(rows, np.intp), allowed), rules.end)
        finished += ended
        allowed = rules.allowed

    def merit(each: Hypothesis) -> float:
        return float(each.score / (len(history) + len(each.tokens) + 1) ** beam.length_penalty)

    # Logits that are not numbers leave no hypothesis at all.
    return max(finished, key=merit, default=Hypothesis((root,)))


def _stopped(tree: AudioTree, history: Sequence[int], text: Hypothesis, rules: Rules) -> Hypothesis | None:
    focus = [tree.focus(node) for node in text.nodes[:-1]]
    if count := looped_tokens(text.tokens, focus) or rewound_tokens(
        [*history, *text.tokens], focus, rules.first_frame
    ):
        return text.without_last(count)
    at_horizon = rules.horizon is not None and tree.focus(text.nodes[-1]) >= rules.horizon
    return text if at_horizon or len(text.tokens) >= rules.most_tokens else None


def _extend(
    tree: TokenTree, live: dict[int, Hypothesis], choices: list[tuple[int, int, float, float]], end: int
) -> tuple[dict[int, Hypothesis], list[Hypothesis]]:
    going = [(live[row].nodes[-1], token) for row, token, _, _ in choices if token != end]
    nodes = iter(tree.extend([parent for parent, _ in going], [token for _, token in going]))
    extended, ended = {}, []
    for index, (row, token, log_prob, score) in enumerate(choices):
        old = live[row]
        if token == end:
            ended.append(Hypothesis(old.nodes, old.tokens, old.probabilities, score))
        else:
            probabilities = (*old.probabilities, math.exp(log_prob))
            extended[index] = Hypothesis(
                (*old.nodes, next(nodes)), (*old.tokens, token), probabilities, score
            )
    return extended, ended
