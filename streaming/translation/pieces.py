"""Cuts a text into pieces that a model can take, and joins their translations."""

import re
from collections.abc import Iterable
from itertools import pairwise

# Models learnt from single sentences, and drop a second. A short word before a stop may be "Dr" or "etc".
_AFTER_SENTENCE = re.compile(r"(?:(?<=[^\W\dA-Z]{4}\.)|(?<=[?!])) |(?<=[\u3002\uff01\uff1f])")
_BREAKS = (re.compile(r"[,;:.\u060c\u0964] |[\u3001\uff0c\uff1b]"), re.compile(" "))
_FULL_WIDTH = r"\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
_NEEDLESS_SPACE = re.compile(f"(?<=[{_FULL_WIDTH}]) (?=[{_FULL_WIDTH}])")


def sentences(text: str) -> list[str]:
    """`text` has single spaces."""
    ends = (found.end() for found in _AFTER_SENTENCE.finditer(text))
    cuts = [0, *(end for end in ends if not text[end : end + 1].islower()), len(text)]
    return [piece for start, stop in pairwise(cuts) if (piece := text[start:stop].strip())]


def halves(text: str) -> tuple[str, str]:
    """Cut near the middle: after a clause if there is one, or else between words, or else anywhere."""
    middle = cut = len(text) // 2
    for pattern in reversed(_BREAKS):
        near = (found.end() for found in pattern.finditer(text, len(text) // 5, len(text) * 4 // 5))
        cut = min(near, key=lambda place: abs(place - middle), default=cut)
    return text[:cut].strip(), text[cut:].strip()


def join(pieces: Iterable[str]) -> str:
    return _NEEDLESS_SPACE.sub("", " ".join(filter(None, pieces)))
