"""Audio in, caption events out."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from captiond.decoder.scoring.terms import Term
from captiond.decoder.types import Floats
from captiond.errors import UsageError
from captiond.models.types import Latency, StepSize
from captiond.models.whisper.model import Whisper
from captiond.protocol import Final, Partial
from captiond.streaming.annotation import Annotator
from captiond.streaming.audio.samples import BlockBuffer, as_samples, sample_count
from captiond.streaming.confidence import ConfidenceMonitor
from captiond.streaming.live_segment import LiveSegment
from captiond.streaming.load_monitor import LoadMonitor
from captiond.streaming.text.captions import CaptionBuilder
from captiond.streaming.text.casing import Casing
from captiond.streaming.whisper.detection import LanguageDetector
from captiond.streaming.whisper.live import WhisperSegment
from captiond.streaming.word_reader import SearchSetup

Segment = LiveSegment | WhisperSegment

# With this long until the next step, other work holds up no partial.
_SPARE_SAMPLES = sample_count(0.05)


class Stream:
    """Live captions of one source. Make one with `Model.stream()`, and use it from one thread at a time.

    Finals are numbered from 1, and times are seconds from the first sample. Any split of the same audio
    gives the same events.
    """

    def __init__(self, setup: SearchSetup, latency: Latency) -> None:
        self._setup, self._latency = setup, latency
        self._captions = CaptionBuilder(Casing(setup.model.alphabet))
        self._blocks = BlockBuffer()
        self._clock = 0
        self._finished = False
        self._detector = LanguageDetector(setup.language)
        self._segment: Segment | None = None

    def feed(self, samples: ArrayLike) -> list[Partial | Final]:
        """Take any number of 16 kHz mono samples, as floats or int16.

        Raises:
            AudioError: They are of another shape or type, or not finite. The stream is left as it was.
            UsageError: The stream has finished.
        """
        if self._finished:
            raise UsageError("this stream has finished; start another with model.stream()")
        checked = as_samples(samples)
        segment = self._segment = self._segment or self._open_segment()
        self._clock += len(checked)
        return [event for block in self._blocks.feed(checked) for event in self._read(segment, block)]

    def finish(self) -> list[Partial | Final]:
        """Flush the last words as finals."""
        self._finished = True
        return self._end_segment()

    def _read(self, segment: Segment, block: Floats) -> list[Partial | Final]:
        return segment.feed(block)

    def _open_segment(self) -> Segment:
        model, setup = self._setup.model, self._setup
        if isinstance(model, Whisper):
            return WhisperSegment(model, setup, self._latency, self._captions, self._detector, self._clock)
        return LiveSegment(model, setup, self._latency, self._captions, self._clock)

    def _end_segment(self) -> list[Partial | Final]:
        segment, self._segment = self._segment, None
        return segment.finish(self._blocks.finish()) if segment else []


class RoomStream(Stream):
    """A stream with the controls that the daemon needs."""

    def __init__(self, setup: SearchSetup, latency: Latency) -> None:
        super().__init__(setup, latency)
        self._relief = 0
        self._load_monitor = LoadMonitor()
        self._confidence = ConfidenceMonitor(setup.model)
        self._beat: int | None = None
        self._annotator: Annotator | None = None

    @property
    def awaited_samples(self) -> int | None:
        """How many more samples complete the encoder's next step; None while it rests."""
        if self._segment is None or self._segment.resting:
            return None
        return self._segment.awaited_samples - self._blocks.held

    @property
    def speaking(self) -> bool:
        """The last block may have held a voice."""
        return self._segment is not None and self._segment.speech.speaking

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
        if self._annotator and not events and (self.awaited_samples or _SPARE_SAMPLES) >= _SPARE_SAMPLES:
            self._annotator.work_ahead()
        return events

    def set_annotator(self, annotator: Annotator) -> None:
        """Add speakers and sounds from now on. The events' numbers then mean nothing."""
        self._annotator = annotator

    def set_language(self, language: str | None) -> list[Partial | Final]:
        """Flush the words so far, and go on in this language.

        Raises:
            UsageError: The model does not speak it.
        """
        self._setup = self._setup.with_language(language)
        self._detector = LanguageDetector(self._setup.language)
        return self._end_segment()

    def share_language(self, other: "RoomStream") -> None:
        """From the next segment on, detect the language together with another stream of the same room."""
        self._detector = other._detector

    def align_steps(self, sample: int | None) -> None:
        """Name a sample that was heard at the same instant as the one that the other rooms name.

        After its next rest, an encoder that can share its steps then takes them when the others do.
        """
        self._beat = sample
        self._apply_controls()

    def record_step_time(self, samples: int, seconds: float) -> None:
        """Say how long the last samples took, so that `balanced` can fit its steps to the computer."""
        if self._latency == "balanced" and self._segment and not self._segment.resting:
            self._load_monitor.add(samples, seconds)
            self._apply_controls()

    def skip(self, samples: int) -> list[Partial | Final]:
        """Audio was lost or withheld: flush the words before it, forget them, and move the clock on."""
        self._clock += samples
        return self._end_segment()

    def set_overload_level(self, level: int) -> None:
        """Trade accuracy for time: 1 narrows the beam, 2 also lengthens the chunk, and 0 restores both."""
        self._relief = level
        self._apply_controls()

    def set_glossary(self, terms: Sequence[Term]) -> list[str]:
        """Replace the glossary without losing audio, and return the terms that the model cannot spell.

        Raises:
            UsageError: Greedy search was asked for.
        """
        self._setup = self._setup.with_terms(terms)
        self._apply_controls()
        return self._setup.unspellable

    def _read(self, segment: Segment, block: Floats) -> list[Partial | Final]:
        events = segment.feed(block)
        if self._annotator is None:
            return events
        self._annotator.hear(block, segment.speech)
        if self._annotator.sound_is_waiting and segment.resting:
            events += self._captions.close(sentence=False)  # It may have been waiting for its next word.
        return self._annotator.annotate(events, self.language)

    def _end_segment(self) -> list[Partial | Final]:
        events = super()._end_segment()
        if self._annotator is None:
            return events
        self._annotator.interrupt()
        return self._annotator.annotate(events, self.language)

    def _open_segment(self) -> Segment:
        segment = self._segment = super()._open_segment()
        self._apply_controls()
        return segment

    def _apply_controls(self) -> None:
        if self._segment:
            step_size: StepSize = (
                "hurried" if self._relief >= 2 else "easy" if self._load_monitor.tight else "normal"
            )
            self._segment.control(
                self._setup, narrowed=self._relief >= 1, step_size=step_size, beat=self._beat
            )
