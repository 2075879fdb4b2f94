"""Adds to captions what the words leave out: who is speaking, and what else can be heard."""

from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

from captiond.decoder.types import Floats
from captiond.protocol import Final, Partial
from captiond.streaming.audio.voice import SpeechLog
from captiond.streaming.sounds.detector import Sound, SoundDetector
from captiond.streaming.sounds.labels import label
from captiond.streaming.speakers.diariser import Diariser
from captiond.streaming.speakers.voices import Voices
from captiond.streaming.text.captions import seconds

if TYPE_CHECKING:
    from captiond.models.speaker import SpeakerModel


class AnnotationSetup:
    """What annotators are made from. Until it is loaded, they add nothing."""

    def __init__(self) -> None:
        self.sounds = False
        self.speaker_model: SpeakerModel | None = None

    def load(self, *, sounds: bool, speaker_model: str | None) -> None:
        """Raises `ModelError` if the speaker model cannot be had, or is none."""
        self.sounds = sounds
        if speaker_model is not None:
            from captiond.models.speaker import load_speaker_model

            self.speaker_model = load_speaker_model(speaker_model)

    def diariser(self, voices: Voices) -> Diariser | None:
        return Diariser(self.speaker_model, voices) if self.speaker_model else None


class Annotator:
    """It adds and divides finals, and leaves it to its caller to number them afresh.

    `diariser` may be replaced from another thread.
    """

    def __init__(self, *, sounds: bool, diariser: Diariser | None = None) -> None:
        self.diariser = diariser
        self._detector = SoundDetector() if sounds else None
        self._sounds: deque[Sound] = deque()
        self._showing = False
        self._last_end_s = 0.0

    @property
    def sound_is_waiting(self) -> bool:
        """A sound is captioned only once the words before it are final."""
        return bool(self._sounds)

    def hear(self, block: Floats, speech: SpeechLog) -> None:
        """Take the block that `speech` has just had."""
        if self._detector:
            self._sounds += self._detector.feed(block, speech)
        if diariser := self.diariser:
            diariser.hear(block, speech.heard, speaking=speech.speaking)

    def work_ahead(self) -> None:
        """Do now what the next final would otherwise wait for."""
        if diariser := self.diariser:
            diariser.work_ahead()

    def interrupt(self) -> None:
        """The audio breaks off here, and none of it is kept."""
        self._detector = self._detector and SoundDetector()
        if diariser := self.diariser:
            diariser.interrupt()

    def annotate(self, events: Sequence[Partial | Final], language: str | None) -> list[Partial | Final]:
        """Take the live events of the last block."""
        annotated: list[Partial | Final] = []
        for event in events:
            annotated += self.speech(event) if isinstance(event, Final) else [event]
            self._showing = isinstance(event, Partial) and bool(event.text)
            annotated += () if self._showing else self.sounds(language)
        return annotated if self._showing else [*annotated, *self.sounds(language)]

    def speech(self, final: Final) -> list[Final]:
        """The caption with its speaker, in several parts if it has several."""
        self._last_end_s, diariser = final.end, self.diariser
        return diariser.label(final) if diariser else [final]

    def sounds_within(self, final: Final) -> list[tuple[int, int]]:
        """The first and last samples of each waiting sound that has words of this caption on both sides."""
        spans = [(sound.start, sound.end) for sound in self._sounds] if final.words else []
        return [
            (start, end) for start, end in spans if final.start < seconds(start) and seconds(end) < final.end
        ]

    def sounds(self, language: str | None, before_s: float = float("inf")) -> list[Final]:
        """Caption the sounds that are waiting, and that began before this time."""
        finals = []
        while self._sounds and seconds(self._sounds[0].start) < before_s:
            sound = self._sounds.popleft()
            start = max(self._last_end_s, seconds(sound.start))
            end = self._last_end_s = max(start, min(seconds(sound.end), before_s))
            finals.append(
                Final(0, label(sound.name, language), start, end, 1.0, (), "sound", sound=sound.name)
            )
        return finals
