"""Tells a decoder that repeats itself from a speaker who does.

Each token's *focus* is the frame that the decoder attended to when it chose it. For words that were said
again, the focus has moved on.
"""

from collections.abc import Sequence
from itertools import groupby, takewhile
from operator import eq
from statistics import median

_LONGEST_PERIOD = 48
# Numbers and spelled-out words repeat a token or two within one short sound.
_LEAST_TOKENS = 6
_FRAMES_PER_TOKEN = 2  # Nobody speaks faster.
_REWIND_FRAMES, _REWIND_TOKENS = 50, 3


def looped_tokens(tokens: Sequence[int], focus: Sequence[int]) -> int:
    """How many tokens at the end only repeat those before them, with no audio of their own."""
    count = len(tokens)
    for period in range(1, min(_LONGEST_PERIOD, count // 2) + 1):
        if tokens[-1] != tokens[-1 - period]:
            continue
        copies = max(1, -(-_LEAST_TOKENS // period) - 1)
        repeats = range(count - copies * period, count)
        if repeats.start < period or any(tokens[index] != tokens[index - period] for index in repeats):
            continue
        if median(focus[index] - focus[index - period] for index in repeats) < _FRAMES_PER_TOKEN * period:
            return len(repeats)
    return 0


def rewound_tokens(text: Sequence[int], focus: Sequence[int], first_frame: int) -> int:
    """How many tokens at the end go back to audio that has its text already, and write some of that again.

    `focus` is of the last tokens of `text`, none of which should come from before `first_frame`.
    """
    recent = text[-_REWIND_TOKENS:]
    if not any(text[at : at + _REWIND_TOKENS] == recent for at in range(len(text) - _REWIND_TOKENS)):
        return 0
    # By pairs, since one token alone, such as a comma, may look anywhere.
    reached = max([first_frame, *map(min, focus, focus[1:])])
    count = sum(1 for _ in takewhile(lambda frame: frame < reached - _REWIND_FRAMES, reversed(focus)))
    return count if count >= _REWIND_TOKENS else 0


def copies_at_end(tokens: Sequence[int]) -> tuple[int, int]:
    """How many times in a row the text ends with one run of tokens, and that run's length.

    This serves where there is no audio to go by. A stretch too short to be a loop counts as one copy.
    """
    best = (1, 1)
    for period in range(1, min(_LONGEST_PERIOD, len(tokens) // 2) + 1):
        repeated = sum(takewhile(bool, map(eq, reversed(tokens), reversed(tokens[:-period]))))
        if repeated >= _LEAST_TOKENS and repeated // period + 1 > best[0]:
            best = (repeated // period + 1, period)
    return best


def most_copies(tokens: Sequence[int]) -> int:
    """The most times in a row that any run of tokens comes, however short, with a part counted as a whole."""
    most = 1
    for period in range(1, min(_LONGEST_PERIOD, len(tokens) // 2) + 1):
        for same, run in groupby(map(eq, tokens, tokens[period:])):
            if same and (repeated := len(list(run))) >= period:
                most = max(most, -(-repeated // period) + 1)
    return most
