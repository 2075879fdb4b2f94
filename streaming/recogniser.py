"""A loaded model with the user's choices: one per process, shared by every room."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from captiond.decoder.config import Beam
from captiond.decoder.scoring.terms import Term
from captiond.decoder.types import Floats
from captiond.models.load import LoadedModel, open_model
from captiond.models.whisper.model import Whisper
from captiond.protocol import Final
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recording import read_words
from captiond.streaming.selection.choose import choose_model
from captiond.streaming.stream import RoomStream
from captiond.streaming.text.captions import make_final
from captiond.streaming.text.casing import Casing
from captiond.streaming.text.sentences import SentenceConfig, split_sentences
from captiond.streaming.vocabulary import Vocabulary, load_vocabulary, report_unspellable
from captiond.streaming.whisper.detection import LanguageDetector
from captiond.streaming.word_reader import SearchSetup


class Finals(Iterator[Final]):
    """A final for each sentence of a recording."""

    def __init__(self, setup: SearchSetup, audio: Iterable[Floats]) -> None:
        self._detector = LanguageDetector(setup.language)
        words = read_words(setup, audio, detector=self._detector)
        self._sentences = enumerate(split_sentences(words, SentenceConfig(), Casing(setup.model.alphabet)), 1)

    def __next__(self) -> Final:
        return make_final(*next(self._sentences))

    @property
    def language(self) -> str | None:
        """Known once the first final has come."""
        return self._detector.language


class Recogniser:
    def __init__(self, loaded: LoadedModel, options: RecognitionOptions, vocabulary: Vocabulary) -> None:
        self.model, self.name, self.description = loaded.model, loaded.name, loaded.description
        self._options = options
        ctc = not isinstance(self.model, Whisper) and self.model.transducer is None
        spare = options.search(ctc=ctc, biased=options.decoding != "greedy")
        self._setup = SearchSetup(
            self.model,
            options.search(ctc=ctc),
            spare_beam=spare if isinstance(spare, Beam) else None,
            language_model=vocabulary.language_model,
        )
        self._setup = self._setup.with_terms(vocabulary.terms).with_language(options.language)
        report_unspellable(self._setup.unspellable)

    def setup(self) -> SearchSetup:
        return self._setup

    def stream(self, terms: Sequence[Term] = (), language: str | None = None) -> RoomStream:
        setup = self._setup.with_terms(terms).with_language(language or self._options.language)
        return RoomStream(setup, self._options.latency)

    def transcribe(self, audio: Iterable[Floats]) -> Finals:
        return Finals(self._setup, audio)


def load_recogniser(
    options: RecognitionOptions, *, live: bool = True, languages: Sequence[str | None] = ()
) -> Recogniser:
    """Load the model, downloading and converting it if need be. Progress goes to standard error."""
    options.search()  # Contradictions should not wait for a download.
    vocabulary = load_vocabulary(options, live=live)
    load = partial(
        open_model,
        backend=options.backend,
        precision=options.precision,
        head=options.head,
        live=live,
    )
    if options.model == "auto":
        loaded = choose_model(options, load, live=live, languages=languages)
        return Recogniser(loaded, replace(options, language=options.language or "en"), vocabulary)
    return Recogniser(load(options.model), options, vocabulary)
