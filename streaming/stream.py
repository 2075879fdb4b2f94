"""Audio in, caption events out."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from captiond.decoder.scoring.terms import Term
from captiond.errors import UsageError
from captiond.models.types import Latency, Tempo
from captiond.models.whisper.model import Whisper
from captiond.protocol import Final, Partial
from captiond.streaming.audio.samples import Blocks, as_samples
from captiond.streaming.confidence import ConfidenceMonitor
from captiond.streaming.live_segment import Passage
from captiond.streaming.load_monitor import Fit
from captiond.streaming.text.captions import Captions
from captiond.streaming.text.casing import Casing
from captiond.streaming.whisper.detection import LanguageDetector
from captiond.streaming.whisper.live import WhisperSegment
from captiond.streaming.word_reader import Recipe

Segment = Passage | WhisperSegment


class Stream:
    """Live captions of one source. Make one with `Model.stream()`, and use it from one thread at a time.

    Finals are numbered from 1, and times are seconds from the first sample. Any split of the same audio
    gives the same events.
    """

    def __init__(self, recipe: Recipe, latency: Latency) -> None:
        self._recipe, self._latency = recipe, latency
        self._captions = Captions(Casing(recipe.model.alphabet))
        self._blocks = Blocks()
        self._clock = 0
        self._finished = False
        self._detector = LanguageDetector(recipe.language)
        self._passage: Segment | None = None

    def feed(self, samples: ArrayLike) -> list[Partial | Final]:
        """Take any number of 16 kHz mono samples, as floats or int16.

        Raises:
            AudioError: They are of another shape or type, or not finite. The stream is left as it was.
            UsageError: The stream has finished.
        """
        if self._finished:
            raise UsageError("this stream has finished; start another with model.stream()")
        checked = as_samples(samples)
        passage = self._passage = self._passage or self._open_passage()
        self._clock += len(checked)
        return [event for block in self._blocks.feed(checked) for event in passage.feed(block)]

    def finish(self) -> list[Partial | Final]:
        """Flush the last words as finals."""
        self._finished = True
        return self._end_passage()

    def _open_passage(self) -> Segment:
        model, recipe = self._recipe.model, self._recipe
        if isinstance(model, Whisper):
            return WhisperSegment(model, recipe, self._latency, self._captions, self._detector, self._clock)
        return Passage(model, recipe, self._latency, self._captions, self._clock)

    def _end_passage(self) -> list[Partial | Final]:
        passage, self._passage = self._passage, None
        return passage.finish(self._blocks.finish()) if passage else []


class RoomStream(Stream):
    """A stream with the controls that the daemon needs."""

    def __init__(self, recipe: Recipe, latency: Latency) -> None:
        super().__init__(recipe, latency)
        self._relief = 0
        self._fit = Fit()
        self._confidence = ConfidenceMonitor(recipe.model)
        self._beat: int | None = None

    @property
    def awaited_samples(self) -> int | None:
        """How many more samples complete the encoder's next step; None while it rests."""
        if self._passage is None or self._passage.resting:
            return None
        return self._passage.awaited_samples - self._blocks.held

    @property
    def language(self) -> str | None:
        """The code of the captions' language; None until it is detected."""
        return self._detector.language

    @property
    def warning(self) -> str | None:
        """A line for the lecturer, while the captions are probably wrong."""
        if rival := self._detector.rival:
            return (
                f'The speech seems to be in the language "{rival}", but the room has "{self.language}". '
                "Change the room's language, or set it to auto."
            )
        if self._confidence.low:
            return (
                "The captions are probably wrong, because the model is very unsure of what it hears. "
                "Move the microphone nearer, and check the room's language."
            )
        return None

    def feed(self, samples: ArrayLike) -> list[Partial | Final]:
        events = super().feed(samples)
        self._confidence.add(word for event in events if isinstance(event, Final) for word in event.words)
        return events

    def set_language(self, language: str | None) -> list[Partial | Final]:
        """Flush the words so far, and go on in this language.

        Raises:
            UsageError: The model does not speak it.
        """
        self._recipe = self._recipe.with_language(language)
        self._detector = LanguageDetector(self._recipe.language)
        return self._end_passage()

    def keep_beat(self, sample: int | None) -> None:
        """Name a sample that was heard at the same instant as the one that the other rooms name.

        After its next rest, an encoder that can share its steps then takes them when the others do.
        """
        self._beat = sample
        self._apply_controls()

    def took(self, samples: int, seconds: float) -> None:
        """Say how long the last samples took, so that `balanced` can fit its steps to the computer."""
        if self._latency == "balanced" and self._passage and not self._passage.resting:
            self._fit.add(samples, seconds)
            self._apply_controls()

    def skip(self, samples: int) -> list[Partial | Final]:
        """Audio was lost or withheld: flush the words before it, forget them, and move the clock on."""
        self._clock += samples
        return self._end_passage()

    def relieve(self, level: int) -> None:
        """Trade accuracy for time: 1 narrows the beam, 2 also lengthens the chunk, and 0 restores both."""
        self._relief = level
        self._apply_controls()

    def set_glossary(self, terms: Sequence[Term]) -> list[str]:
        """Replace the glossary without losing audio, and return the terms that the model cannot spell.

        Raises:
            UsageError: Greedy search was asked for.
        """
        self._recipe = self._recipe.with_terms(terms)
        self._apply_controls()
        return self._recipe.unspellable

    def _open_passage(self) -> Segment:
        passage = self._passage = super()._open_passage()
        self._apply_controls()
        return passage

    def _apply_controls(self) -> None:
        if self._passage:
            tempo: Tempo = "hurried" if self._relief >= 2 else "easy" if self._fit.tight else "normal"
            self._passage.control(self._recipe, narrowed=self._relief >= 1, tempo=tempo, beat=self._beat)
