"""Makes a model's words read as prose: capitals, and where sentences end."""

import re
from dataclasses import replace

from captiond.decoder.types import Alphabet
from captiond.streaming.text.words import TimedWord

_SENTENCE_END = re.compile("[.?!\u2026\u3002\uff01\uff1f\u061f\u0964][\"')\\]\u00bb\u201d\u2019]*$")
_ABBREVIATION = re.compile(r"(?i:mr|mrs|ms|dr|prof|st|vs|fig|eq|cf|(\w\.)+\w)\.|[A-HJ-Z]\.")
_CLOSING = re.compile("[.,;:?!%)\\]\u2026\u3001\u3002\uff01\uff0c\uff1f]+")
_FIRST_PERSON = re.compile(r"i('(m|d|ll|ve))?\W*")


def ends_sentence(word: TimedWord) -> bool:
    return closes_sentence(word.text)


def closes_sentence(word: str) -> bool:
    return bool(_SENTENCE_END.search(word)) and not _ABBREVIATION.fullmatch(word)


def is_closing_mark(word: TimedWord) -> bool:
    """Punctuation that the model set apart, but that belongs to the word before."""
    return bool(_CLOSING.fullmatch(word.text))


def with_mark(word: TimedWord, mark: TimedWord) -> TimedWord:
    return replace(word, text=word.text + mark.text, tokens=word.tokens + mark.tokens)


class Casing:
    """Sentence case for models that write in one case only. Other models' capitals are left alone."""

    def __init__(self, alphabet: Alphabet) -> None:
        letters = "".join(alphabet.pieces)
        self._one_case = letters in (letters.upper(), letters.lower())
        self._english = letters.isascii()
        self.punctuated = any(_SENTENCE_END.search(piece) for piece in alphabet.pieces)

    def apply(self, word: TimedWord, *, opens_sentence: bool) -> TimedWord:
        if word.verbatim:
            # A term such as "pH" keeps its spelling even here; one such as "entropy" does not.
            capitalise = opens_sentence and word.text.islower()
            return replace(word, text=word.text.capitalize()) if capitalise else word
        if not self._one_case:
            return word
        text = word.text.lower()
        if opens_sentence or (self._english and _FIRST_PERSON.fullmatch(text)):
            text = text.capitalize()
        return replace(word, text=text)
