"""The choice of search."""

import math
from dataclasses import dataclass

from captiond.errors import UsageError

MAX_BEAM_SIZE = 1000
MAX_CANDIDATES = 10_000


@dataclass(frozen=True)
class Greedy:
    """Take the likeliest symbol at every step."""


@dataclass(frozen=True)
class Beam:
    """Keep several hypotheses. CTC heads use only `beam_size`.

    Attributes:
        beam_size: How many hypotheses stay alive.
        length_penalty: The winner has the best `score / length ** length_penalty`.
        patience: A transducer keeps `beam_size * patience` finished candidates.
        duration_reward: TDT only: the weight of the duration's log-probability against the token's.
    """

    beam_size: int = 5
    length_penalty: float = 1.0
    patience: float = 1.0
    duration_reward: float = 0.7

    def __post_init__(self) -> None:
        if not isinstance(self.beam_size, int) or not 1 <= self.beam_size <= MAX_BEAM_SIZE:
            raise UsageError(f"beam size is {self.beam_size!r}; use a whole number from 1 to {MAX_BEAM_SIZE}")
        if not 0 <= self.length_penalty < math.inf:
            raise UsageError(f"length_penalty is {self.length_penalty}; use 0 or more")
        if not 0 < self.patience <= (most := MAX_CANDIDATES / self.beam_size):
            raise UsageError(f"patience is {self.patience}; use more than 0 and at most {most:g}")
        if not 0 <= self.duration_reward <= 1:
            raise UsageError(f"duration_reward is {self.duration_reward}; use a value from 0 to 1")
