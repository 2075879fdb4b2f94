"""Compares captions with what was said."""

import re
from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from captiond.decoder.scoring.folding import UNSPACED


def plain_words(text: str) -> list[str]:
    """Without case or punctuation, which are not counted as errors. Unspaced scripts go by characters."""
    spaced = UNSPACED.sub(r" \g<0> ", text.casefold().replace("\u2019", "'"))
    return re.findall(r"\w+(?:'\w+)*", spaced)


def word_errors(said: Sequence[str], heard: Sequence[str]) -> int:
    return Levenshtein.distance(said, heard)
