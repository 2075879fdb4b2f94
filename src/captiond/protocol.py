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


class Partial(Struct, frozen=True, tag="partial"):
    """The text after the last final. The words in its first `stable` characters will not change."""

    seq: int
    text: str
    stable: int


class Final(Struct, frozen=True, tag="final"):
    """A finished caption. It replaces the partial with the same `seq`.

    `kind` is "speech", "note" (typed by the lecturer) or "gap" (audio was lost). `revision` counts
    the corrections already applied. Only uncorrected speech has `words`. `language` is a code such as
    "de" or "pt-BR", if it is known.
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


class Correction(Struct, frozen=True, tag="correction"):
    """New text for an earlier final; empty text withdraws it. The highest `revision` holds."""

    seq: int
    text: str
    revision: int

    def apply(self, final: Final) -> Final:
        """Return the corrected final, or `final` itself if it is already as new as this."""
        if self.revision <= final.revision:
            return final
        return msgspec.structs.replace(final, text=self.text, words=(), revision=self.revision)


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
    whether the lecturer will learn of a reader's "I can't follow the captions".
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


class Heartbeat(Struct, frozen=True, tag="heartbeat"):
    """Sent in silence, so that a client can tell a quiet room from a dead connection."""


Event: TypeAlias = Hello | Status | Partial | Final | Correction | Lecture | Heartbeat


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
