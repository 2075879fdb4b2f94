"""A loaded model with the user's choices: one per process, shared by every room."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from captiond.decoder.config import Beam
from captiond.decoder.scoring.terms import Term
from captiond.decoder.types import Floats
from captiond.models.load import LoadedModel, open_model
from captiond.models.whisper.model import Whisper
from captiond.streaming.finals import Finals, TranslatedFinals
from captiond.streaming.options import ONE_ROOM, Demand, RecognitionOptions
from captiond.streaming.selection.choose import choose_model
from captiond.streaming.stream import RoomStream
from captiond.streaming.vocabulary import Vocabulary, load_vocabulary, report_unspellable
from captiond.streaming.whisper.translation import as_translator, translate_speech, translates
from captiond.streaming.word_reader import SearchSetup


class Recogniser:
    def __init__(self, loaded: LoadedModel, options: RecognitionOptions, vocabulary: Vocabulary) -> None:
        self.model, self.name, self.description = loaded.model, loaded.name, loaded.description
        self._options, self.lanes = options, loaded.lanes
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

    def transcribe(
        self,
        audio: Iterable[Floats],
        *,
        language: str | None = None,
        terms: Sequence[Term] = (),
        translate: bool = False,
    ) -> Finals:
        """`language` and `terms` replace the options' own. `translate` asks for English.

        Raises:
            UsageError: The model or the search cannot do that.
        """
        setup = self._setup.with_terms(terms) if terms else self._setup
        setup = setup.with_language(language) if language else setup
        return TranslatedFinals(setup, audio) if translate else Finals(setup, audio, lanes=self.lanes)

    @property
    def translates_speech(self) -> bool:
        return translates(self.model)

    def translate_speech(self, samples: Floats, language: str) -> str:
        """The English for a sentence or so of speech in that language."""
        return translate_speech(as_translator(self.model), samples, language)


def load_recogniser(
    options: RecognitionOptions, *, live: bool = True, demand: Demand = ONE_ROOM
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
        loaded = choose_model(options, load, live=live, demand=demand)
        return Recogniser(loaded, replace(options, language=options.language or "en"), vocabulary)
    return Recogniser(load(options.model), options, vocabulary)
