"""Where a punctuated caption ends: at a sentence, or else at a phrase."""

from collections.abc import Sequence
from itertools import pairwise

from rich.cells import cell_len

from captiond.models.types import SAMPLE_RATE
from captiond.streaming.languages import primary
from captiond.streaming.text.casing import ends_sentence
from captiond.streaming.text.words import TimedWord, join_words

# Sizes are in columns; a slow speaker's seconds count as columns too.
_LARGEST = 84  # two lines
_COLUMNS_PER_SECOND = 12
# How large a caption must be to end at each kind of place.
_AT_SENTENCE, _AT_CLAUSE, _AT_PHRASE, _AT_WORD, _NEVER = 0, 32, 50, 68, 1000
# A final takes the words after it off the screen for an instant, so each such word asks for a larger caption.
_PER_WORD_ERASED = 22
_PAUSE, _LONG_PAUSE = SAMPLE_RATE // 4, SAMPLE_RATE
_SURE_STOP = 0.6
_CLAUSE_MARKS = tuple(",;:\u2014\u3001\uff0c\uff1b\u060c")
# Conjunctions, prepositions and articles: a phrase begins with them, and does not end with them.
_LEADING = {
    "en": "a an and as at because but by for from if in into of on or so than the to when where which with",
    "de": "aber als am bei dass dem den der des die ein eine für im in mit oder und von weil wenn zum zur",
    "es": "a al con cuando de del el en la las los o para pero por porque que si un una y",
    "fr": "à au avec dans de des du en et la le les mais ou par parce pour que qui un une",
    "it": "a che con da del della di e il in la le ma o per perché un una",
    "nl": "als de een en het maar met of omdat van want",
    "pt": "a as com da de do e em mas o os ou para por porque que um uma",
}
_LEADING_WORDS = {language: frozenset(words.split()) for language, words in _LEADING.items()}


def leads_on(word: TimedWord, language: str) -> bool:
    """It is a word such as "and", which says nothing until the next comes."""
    return word.text.rstrip(".,\u2026").casefold() in _LEADING_WORDS.get(primary(language), ())


def splits_term(word: TimedWord, following: TimedWord) -> bool:
    return word.verbatim and following.verbatim


def find_break(words: Sequence[TimedWord], stable: int, shown: int, agreed: int, language: str) -> int | None:
    """After how many of the open caption's words it should end, if it should.

    The first `stable` belong to it already, the first `shown` are on the screen, and two readings have
    `agreed` on so many. A word must follow a break, since it is the next word that decides the punctuation.
    """
    counts = [
        count
        for count in range(max(stable, 1), len(words))
        if count == max(stable, 1) or _size(words[:count]) <= _LARGEST
    ]

    def surplus(count: int) -> float:
        if count >= agreed and _may_lose_its_stop(words[count - 1]):
            return -_NEVER
        erased = max(0, shown - count)
        return _size(words[:count]) - _needed(words, count, language) - _PER_WORD_ERASED * erased

    if ready := [count for count in counts if surplus(count) >= 0]:
        return min(ready, key=lambda count: _needed(words, count, language))
    return max(counts, key=surplus) if counts and _size(words) > _LARGEST else None


def _needed(words: Sequence[TimedWord], count: int, language: str) -> int:
    word, following = words[count - 1], words[count]
    if ends_sentence(word):
        return _NEVER if count == 1 and leads_on(word, language) else _AT_SENTENCE
    if leads_on(word, language) or splits_term(word, following):
        return _NEVER
    if word.text.endswith(_CLAUSE_MARKS):
        return _AT_CLAUSE
    return _AT_PHRASE if leads_on(following, language) or following.start - word.end >= _PAUSE else _AT_WORD


def _may_lose_its_stop(word: TimedWord) -> bool:
    return ends_sentence(word) and any(token.confidence < _SURE_STOP for token in word.tokens[-1:])


def _size(words: Sequence[TimedWord]) -> float:
    waited = sum(max(0, b.start - a.end - _LONG_PAUSE) for a, b in pairwise(words))
    seconds = (words[-1].end - words[0].start - waited) / SAMPLE_RATE
    return max(cell_len(join_words(words)), _COLUMNS_PER_SECOND * seconds)
