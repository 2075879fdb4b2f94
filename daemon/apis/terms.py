"""Turns the hints that clients send into glossary terms."""

import re
from collections.abc import Iterable, Iterator

from captiond.decoder.scoring.terms import MAX_WEIGHT, Term
from captiond.errors import UsageError
from captiond.streaming.glossary.lines import MAX_TERM_LETTERS, visible

MAX_TERMS = 1000
# Whisper itself reads only the end of a long prompt.
_PROMPT_CHARACTERS = 2000
_SENTENCE_END = re.compile(r"[.?!:]+(?:\s+|$)|[\n\u3002]")
_ITEM_END = re.compile(r"[,;\u3001\uff0c]")
_WORD = re.compile(r"\w+(?:['\u2019-]\w+)*")
_MOST_ITEM_WORDS = 3
_LEAST_LETTERS = 5
_PROSE_WEIGHT = 0.5


def terms_of(phrases: Iterable[str], *, weighted: bool = False) -> list[Term]:
    """If `weighted`, a phrase may end in a colon and a number.

    Raises:
        UsageError: There are too many, or one is too long.
    """
    terms: dict[Term, None] = {}
    for phrase in phrases:
        weight = 1.0
        if weighted and (found := re.fullmatch(r"(.*):(-?[0-9]{1,9}(?:\.[0-9]*)?)", phrase)):
            phrase, weight = found[1], min(max(float(found[2]), 0.0), MAX_WEIGHT)
        if len(phrase) > MAX_TERM_LETTERS or len(terms) == MAX_TERMS:
            raise UsageError(f"send at most {MAX_TERMS} key terms, of up to {MAX_TERM_LETTERS} characters")
        if text := " ".join(visible(phrase).split()):
            terms[Term(text, weight)] = None
    return list(terms)


def terms_in_prompt(prompt: str) -> list[Term]:
    """A prompt is a list of terms, or prose that uses them. Most models cannot read it as Whisper would."""
    sentences = _SENTENCE_END.split(prompt[-_PROMPT_CHARACTERS:])
    found = (term for sentence in sentences for term in _terms_in(visible(sentence)))
    return list(dict.fromkeys(term for term in found if 1 < len(term.text) <= MAX_TERM_LETTERS))


def _terms_in(sentence: str) -> Iterator[Term]:
    items = [item.split() for item in _ITEM_END.split(sentence)]
    if all(len(words) <= _MOST_ITEM_WORDS for words in items):
        yield from (Term(" ".join(words).removeprefix("and ")) for words in items)
        return
    for place, word in enumerate(_WORD.findall(sentence)):
        if place == 0 and word.istitle():
            word = word.lower()
        if word != word.lower():
            yield Term(word)
        elif len(word) >= _LEAST_LETTERS:
            yield Term(word, _PROSE_WEIGHT)
