"""What the kernel needs to know of a head and of the search that was asked for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rules:
    """
    Attributes:
        tokens: How many token logits the joint gives, the blank included. Duration logits follow them.
        durations: The frame jumps of a TDT head; empty for RNNT.
        width: How many hypotheses are extended at once, each by as many tokens and durations. 1 is greedy.
        candidates: How many hypotheses may wait for any one frame.
        margin: Hypotheses this many nats behind the leader are dropped.
        duration_weight: Multiplies a duration's log-probability; a token's counts once.
        hold_frames: How long hypotheses may disagree before the best is committed.
    """

    tokens: int
    blank: int
    durations: tuple[int, ...]
    max_symbols: int
    width: int
    candidates: int
    margin: float
    length_penalty: float
    duration_weight: float
    hold_frames: int
