"""Tells a better reading of a caption from an invention or a loop."""

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from captiond.streaming.second_pass.alignment import letters
from captiond.streaming.text.words import TimedWord, geometric_mean, join_words

_LONGEST_PHRASE = 8  # words
_LOOP_WORDS = 3  # repeated, beyond those that the caption repeats
_SPARE_LETTERS = 25
# Unrelated sentences share about a fifth of their letters, and even a bad mishearing shares more.
_RELATED = 0.3
_SHORT_LETTERS = 20
_SURE = 0.5


def is_plausible(old: Sequence[TimedWord], new: Sequence[TimedWord]) -> bool:
    before, after = letters(join_words(old)), letters(join_words(new))
    if not after or len(after) > 2 * len(before) + _SPARE_LETTERS:
        return False
    if _repeated_words(new) >= _repeated_words(old) + _LOOP_WORDS:
        return False
    if Levenshtein.normalized_similarity(before, after) >= _RELATED:
        return True
    # A few words may be wholly misheard, and a number in digits shares no letter with its name.
    comparable = len(before) >= _SHORT_LETTERS and not any(map(str.isdigit, before + after))
    return not comparable and geometric_mean(word.confidence for word in new) >= _SURE


def _repeated_words(words: Sequence[TimedWord]) -> int:
    """The longest run of words that only says again the phrase just before it."""
    texts, longest = [letters(word.text) for word in words], 0
    for phrase in range(1, _LONGEST_PHRASE + 1):
        run = 0
        for earlier, text in zip(texts, texts[phrase:], strict=False):
            run = run + 1 if text == earlier else 0
            if run >= phrase:
                longest = max(longest, run)
    return longest
