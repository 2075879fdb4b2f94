"""Which captions to hear again next, and with how much of the audio around them. Times are seconds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from captiond.protocol import Final

# A caption waits this long for others to share its reading, since context is heard twice and paid for twice.
_WAIT_S = 8.0
_PAUSE_S = 3.0
# With its context, a stretch must fit one of Whisper's windows.
_LONGEST_S = 12.9
# A model misreads the edges of its audio, so those must lie in the context.
_LEAST_BEFORE_S, _MOST_BEFORE_S = 2.0, 4.5
_LEAST_AFTER_S, _MOST_AFTER_S = 1.2, 2.0
_LEAD_IN_S = 0.5
# A live model may take this long to show the first word after a pause.
_UNSHOWN_S = 2.0


@dataclass(frozen=True)
class Stretch:
    """The captions to correct, by `seq`, and the audio to read for them.

    No caption that is still to come begins before `quiet_until`.
    """

    seqs: tuple[int, ...]
    start: float
    end: float
    language: str | None
    quiet_until: float


def next_stretch(
    earlier: Sequence[Final], waiting: Sequence[Final], heard: float, *, speaking: bool, ending: bool
) -> Stretch | None:
    """Return a stretch that begins with the first waiting caption, if one is due.

    Args:
        earlier: The last captions before those that wait.
        waiting: The captions that have not been heard again, in order.
        heard: Where the audio ends.
        speaking: Another caption is under way.
        ending: No more audio will come for now.
    """
    if not waiting:
        return None
    first = waiting[0]
    paused = not speaking and heard - waiting[-1].end >= _PAUSE_S
    if not (ending or paused or heard - first.end >= _WAIT_S):
        return None

    def fits(caption: Final) -> bool:
        has_context = ending or heard - caption.end >= _LEAST_AFTER_S
        return has_context and caption.language == first.language and caption.end - first.start <= _LONGEST_S

    captions = [first, *takewhile(fits, waiting[1:])]
    end = min(heard, max(caption.end for caption in captions) + _MOST_AFTER_S)
    start = _context_start(earlier, min(caption.start for caption in captions))
    quiet_until = 0.0 if speaking else heard - _UNSHOWN_S
    return Stretch(tuple(caption.seq for caption in captions), start, end, first.language, quiet_until)


def _context_start(earlier: Sequence[Final], start: float) -> float:
    """The audio begins in the longest pause that leaves enough context, so that no word is cut."""
    words = [word for caption in earlier for word in caption.words]
    pauses = [
        (after.start - before.end, max((before.end + after.start) / 2, after.start - _LEAD_IN_S))
        for before, after in pairwise(words)
        if _LEAST_BEFORE_S <= start - after.start <= _MOST_BEFORE_S
    ]
    return max(0.0, max(pauses)[1] if pauses else start - _LEAST_BEFORE_S - _LEAD_IN_S)
