"""Puts the captions of several microphones into one sequence."""

from dataclasses import dataclass

from msgspec.structs import replace

from captiond.protocol import Final, Partial
from captiond.streaming.microphones.names import Microphone


@dataclass
class _Caption:
    microphone: Microphone
    latest: Partial | Final


class CaptionQueue:
    """Readers have one partial, whose stable words must begin the next final.

    So a caption keeps the screen until it ends, and those that begin meanwhile wait their turn.
    """

    def __init__(self) -> None:
        self._captions: list[_Caption] = []
        self._shown = Partial(1, "", 0)
        self._last: Microphone | None = None

    @property
    def holding_up(self) -> Microphone | None:
        """The microphone whose caption others are waiting for."""
        return self._captions[0].microphone if len(self._captions) > 1 else None

    def add(self, microphone: Microphone, event: Partial | Final) -> None:
        own = [each for each in self._captions if each.microphone is microphone]
        if own and isinstance(own[-1].latest, Partial):
            own[-1].latest = event
        else:
            self._captions.append(_Caption(microphone, event))
        self._captions = [each for each in self._captions if each.latest.text]

    def release(self) -> list[Partial | Final]:
        """Return what readers can be given now."""
        events: list[Partial | Final] = []
        while self._captions and isinstance(self._captions[0].latest, Final):
            caption = self._captions.pop(0)
            events.append(self._labelled(caption))
            self._shown, self._last = Partial(self._shown.seq + 1, "", 0), caption.microphone
        partial = self._labelled(self._captions[0]) if self._captions else Partial(self._shown.seq, "", 0)
        if isinstance(partial, Partial) and partial != self._shown:
            self._shown = partial
            events.append(partial)
        return events

    def _labelled(self, caption: _Caption) -> Partial | Final:
        speaker, turn = caption.microphone.speaker, caption.microphone is not self._last
        return replace(caption.latest, seq=self._shown.seq, speaker=speaker, turn=turn)
