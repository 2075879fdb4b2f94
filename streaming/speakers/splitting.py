"""Divides a caption between two words, where the voice changes."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from captiond.models.types import SAMPLE_RATE
from captiond.protocol import Final, Word
from captiond.streaming.text.words import geometric_mean

# Neither word times nor changes are exact, so a likely place is worth this many seconds of distance.
_AFTER_SENTENCE_S, _AFTER_CLAUSE_S, _AT_EDGE_S = 0.5, 0.2, 0.3
_SENTENCE_MARKS, _CLAUSE_MARKS = tuple(".?!\u3002\uff01\uff1f\u061f\u0964"), tuple(",;\u3001\uff0c\u060c")


def split(final: Final, changes: Sequence[tuple[int, int]]) -> Iterator[tuple[int, Final]]:
    """Yield each part that has words, with the number of changes before it.

    A change lies between two samples. A caption without word times stays whole, and goes to its longest part.
    """
    gaps = [(first / SAMPLE_RATE, last / SAMPLE_RATE) for first, last in changes]
    if not gaps or not final.words:
        lengths = [b - a for a, b in pairwise([final.start, *(first for first, _ in gaps), final.end])]
        yield lengths.index(max(lengths)), final
        return
    words, offsets = final.words, _offsets(final)
    cuts = sorted(min(range(len(words) + 1), key=lambda at: _cost(words, at, *gap)) for gap in gaps)
    for index, (first, last) in enumerate(pairwise([0, *cuts, len(words)])):
        if first < last:
            yield index, _part(final, final.text[offsets[first] : offsets[last]].strip(), words[first:last])


def _cost(words: Sequence[Word], at: int, first_s: float, last_s: float) -> float:
    """Of cutting before word `at`, for a change between these times."""
    ended = words[at - 1] if at else None
    late = ended.end - last_s if ended else 0.0
    early = first_s - words[at].start if at < len(words) else 0.0
    distance = max(0.0, late, early)
    if ended and ended.text.endswith(_SENTENCE_MARKS):
        return distance - _AFTER_SENTENCE_S
    if ended is None or at == len(words):
        return distance - _AT_EDGE_S
    pause = min(words[at].start - ended.end, _AT_EDGE_S)
    return distance - max(pause, _AFTER_CLAUSE_S * ended.text.endswith(_CLAUSE_MARKS))


def _offsets(final: Final) -> list[int]:
    """Where each word begins in the text, and where the last ends. Not every language has spaces."""
    offsets, end = [], 0
    for word in final.words:
        offsets.append(final.text.index(word.text, end))
        end = offsets[-1] + len(word.text)
    return [*offsets, end]


def _part(final: Final, text: str, words: tuple[Word, ...]) -> Final:
    if words[0] is not final.words[0] and words[0].text.islower():  # Another speaker begins a sentence.
        capitalised = replace(words[0], text=words[0].text.capitalize())
        text, words = capitalised.text + text[len(words[0].text) :], (capitalised, *words[1:])
    confidence = round(geometric_mean(word.confidence for word in words), 3)
    return replace(
        final, text=text, start=words[0].start, end=words[-1].end, confidence=confidence, words=words
    )
