"""Compares captions with what was said."""

import re
from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein


def plain_words(text: str) -> list[str]:
    """Without case or punctuation, which are not counted as errors."""
    return re.findall(r"\w+(?:'\w+)*", text.casefold().replace("\u2019", "'"))


def word_errors(said: Sequence[str], heard: Sequence[str]) -> int:
    return Levenshtein.distance(said, heard)
