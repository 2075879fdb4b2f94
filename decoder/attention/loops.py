"""Tells a decoder that repeats itself from a speaker who does.

Each token's *focus* is the frame that the decoder attended to when it chose it. For words that were said
again, the focus has moved on.
"""

from collections.abc import Sequence
from itertools import takewhile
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
