"""Finds where a reading stops following the audio. From there it is read afresh."""

from collections.abc import Callable, Sequence

from captiond.decoder.scoring.folding import fold
from captiond.models.types import SAMPLE_RATE
from captiond.streaming.text.casing import ends_sentence
from captiond.streaming.text.words import TimedWord

# So much speech without a word means that the decoder has skipped it, or has stopped early.
_SKIPPED = int(1.7 * SAMPLE_RATE)
_RUN = 3  # words
_INSTANT = SAMPLE_RATE // 8
_PAUSE = int(0.3 * SAMPLE_RATE)


def find_skip(
    words: Sequence[TimedWord], start: int, end: int, speech_between: Callable[[int, int], int]
) -> tuple[int, int] | None:
    """How many words come before the first speech between these times that has none, and where that ends."""
    ends, starts = [start, *(word.end for word in words)], [*(word.start for word in words), end]
    for count, gap in enumerate(zip(ends, starts, strict=True)):
        if gap[1] - gap[0] >= _SKIPPED and speech_between(*gap) >= _SKIPPED:
            return count, gap[1]
    return None


def find_soundless(words: Sequence[TimedWord]) -> int | None:
    """How many words come before the first run that has next to no audio of its own."""
    runs = enumerate(zip(words, words[_RUN - 1 :], strict=False))
    return next((count for count, (first, last) in runs if last.end - first.start < _INSTANT), None)


def find_repeat(kept: Sequence[TimedWord], words: Sequence[TimedWord]) -> int | None:
    """How many words come before a sentence that begins like an earlier one of the window.

    The decoder cannot tell two such sentences apart, and goes on to write too many of them, or too few.
    """
    every = [*kept, *words]
    texts = [fold(word.text) for word in every]
    seen = set()
    for at in range(len(every) - _RUN + 1):
        if at and not ends_sentence(every[at - 1]) and every[at].start - every[at - 1].end < _PAUSE:
            continue
        opening = tuple(texts[at : at + _RUN])
        if opening in seen and at >= len(kept) and len(set(opening)) > 1:
            return at - len(kept)
        seen.add(opening)
    return None
