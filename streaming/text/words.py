"""Joins tokens into words."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from captiond.decoder.scoring.folding import UNSPACED

# Thai and Lao write these vowels before their consonant, and those after it.
_LEADING_VOWELS = "\u0e40\u0e41\u0e42\u0e43\u0e44\u0ec0\u0ec1\u0ec2\u0ec3\u0ec4"
_TRAILING_VOWELS = "\u0e30\u0e32\u0e33\u0e45\u0e46\u0eb0\u0eb2\u0eb3"
_LONGEST_WORD = 64


@dataclass(frozen=True, slots=True)
class TimedToken:
    """Times are samples from the start of the stream. A space in `text` is a word boundary."""

    id: int
    text: str
    start: int
    end: int
    confidence: float
    byte: int | None = None  # if it is only part of a character


@dataclass(frozen=True, slots=True)
class TimedWord:
    """Times are samples from the start of the stream.

    Attributes:
        tokens: What spelled it, with the separators before it.
        spaced: A space goes before it.
        verbatim: It has the user's own spelling, so its capitals stay as they are.
    """

    text: str
    start: int
    end: int
    confidence: float
    tokens: tuple[TimedToken, ...] = ()
    spaced: bool = True
    verbatim: bool = False


def geometric_mean(values: Iterable[float]) -> float:
    logs = [math.log(max(value, 1e-10)) for value in values]
    return math.exp(sum(logs) / len(logs)) if logs else 0.0


def join_words(words: Iterable[TimedWord]) -> str:
    return "".join(" " * word.spaced + word.text for word in words).lstrip()


class WordBuilder:
    """A word is whole once a boundary follows it, which may be long after its last letter."""

    def __init__(self) -> None:
        self._held: list[TimedToken] = []
        self._bytes: list[TimedToken] = []  # of a character that is not whole yet
        self._length = 0
        self._spaced = True

    def feed(self, tokens: Iterable[TimedToken]) -> list[TimedWord]:
        words = []
        for token in self._whole_characters(tokens):
            if token.text.startswith(" "):
                words += self.flush()
                del self._held[:-_LONGEST_WORD]  # Separators alone must not pile up.
                self._spaced = True
            elif self._length and (self._length >= _LONGEST_WORD or self._splits_before(token.text)):
                words += self.flush()
                self._spaced = False
            self._held.append(token)
            self._length += len(token.text.strip())
        return words

    def peek(self, tokens: Sequence[TimedToken]) -> tuple[list[TimedWord], list[TimedWord]]:
        """The whole words that `tokens` would add, and the unfinished one after them, if any."""
        copy = WordBuilder()
        copy._held, copy._length, copy._spaced = list(self._held), self._length, self._spaced
        copy._bytes = list(self._bytes)
        return copy.feed(tokens), copy.flush()

    def flush(self) -> list[TimedWord]:
        """End the word in progress, if it has any letters."""
        if not self._length:
            return []
        tokens, self._held, self._length = tuple(self._held), [], 0
        spelled = [token for token in tokens if token.text.strip()]
        text = "".join(token.text for token in spelled).strip()
        confidence = geometric_mean(token.confidence for token in spelled)
        end = max(token.end for token in spelled)
        word = TimedWord(text, spelled[0].start, end, confidence, tokens, self._spaced)
        self._spaced = not UNSPACED.search(text)
        return [word]

    def _whole_characters(self, tokens: Iterable[TimedToken]) -> Iterator[TimedToken]:
        """Each character that is spelled in bytes becomes one token. Bytes that spell none are left out."""
        for token in tokens:
            if token.byte is None:
                self._bytes = []
                yield token
                continue
            parts = self._bytes = [*self._bytes[-3:], token]
            if text := bytes(part.byte or 0 for part in parts).decode(errors="ignore"):
                parts, self._bytes = parts[-len(text.encode()) :], []
                confidence = geometric_mean(part.confidence for part in parts)
                yield TimedToken(parts[0].id, text, parts[0].start, token.end, confidence)

    def _splits_before(self, text: str) -> bool:
        """Without spaces, each token is a word, unless that would part a letter from its vowel or mark."""
        before = "".join(token.text for token in self._held)
        if not text or not text[0].isalnum():
            return False
        if text[0] in _TRAILING_VOWELS or before[-1] in _LEADING_VOWELS:
            return False
        return bool(UNSPACED.match(text) or UNSPACED.search(before))
