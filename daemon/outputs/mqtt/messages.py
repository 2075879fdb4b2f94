"""What rooms and relays say to each other through the broker, beside the caption events."""

from typing import Annotated

from msgspec import Meta, Struct

from captiond.daemon.feed.health import Health
from captiond.protocol import Final, Lecture, Partial, Status

MAX_MESSAGE_BYTES = 128 * 1024
ANNOUNCE_EVERY_S = 3.0

Count = Annotated[int, Meta(ge=0, lt=2**53)]
RelayName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}\Z")]
Code = Annotated[str, Meta(pattern=r"^[A-Za-z0-9-]{1,16}\Z")]
_Codes = Annotated[tuple[Code, ...], Meta(max_length=200)]


class Announcement(Struct, frozen=True, tag="room"):
    """Where a room has got to. It is retained, so it holds no caption.

    `corrections` counts those made in this `session`, so that a relay can tell when it has missed one.
    `made` is a Unix time. With `feedback`, the room takes readers' taps on its `fetch` topic.
    `catalogue` changes whenever the lectures that a relay may copy do. `translations` are the operator's
    languages, and those in `lacking` have no model from `language`.
    """

    protocol: int
    session: str
    title: Annotated[str, Meta(max_length=200)]
    code_digest: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")] | None
    lecture: Lecture
    last_seq: Count
    corrections: Count
    status: Status
    made: float
    language: Annotated[str, Meta(max_length=64)] | None = None
    feedback: bool = False
    catalogue: Annotated[str, Meta(max_length=64)] | None = None
    health: Health | None = None
    translations: _Codes = ()
    lacking: _Codes = ()


class Fetch(Struct, frozen=True, tag="fetch"):
    """A relay asks for what followed final `after` of `lecture`, or else for the whole current lecture."""

    relay: RelayName
    number: Count
    lecture: str | None
    after: Count


class History(Struct, frozen=True, tag="history"):
    """The answer to the fetch with this `number`. With `more`, the relay asks again from its last final."""

    number: int
    events: list[Lecture | Final]
    more: bool
    room: Announcement
    partial: Partial | None
