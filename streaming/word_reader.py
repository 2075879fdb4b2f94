"""From encoder frames to spoken words: the part that live captions and files share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from captiond.decoder.config import Beam, Greedy
from captiond.decoder.factory import open_search
from captiond.decoder.scoring.context import ATTENTION_WEIGHTS, DEFAULT_WEIGHTS, ScoringContext
from captiond.decoder.scoring.language_model import LanguageModel
from captiond.decoder.scoring.terms import Term
from captiond.decoder.transducer.search import TransducerSearch
from captiond.decoder.types import Emission, Floats, Search
from captiond.errors import UsageError
from captiond.models.load import SpeechModel
from captiond.models.types import SAMPLE_RATE, AcousticModel
from captiond.models.whisper.model import Whisper
from captiond.streaming.audio.voice import SpeechLog
from captiond.streaming.languages import AUTO, normalise, primary
from captiond.streaming.text.casing import is_closing_mark
from captiond.streaming.text.respelling import Respeller, TermIndex
from captiond.streaming.text.words import TimedToken, TimedWord, WordBuilder
from captiond.streaming.timeline import Timeline

_UNSURE = 0.8
_LATEST_MARK = 3 * SAMPLE_RATE  # A transducer may punctuate only once it has heard a long pause.


@dataclass(frozen=True)
class SearchSetup:
    """How to recognise: everything about a stream that is not its state.

    Attributes:
        spare_beam: Takes over from a greedy search if a glossary arrives; None where greedy was asked for.
        language: A normalised code; None leaves it to the model.
    """

    model: SpeechModel
    decoding: Greedy | Beam
    spare_beam: Beam | None = None
    language_model: LanguageModel | None = None
    scoring: ScoringContext | None = None
    term_index: TermIndex = field(default_factory=TermIndex)
    language: str | None = None

    @property
    def unspellable(self) -> list[str]:
        return list(self.scoring.unspellable) if self.scoring else []

    def with_language(self, code: str | None) -> "SearchSetup":
        """This setup for another language.

        Raises:
            UsageError: The model does not speak it.
        """
        if code is None or (language := normalise(code)) == AUTO:
            return replace(self, language=None)
        if primary(language) not in (known := self.model.languages):
            raise UsageError(
                f"the model has no language {language!r}; use {', '.join(sorted(known))}, or another --model"
            )
        return replace(self, language=language)

    def with_terms(self, terms: Sequence[Term]) -> "SearchSetup":
        """This setup with another glossary.

        Raises:
            UsageError: There are terms, and greedy search was asked for.
        """
        if not terms and self.language_model is None:
            return replace(self, scoring=None, term_index=TermIndex())
        decoding = self.decoding if isinstance(self.decoding, Beam) else self.spare_beam
        if decoding is None:
            raise UsageError("a glossary needs beam search; leave out --decoding greedy")
        weights = ATTENTION_WEIGHTS if isinstance(self.model, Whisper) else DEFAULT_WEIGHTS
        scoring = ScoringContext(self.model.alphabet, self.language_model, terms, weights)
        return replace(self, decoding=decoding, scoring=scoring, term_index=TermIndex(terms))


class WordReader:
    """Searches frames, and drops the words that lie more than `margin` samples from any speech."""

    def __init__(
        self, model: AcousticModel, setup: SearchSetup, speech: SpeechLog | None, margin: int
    ) -> None:
        self.timeline = Timeline(model)
        self.frames_read = 0
        self._model, self._setup = model, setup
        self._speech, self._margin = speech, margin
        self._builder = WordBuilder()
        self._respeller = Respeller(setup.term_index)
        self._last_end = 0
        self._narrowed = False
        self._committed = True  # Nothing has been heard since the last commit.
        self._search: Search
        self._decoding: Greedy | Beam
        self._open_search()

    def advance(self, frames: Floats) -> list[TimedWord]:
        """The words that these frames make certain."""
        self.frames_read += len(frames)
        emissions = self._search.advance(frames)
        self._committed = self._committed and not emissions and not self._search.peek(frames[:0])
        words = self._builder.feed(self._place(emissions))
        return self._respeller.feed(self._accept(words))

    def commit(self) -> list[TimedWord]:
        """Settle on the best reading so far, and end its last word."""
        words = self._builder.feed(self._place(self._search.commit())) + self._builder.flush()
        self._committed = True
        if self._decoding != self._setup.decoding:
            self._open_search()
        return self._respeller.feed(self._accept(words)) + self._respeller.flush()

    def peek(self, lookahead: Floats) -> tuple[list[TimedWord], list[TimedWord]]:
        """The best guess at the whole words to come, and at an unfinished one after them."""
        whole, unfinished = map(self._spoken, self._builder.peek(self._place(self._search.peek(lookahead))))
        words = self._respeller.peek(whole + unfinished)
        return (words[:-1], words[-1:]) if unfinished else (words, [])

    def narrow(self, narrowed: bool) -> None:
        self._narrowed = narrowed
        self._search.narrow(narrowed)

    def follow(self, setup: SearchSetup) -> None:
        """Take up another glossary. If that needs another kind of search, it waits for any word under way."""
        if setup is self._setup:
            return
        self._setup = setup
        self._respeller.index = setup.term_index
        if isinstance(self._search, TransducerSearch) and isinstance(setup.decoding, Beam):
            self._decoding = setup.decoding
            self._search.widen(setup.decoding)
        if self._decoding == setup.decoding:
            self._search.set_scoring(setup.scoring)
        elif self._committed:
            self._open_search()

    def _open_search(self) -> None:
        model, self._decoding = self._model, self._setup.decoding
        self._search = open_search(
            model.alphabet,
            self._decoding,
            frame_seconds=model.frame_samples / SAMPLE_RATE,
            transducer=model.transducer,
            scoring=self._setup.scoring,
        )
        self._search.narrow(self._narrowed)
        self._first_frame = self.frames_read

    def _place(self, emissions: Sequence[Emission]) -> list[TimedToken]:
        return self.timeline.place(replace(each, frame=self._first_frame + each.frame) for each in emissions)

    def _spoken(self, words: Sequence[TimedWord]) -> list[TimedWord]:
        speech, margin = self._speech, self._margin
        return [
            word
            for word in words
            if speech is None or speech.any_between(word.start - self._lateness(word), word.end + margin)
        ]

    def _lateness(self, word: TimedWord) -> int:
        """How long after speech a word may begin. CTC is never late, but makes unsure words of music."""
        if self._model.transducer and is_closing_mark(word):
            return _LATEST_MARK
        return self._margin if self._model.transducer or word.confidence >= _UNSURE else 0

    def _accept(self, words: Sequence[TimedWord]) -> list[TimedWord]:
        accepted = []
        for word in self._spoken(words):
            # A transducer may emit several words from one frame; their times must still not overlap.
            start = max(word.start, self._last_end)
            self._last_end = max(word.end, start)
            accepted.append(replace(word, start=start, end=self._last_end))
        return accepted
