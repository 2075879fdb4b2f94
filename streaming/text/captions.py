"""Groups stable words into captions, and says what changed."""

from collections.abc import Iterable, Sequence

from captiond.models.types import SAMPLE_RATE
from captiond.protocol import Final, Partial, Word
from captiond.streaming.text.casing import Casing, ends_sentence, is_closing_mark, with_mark
from captiond.streaming.text.words import TimedWord, geometric_mean, join_words

_MAX_CHARACTERS = 84  # two lines
_MAX_SAMPLES = int(6.5 * SAMPLE_RATE)
_DUE_CHARACTERS = 50
_DUE_SAMPLES = 4 * SAMPLE_RATE
# A gap between words that ends a sentence. A model that punctuates needs less help.
_GAP_SAMPLES, _PUNCTUATED_GAP_SAMPLES = int(0.7 * SAMPLE_RATE), int(1.5 * SAMPLE_RATE)


def seconds(samples: int) -> float:
    return round(samples / SAMPLE_RATE, 3)


def make_final(seq: int, words: Sequence[TimedWord]) -> Final:
    timed = tuple(Word(w.text, seconds(w.start), seconds(w.end), round(w.confidence, 3)) for w in words)
    confidence = round(geometric_mean(word.confidence for word in words), 3)
    return Final(seq, join_words(words), timed[0].start, timed[-1].end, confidence, timed)


class CaptionBuilder:
    def __init__(self, casing: Casing) -> None:
        self._casing = casing
        self._gap = _PUNCTUATED_GAP_SAMPLES if casing.punctuated else _GAP_SAMPLES
        self._words: list[TimedWord] = []
        self._opens_sentence = True
        self._last_end = 0
        self._shown = Partial(seq=1, text="", stable=0)

    def add(self, words: Iterable[TimedWord]) -> list[Final]:
        """Take words that will not change. Captions end on punctuation, long gaps and length."""
        finals = []
        for word in words:
            if not is_closing_mark(word):
                finals += self._make_room(word)
                self.append(word)
            elif self._words:
                self._words[-1] = with_mark(self._words[-1], word)
            if self._words and ends_sentence(self._words[-1]):
                finals += self.close(sentence=True)
        return finals

    @property
    def words(self) -> Sequence[TimedWord]:
        """The stable words of the open caption."""
        return self._words

    def append(self, word: TimedWord) -> None:
        """Take a word that will not change, and leave the caption open."""
        self._words.append(self._casing.apply(word, opens_sentence=self._opens_sentence))
        self._opens_sentence, self._last_end = ends_sentence(word), word.end

    def close(self, *, sentence: bool) -> list[Final]:
        """End the caption. Unless the `sentence` ends too, the next one carries on without a capital."""
        self._opens_sentence |= sentence
        if not self._words:
            return []
        final = make_final(self._shown.seq, self._words)
        self._words, self._shown = [], Partial(seq=final.seq + 1, text="", stable=0)
        return [final]

    def is_due(self, tentative: Sequence[TimedWord]) -> bool:
        """With these words, the caption is long enough to end at the next good place."""
        words = [*self._words, *tentative]
        return bool(words) and (
            len(join_words(words)) >= _DUE_CHARACTERS or words[-1].end - words[0].start >= _DUE_SAMPLES
        )

    def show(self, tentative: Iterable[TimedWord]) -> list[Partial]:
        """The partial for the stable words and these, unless readers have it already."""
        words, opens_sentence, last_end = list(self._words), self._opens_sentence, self._last_end
        for word in tentative:
            if not is_closing_mark(word):
                opens_sentence |= word.start - last_end >= self._gap
                words.append(self._casing.apply(word, opens_sentence=opens_sentence))
                opens_sentence, last_end = ends_sentence(word), word.end
        partial = Partial(self._shown.seq, join_words(words), len(join_words(self._words)))
        if partial == self._shown:
            return []
        self._shown = partial
        return [partial]

    def _make_room(self, word: TimedWord) -> list[Final]:
        if word.start - self._last_end >= self._gap:
            return self.close(sentence=True)
        if not self._words:
            return []
        too_long = len(join_words([*self._words, word])) > _MAX_CHARACTERS
        if too_long or word.end - self._words[0].start > _MAX_SAMPLES:
            return self.close(sentence=False)
        return []
