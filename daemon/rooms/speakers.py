"""Who speaks in a room's current lecture, and what the lecturer has named them."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from captiond.daemon.feed.feed import Feed
from captiond.daemon.rooms.transcript import Transcript
from captiond.errors import UsageError
from captiond.protocol import Correction, Event, Final, Lecture, Partial
from captiond.streaming.annotation import AnnotationSetup, Annotator
from captiond.streaming.speakers.voices import Voices


class RoomSpeakers:
    """A label is what recognition calls a speaker: "Speaker 2", or a microphone's name.

    Voice prints and names are kept only here, and go when the lecture ends or another begins.
    """

    def __init__(self, setup: AnnotationSetup, feed: Feed, transcript: Transcript) -> None:
        self._setup, self._feed, self._transcript = setup, feed, transcript
        self._voices = Voices()
        self._annotator: Annotator | None = None
        self._speakers: dict[int, str] | None = None  # by `seq`; None until they are first needed
        self._lecture: tuple[str, bool] | None = None
        self._last_name: str | None = None
        feed.listeners.append(self._follow)

    @property
    def names(self) -> list[str]:
        """Those in the lecture's captions, in the order in which they first spoke."""
        if self._speakers is None:
            finals = (msgspec.json.decode(each, type=Final) for each in self._feed.replay(0))
            self._speakers = {final.seq: final.speaker for final in finals if final.speaker}
        return [name for name in dict.fromkeys(self._speakers.values()) if name]

    def annotator(self, *, voices: bool = True) -> Annotator:
        """For a new stream, which takes the place of the last."""
        # After a restart, the lecture has labels whose voices are lost. No other voice may get them.
        self._voices.names = {name: name for name in self.names} | self._voices.names
        diariser = self._setup.diariser(self._voices) if voices else None
        self._annotator = Annotator(sounds=self._setup.sounds, diariser=diariser)
        return self._annotator

    def named(self, events: Sequence[Partial | Final]) -> list[Partial | Final]:
        """The events with names in place of labels."""
        return [self._named(event) for event in events]

    async def rename(self, speaker: str, name: str) -> None:
        """In the captions so far and in those to come. Two speakers with one name are one from then on."""
        if speaker not in self.names:
            raise UsageError(
                f"Nobody is called “{speaker[:80]}” in this lecture. Choose one of its speakers."
            )
        if name == speaker:
            return
        names = {speaker: speaker} | self._voices.names
        self._voices.names = {label: name if old == speaker else old for label, old in names.items()}
        self._last_name = name if self._last_name == speaker else self._last_name
        await self._transcript.set_speaker(name, lambda final: final.speaker == speaker)

    def _named(self, event: Partial | Final) -> Partial | Final:
        name = event.speaker and self._voices.name_of(event.speaker)
        if isinstance(event, Partial):
            return replace(event, speaker=name) if name else event
        if event.kind != "speech":
            return event
        same, self._last_name = name is not None and name == self._last_name, name
        return replace(event, speaker=name, turn=event.turn and not same)

    def _follow(self, event: Event) -> None:
        match event:
            case Final(seq=seq, speaker=str(name)) | Correction(seq=seq, speaker=str(name)):
                if self._speakers is not None and (name or seq in self._speakers):
                    self._speakers[seq] = name
            case Lecture(id=id, ended=ended) if (id, ended) != self._lecture:
                self._lecture, self._voices = (id, ended), Voices()
                self._speakers = self._last_name = None
                if self._annotator and self._annotator.diariser:
                    self._annotator.diariser = self._setup.diariser(self._voices)
