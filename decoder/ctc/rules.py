"""What the beam kernel is told about its alphabet and its pruning."""

from dataclasses import dataclass
from typing import NamedTuple


class Label(NamedTuple):
    """One column of the logits.

    Attributes:
        letters: What the token adds to a word.
        symbol: Columns with one symbol are the same token, as far as CTC's repeats go.
        silent: The token acts as the blank.
        opens_word: The token ends the word before it.
        breaks_next: The next token that the search appends, to any hypothesis, opens a word.
            This is how pyctcdecode treats a piece that ends in a word boundary.
    """

    letters: str
    symbol: int
    silent: bool = False
    opens_word: bool = False
    breaks_next: bool = False


@dataclass(frozen=True, kw_only=True)
class Rules:
    """How hypotheses are pruned and merged.

    Attributes:
        width: The most hypotheses that outlive a frame.
        token_floor: Tokens with a lower log-probability are not tried, unless they are the frame's best.
        margin: Hypotheses that trail the best by more than this are dropped.
        recombine: Of hypotheses that differ only in words the scorer has forgotten, keep the best.
        likeliest_times: Paths that merge keep the times of the likeliest; otherwise those of the last.
    """

    width: int
    token_floor: float
    margin: float
    recombine: bool
    likeliest_times: bool
