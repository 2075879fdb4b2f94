"""The voices of one lecture. They are never written anywhere."""

from dataclasses import dataclass
from itertools import count

from captiond.streaming.speakers.clustering import VoicePrint

_MOST_VOICES = 64


@dataclass(eq=False)
class Voice:
    print: VoicePrint
    label: str


class Voices:
    """`names` has what each label is shown as, and may be replaced from another thread.

    Labels with one name are one person. No new voice gets a label that is there already.
    """

    def __init__(self) -> None:
        self.known: list[Voice] = []
        self.names: dict[str, str] = {}
        self._numbers = count(1)

    def name_of(self, label: str) -> str:
        return self.names.get(label, label)

    def add(self, print: VoicePrint) -> Voice:
        """Past the limit, the voice that has said least is forgotten."""
        taken = {*self.names, *self.names.values()}
        label = next(label for number in self._numbers if (label := f"Speaker {number}") not in taken)
        if len(self.known) >= _MOST_VOICES:
            self.known.remove(min(self.known, key=lambda voice: voice.print.seconds))
        self.known.append(Voice(print, label))
        return self.known[-1]
