"""A recording as finals, one for each sentence."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from captiond.decoder.types import Floats
from captiond.protocol import Final
from captiond.streaming.audio.ring import AudioRing
from captiond.streaming.audio.samples import in_blocks, sample_count
from captiond.streaming.languages import primary
from captiond.streaming.recording import read_words
from captiond.streaming.text.captions import make_final
from captiond.streaming.text.casing import Casing
from captiond.streaming.text.sentences import SentenceConfig, split_sentences
from captiond.streaming.text.words import TimedWord
from captiond.streaming.whisper.detection import LanguageDetector
from captiond.streaming.whisper.translation import as_translator, translate_speech
from captiond.streaming.word_reader import SearchSetup

_KEPT = sample_count(120)
_MARGIN = sample_count(0.2)


class Finals(Iterator[Final]):
    """A final for each sentence of a recording."""

    def __init__(
        self,
        setup: SearchSetup,
        audio: Iterable[Floats],
        detector: LanguageDetector | None = None,
        lanes: int = 1,
    ) -> None:
        self._detector, self._lanes = detector or LanguageDetector(setup.language), lanes
        words = self._read(setup, audio)
        self._sentences = enumerate(split_sentences(words, SentenceConfig(), Casing(setup.model.alphabet)), 1)

    def __next__(self) -> Final:
        return make_final(*next(self._sentences))

    @property
    def language(self) -> str | None:
        """Known once the first final has come."""
        return self._detector.language

    def _read(self, setup: SearchSetup, audio: Iterable[Floats]) -> Iterator[TimedWord]:
        return read_words(setup, audio, detector=self._detector, lanes=self._lanes)


class TranslatedFinals(Finals):
    """The sentences are found in the spoken language, and each is then heard again, for its English."""

    def __init__(
        self, setup: SearchSetup, audio: Iterable[Floats], detector: LanguageDetector | None = None
    ) -> None:
        self._model, self._said = as_translator(setup.model), AudioRing(_KEPT)
        super().__init__(setup, audio, detector)

    def __next__(self) -> Final:
        final, spoken = super().__next__(), self._detector.language or "en"
        if primary(spoken) == "en":
            return final
        samples = self._said.read(sample_count(final.start) - _MARGIN, sample_count(final.end) + _MARGIN)
        return replace(final, text=translate_speech(self._model, samples, spoken) or final.text, words=())

    @property
    def language(self) -> str:
        return "en"

    def _read(self, setup: SearchSetup, audio: Iterable[Floats]) -> Iterator[TimedWord]:
        """A sentence is known to be over only at the next word, so its audio must outlast any silence."""
        heard = AudioRing(_KEPT)

        def keeping() -> Iterator[Floats]:
            for block in in_blocks(audio):
                heard.add(heard.end, block)
                yield block

        for word in super()._read(setup, keeping()):
            yield word
            start = max(self._said.end, word.start - 5 * _MARGIN)
            self._said.add(start, heard.read(start, word.end + _MARGIN))
