"""The events of protocol 1, as they travel over WebSockets and MQTT. See docs/reference/protocol.md."""

from typing import Literal, TypeAlias, get_args

import msgspec
from msgspec import Struct

__all__ = [
    "VERSION",
    "Correction",
    "Event",
    "Final",
    "Heartbeat",
    "Hello",
    "Lecture",
    "Partial",
    "State",
    "Status",
    "Translation",
    "Word",
    "decode",
    "encode",
]

VERSION = 1

State: TypeAlias = Literal["loading", "listening", "paused", "no-audio", "lagging", "ended", "offline"]


class Word(Struct, frozen=True):
    """One word of a final. Times are seconds from the start of the lecture."""

    text: str
    start: float
    end: float
    confidence: float


class Partial(Struct, frozen=True, tag="partial", omit_defaults=True):
    """The text after the last final. The words in its first `stable` characters will not change.

    Where microphones have names, `speaker` and `turn` are those that its final will have.
    """

    seq: int
    text: str
    stable: int
    speaker: str | None = None
    turn: bool = False


class Final(Struct, frozen=True, tag="final"):
    """A finished caption. It replaces the partial with the same `seq`.

    `kind` is "speech", "note" (typed by the lecturer), "gap" (audio was lost) or "sound", which `sound`
    names. `revision` counts the corrections already applied, and `by` is "model" if the text is a model's.
    Only speech that no person has rewritten has `words`. `language` is a code such as "de" or "pt-BR", if
    it is known. `turn` says that another voice begins here, and `speaker` is its name, if that is known.
    """

    seq: int
    text: str
    start: float
    end: float
    confidence: float
    words: tuple[Word, ...]
    kind: str = "speech"
    revision: int = 0
    language: str | None = None
    speaker: str | None = None
    turn: bool = False
    sound: str | None = None
    by: str | None = None

    @property
    def corrected_by_person(self) -> bool:
        return self.revision > 0 and self.by != "model"


class Correction(Struct, frozen=True, tag="correction"):
    """New text for an earlier final; empty text withdraws it. The highest `revision` holds.

    `by` says who wrote the text: a "person", or a "model", whose `words` keep their times. A `speaker`
    replaces the final's, and an empty one removes it.
    """

    seq: int
    text: str
    revision: int
    by: str = "person"
    words: tuple[Word, ...] = ()
    speaker: str | None = None

    @classmethod
    def of(cls, final: Final) -> "Correction":
        """Return what brings any earlier revision of this final up to date."""
        return cls(
            final.seq, final.text, final.revision, final.by or "person", final.words, final.speaker or ""
        )

    def apply(self, final: Final) -> Final:
        """Return the corrected final, or `final` itself if it is already as new as this."""
        if self.revision <= final.revision:
            return final
        speaker = final.speaker if self.speaker is None else self.speaker or None
        by = None if self.by == "person" else self.by
        return msgspec.structs.replace(
            final, text=self.text, words=self.words, revision=self.revision, by=by, speaker=speaker
        )


class Translation(Struct, frozen=True, tag="translation"):
    """The finals from `first_seq` to `seq`, usually a sentence, in another language.

    The highest `revision` holds, and empty text withdraws it.
    """

    seq: int
    language: str
    text: str
    revision: int
    first_seq: int


class Lecture(Struct, frozen=True, tag="lecture"):
    """The room's current lecture. A new `id` means a new lecture, whose times start again from zero.

    `course` is the id of the course that it belongs to, if any.
    """

    id: str
    name: str
    started: str
    first_seq: int
    ended: bool = False
    course: str | None = None


class Status(Struct, frozen=True, tag="status"):
    """Whether captions are flowing. `reason` is a line for people, and may be empty."""

    state: State
    reason: str = ""


class Hello(Struct, frozen=True, tag="hello"):
    """The first message of a connection. The finals up to `last_seq` that follow it are replayed.

    `language` is None until it has been detected. If it changes, later finals say so. `feedback` says
    whether the lecturer will learn of a reader's "I can't follow the captions". `translations` lists the
    languages that a reader may ask for.
    """

    protocol: int
    room: str
    session: str
    state: State
    reason: str = ""
    title: str = ""
    last_seq: int = 0
    lecture: Lecture | None = None
    language: str | None = None
    feedback: bool = False
    translations: tuple[str, ...] = ()


class Heartbeat(Struct, frozen=True, tag="heartbeat"):
    """Sent in silence, so that a client can tell a quiet room from a dead connection."""


Event: TypeAlias = Hello | Status | Partial | Final | Correction | Translation | Lecture | Heartbeat


class _Tagged(Struct):
    type: str


_TYPES = {kind.__struct_config__.tag: kind for kind in get_args(Event)}


def encode(event: Event) -> bytes:
    """Return the event as UTF-8 JSON. Over a WebSocket it travels as a text message."""
    return msgspec.json.encode(event)


def decode(message: str | bytes) -> Event | None:
    """Return the event in a message, or None if its type is unknown. Unknown fields are ignored.

    Raises:
        ValueError: The message is not a JSON object with a type, or has a missing or mistyped field.
    """
    try:
        kind = _TYPES.get(msgspec.json.decode(message, type=_Tagged).type)
        return None if kind is None else msgspec.json.decode(message, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"not a caption event: {error}") from None
