"""The result of transcribing a recording, and how its words are split into sentences."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from captiond.decoder.config import Beam, Greedy
from captiond.errors import AudioError, UsageError
from captiond.models.types import SAMPLE_RATE
from captiond.streaming.text.captions import seconds
from captiond.streaming.text.casing import Casing, ends_sentence, is_closing_mark, with_mark
from captiond.streaming.text.words import TimedWord, geometric_mean, join_words

# Without punctuation, pauses are all there is to go by.
_UNPUNCTUATED_GAP_S = 0.6
# Keeps memory flat for a speaker, or a model, that never ends a sentence.
_MOST_WORDS = 1000


@dataclass(frozen=True)
class SentenceConfig:
    """Where to end a sentence, besides at its punctuation.

    Attributes:
        max_words: After this many words.
        silence_gap: At a silence of this many seconds. For unpunctuated models it defaults to 0.6.
        max_duration: Before a word that would make it last more than this many seconds.
    """

    max_words: int | None = None
    silence_gap: float | None = None
    max_duration: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not value > 0:
                raise UsageError(f"{name} is {value}; use a number above 0, or None")


@dataclass(frozen=True)
class DecodingConfig:
    decoding: Greedy | Beam = field(default_factory=Greedy)
    sentence: SentenceConfig = field(default_factory=SentenceConfig)

    def __post_init__(self) -> None:
        if not isinstance(self.decoding, Greedy | Beam):
            raise UsageError(f"decoding is {self.decoding!r}; use Greedy() or Beam()")


@dataclass(frozen=True, slots=True)
class Token:
    """A piece of a word, timed in seconds. Confidence is 1 less the entropy, or Whisper's probability."""

    id: int
    text: str
    start: float
    duration: float
    confidence: float

    @property
    def end(self) -> float:
        return self.start + self.duration


@dataclass(frozen=True)
class Sentence:
    """Its confidence is the geometric mean of its tokens'."""

    text: str
    start: float
    end: float
    confidence: float
    tokens: list[Token]

    @property
    def duration(self) -> float:
        return self.end - self.start


@dataclass(frozen=True)
class Transcription:
    text: str
    sentences: list[Sentence]

    @property
    def tokens(self) -> list[Token]:
        return [token for sentence in self.sentences for token in sentence.tokens]


def split_sentences(
    words: Iterable[TimedWord], config: SentenceConfig, casing: Casing
) -> Iterator[list[TimedWord]]:
    """Group words into sentences, in the case that readers see."""
    gap_s = config.silence_gap or (None if casing.punctuated else _UNPUNCTUATED_GAP_S)
    sentence: list[TimedWord] = []
    failure = None
    try:
        for word in words:
            if sentence and is_closing_mark(word):
                sentence[-1] = with_mark(sentence[-1], word)
                continue
            opens = not sentence or ends_sentence(sentence[-1])
            opens = opens or (gap_s is not None and word.start - sentence[-1].end >= gap_s * SAMPLE_RATE)
            if sentence and (opens or _is_full(sentence, word, config)):
                yield sentence
                sentence = []
            sentence.append(casing.apply(word, opens_sentence=opens))
    except AudioError as error:
        failure = error  # The words before a break in the file are kept.
    if sentence:
        yield sentence
    if failure:
        raise failure


def _is_full(sentence: Sequence[TimedWord], word: TimedWord, config: SentenceConfig) -> bool:
    if config.max_duration is not None and word.end - sentence[0].start > config.max_duration * SAMPLE_RATE:
        return True
    return len(sentence) >= (config.max_words or _MOST_WORDS)


def make_transcription(sentences: Iterable[Sequence[TimedWord]]) -> Transcription:
    made, text = [], []
    for words in sentences:
        tokens = [token for word in words for token in _shown_tokens(word)]
        confidence = geometric_mean(token.confidence for token in tokens)
        made.append(
            Sentence(join_words(words), seconds(words[0].start), seconds(words[-1].end), confidence, tokens)
        )
        text += [" " * words[0].spaced, made[-1].text]
    return Transcription("".join(text).lstrip(), made)


def _shown_tokens(word: TimedWord) -> Iterator[Token]:
    """The word's tokens, sharing out its text as shown, so that they join to the sentence's text."""
    rest, space = word.text, " " * word.spaced
    for index, token in enumerate(word.tokens, 1):
        length = len(rest) if index == len(word.tokens) else len(token.text.strip())
        text, rest, space = space + rest[:length], rest[length:], ""
        yield Token(token.id, text, seconds(token.start), seconds(token.end - token.start), token.confidence)
