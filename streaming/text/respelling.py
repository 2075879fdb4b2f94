"""Shows glossary terms as the user wrote them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from captiond.decoder.scoring.folding import fold
from captiond.decoder.scoring.terms import Term
from captiond.streaming.text.casing import ends_sentence
from captiond.streaming.text.words import TimedWord, geometric_mean

_POSSESSIVE = "'s"
_OPENING_MARKS, _CLOSING_MARKS = re.compile(r"^\W*"), re.compile(r"\W*$")


class TermIndex:
    """Terms by their folded forms. Never changes, so streams can share it."""

    def __init__(self, terms: Sequence[Term] = ()) -> None:
        self._spellings = {form: term.text for term in reversed(terms) for form in term.forms()}
        # A term's own spelling outranks another term's "sounds like".
        self._spellings |= {_folded(term.text): term.text for term in reversed(terms)}
        self._beginnings = {
            form[:index] for form in self._spellings for index, letter in enumerate(form) if letter == " "
        }

    def spelling(self, heard: str) -> str | None:
        if heard in self._spellings:
            return self._spellings[heard]
        owner = self._spellings.get(heard.removesuffix(_POSSESSIVE))
        return None if owner is None else owner + _POSSESSIVE

    def begins_phrase(self, heard: str) -> bool:
        return heard in self._beginnings


class Respeller:
    """Replaces the longest term at each word. It holds words back only while they may become a phrase.

    Attributes:
        index: May be replaced at any time.
    """

    def __init__(self, index: TermIndex) -> None:
        self.index = index
        self._held: list[TimedWord] = []

    def feed(self, words: Iterable[TimedWord]) -> list[TimedWord]:
        """The words whose spelling is now certain."""
        ready, self._held = self._respell([*self._held, *words], more_to_come=True)
        return ready

    def peek(self, words: Iterable[TimedWord]) -> list[TimedWord]:
        """The held words and these, as they would be shown if nothing followed."""
        return self._respell([*self._held, *words], more_to_come=False)[0]

    def flush(self) -> list[TimedWord]:
        ready, self._held = self.peek(()), []
        return ready

    def _respell(
        self, words: list[TimedWord], *, more_to_come: bool
    ) -> tuple[list[TimedWord], list[TimedWord]]:
        ready, first = [], 0
        while first < len(words):
            stop, spelling, may_grow = self._longest_term(words, first)
            if may_grow and more_to_come:
                break
            ready += [words[first]] if spelling is None else _as_term(words[first:stop], spelling)
            first = stop
        return ready, words[first:]

    def _longest_term(self, words: list[TimedWord], first: int) -> tuple[int, str | None, bool]:
        """Where it stops, its spelling if there is one, and whether later words could make a longer one."""
        stop, spelling, heard = first + 1, None, ""
        for last in range(first, len(words)):
            folded = _folded(words[last].text)
            if not folded:
                return stop, spelling, False
            heard = f"{heard} {folded}".lstrip()
            if found := self.index.spelling(heard):
                stop, spelling = last + 1, found
            if ends_sentence(words[last]) or not self.index.begins_phrase(heard):
                return stop, spelling, False
        return stop, spelling, True


def _folded(text: str) -> str:
    return " ".join(fold(text).split())


def _marks(pattern: re.Pattern[str], text: str) -> str:
    return "".join(mark for found in pattern.findall(text) for mark in found if not fold(mark))


def _as_term(words: Sequence[TimedWord], spelling: str) -> list[TimedWord]:
    """The term inside the punctuation that the model put around it, word for word if the counts agree."""
    before = _marks(_OPENING_MARKS, words[0].text).removesuffix(_marks(_OPENING_MARKS, spelling))
    after = _marks(_CLOSING_MARKS, words[-1].text).removeprefix(_marks(_CLOSING_MARKS, spelling))
    text = before + spelling + after
    if len(parts := text.split()) == len(words):
        return [replace(word, text=part, verbatim=True) for word, part in zip(words, parts, strict=True)]
    whole = replace(
        words[0],
        text=text,
        end=words[-1].end,
        confidence=geometric_mean(word.confidence for word in words),
        tokens=tuple(token for word in words for token in word.tokens),
        verbatim=True,
    )
    return [whole]
