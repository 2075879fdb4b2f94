"""Finds the words whose translation is fixed, and holds a model to it.

Such words are names, a glossary's terms, and words with letters that the model cannot read.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import count, pairwise
from typing import NamedTuple

from captiond.decoder.scoring.folding import UNSPACED
from captiond.decoder.scoring.terms import Term
from captiond.models.translation.pairs import ANY, variants_of

# With the accents and the vowel signs of Indian scripts, which Unicode does not count as letters.
_LETTER = rf"(?:(?!{UNSPACED.pattern})[\w\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
# Hyphens count as spaces.
_UNIT = re.compile(rf"{_LETTER}+|[^\s\-\u2010-\u2013]")
_TITLE = re.compile(
    r"(?:Mrs?|Ms|Dr|Prof|Sra?|Mme)\.?|Miss|Professor(?:in)?|Herrn?|Frau|Monsieur|Madame|Señora?"
)
# Models that write Cyrillic may give their own letter of the same shape.
_PLACEHOLDER = re.compile(r"[X\N{CYRILLIC CAPITAL LETTER HA}] ?(\d+)")
# A longer term may stand in a compound, or take an ending.
_SHORT_LETTERS = 4


class Fixed(NamedTuple):
    """`text[start:stop]` must come out as `translation`."""

    start: int
    stop: int
    translation: str


class Phrases:
    """Terms, which match in any case, and names, which match only in their own."""

    def __init__(self, entries: Iterable[tuple[str, str | None]]) -> None:
        """Each phrase comes with its translation, or None if it is a name."""
        self._names: set[tuple[str, ...]] = set()
        self._terms: dict[tuple[str, ...], str] = {}
        for phrase, translation in entries:
            if translation is None:
                self._names.add(tuple(_UNIT.findall(phrase)))
            else:
                self._terms[tuple(_UNIT.findall(phrase.casefold()))] = translation
        self._longest = max(map(len, (*self._names, *self._terms)), default=0)

    def find(self, text: str) -> Iterator[Fixed]:
        units = list(_UNIT.finditer(text))
        for first, unit in enumerate(units):
            phrase: tuple[str, ...] = ()
            for last in units[first : first + self._longest]:
                phrase += (last[0],)
                if translation := self._terms.get(tuple(word.casefold() for word in phrase)):
                    yield Fixed(unit.start(), last.end(), translation)
                elif phrase in self._names:
                    yield Fixed(unit.start(), last.end(), text[unit.start() : last.end()])


@lru_cache(maxsize=16)
def glossary_phrases(glossary: tuple[Term, ...], source: str, target: str) -> Phrases:
    def entries() -> Iterator[tuple[str, str | None]]:
        codes = [*variants_of(target), ANY]
        for term in glossary:
            given = dict(term.translations)
            translation = next((given[code] for code in codes if code in given), None)
            if translation or _is_name(term.text, source):
                yield term.text, translation

    return Phrases(entries())


def _is_name(term: str, source: str) -> bool:
    """Its first and last words have capitals. "Fourier transform" is no name, nor in German is "Entropie"."""
    words = term.split()
    if source.partition("-")[0] == "de" and len(words) == 1:
        return term[1:] != term[1:].lower()
    return all(word != word.lower() for word in words[:1] + words[-1:])


def titled_names(text: str) -> Iterator[Fixed]:
    """The "Green" of "Professor Green"."""
    for title, word in pairwise(re.finditer(r"\S+", text)):
        name = _UNIT.match(text, word.start())
        if _TITLE.fullmatch(title[0]) and name and name[0].istitle() and not _TITLE.fullmatch(word[0]):
            yield Fixed(name.start(), name.end(), name[0])


def unreadable_words(text: str, is_readable: Callable[[str], bool]) -> Iterator[Fixed]:
    """A model would drop the letters that it lacks. A Chinese character is only part of a word."""
    if not is_readable(text):
        for unit in _UNIT.finditer(text):
            if not UNSPACED.match(unit[0]) and not is_readable(unit[0]):
                yield Fixed(unit.start(), unit.end(), unit[0])


def without_overlaps(found: Iterable[Fixed]) -> list[Fixed]:
    """The longest win, and of equal ones the first that was found."""
    kept: list[Fixed] = []
    for each in sorted(found, key=lambda each: each.start - each.stop):
        if all(each.stop <= other.start or other.stop <= each.start for other in kept):
            kept.append(each)
    return sorted(kept)


def translate_keeping(text: str, fixed: Sequence[Fixed], translate: Callable[[str], str]) -> str:
    """A model writes best from the real words, and mostly keeps names, so placeholders come second.

    What no attempt keeps is added in brackets.
    """
    best = translate(text)
    if lost := _lost(best, fixed):
        # Hiding some words may change how the others come out, so then all are hidden.
        for hidden in dict.fromkeys(
            (tuple(each for each in fixed if each.translation in lost), tuple(fixed))
        ):
            other = _with_placeholders(text, hidden, translate)
            if len(still := _lost(other, fixed)) < len(lost):
                best, lost = other, still
            if not lost:
                break
    return f"{best} ({', '.join(lost)})" if lost else best


def _lost(translation: str, fixed: Sequence[Fixed]) -> list[str]:
    def holds(wanted: str) -> bool:
        pattern = re.escape(wanted.casefold())
        if len(wanted) <= _SHORT_LETTERS and re.fullmatch(f"{_LETTER}+", wanted):
            pattern = f"(?<!{_LETTER}){pattern}s?(?!{_LETTER})"
        return re.search(pattern, translation.casefold()) is not None

    return [wanted for wanted in dict.fromkeys(each.translation for each in fixed) if not holds(wanted)]


def _with_placeholders(text: str, fixed: Sequence[Fixed], translate: Callable[[str], str]) -> str:
    capital = text[0].isupper()
    numbers = (str(number) for number in count(1) if f"X{number}" not in text)
    number_of = dict(zip(dict.fromkeys(each.translation for each in fixed), numbers, strict=False))
    for start, stop, translation in reversed(fixed):
        before, after = " " * text[:start][-1:].isalnum(), " " * text[stop : stop + 1].isalnum()
        text = f"{text[:start]}{before}X{number_of[translation]}{after}{text[stop:]}"
    wanted = {number: translation for translation, number in number_of.items()}

    def restore(found: re.Match[str]) -> str:
        word = wanted.get(found[1], found[0])
        return word.capitalize() if capital and found.start() == 0 and word.islower() else word

    return _PLACEHOLDER.sub(restore, translate(text))
