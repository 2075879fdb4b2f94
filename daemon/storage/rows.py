"""What goes into the transcript store, and what comes out."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from captiond.protocol import Final, Lecture, Translation


class Timing(Struct, frozen=True, omit_defaults=True):
    """To fit a recording, subtitles are `shift` seconds later, and `cues` gives some captions new times."""

    shift: float = 0.0
    cues: dict[int, tuple[float, float]] = {}


class StoredLecture(Struct, frozen=True):
    """A whole lecture. `pauses` are spans of its clock, and withdrawn `finals` have no text.

    `translations` are in order, and of every language. One whose finals have changed since has no text.
    """

    room: str
    lecture: Lecture
    seconds: float
    updated: float
    held: bool
    timing: Timing
    pauses: list[tuple[float, float]]
    stamp: str
    finals: list[Final]
    translations: list[Translation] = []

    def translations_into(self, language: str | None) -> list[Translation] | None:
        return [one for one in self.translations if one.language == language] if language else None


class Summary(Struct, frozen=True):
    id: str
    room: str
    name: str
    started: str
    ended: bool
    captions: int
    seconds: float
    course: str | None = None
    held: bool = False


class Hit(Struct, frozen=True):
    """A match: its lecture, the caption in which it begins, and the text of the captions that it covers."""

    lecture: str
    name: str
    started: str
    seq: int
    start: float
    text: str
    speaker: str | None = None


@dataclass(frozen=True)
class RoomRow:
    """If it `is_copy`, the room has a state file, which may be further on."""

    room: str
    last_seq: int
    lecture: str | None
    paused: bool
    is_copy: bool = False


@dataclass(frozen=True)
class LectureRow:
    """`seconds` is the lecture's clock at its last caption, and `updated` the Unix time of a change.

    `starts_held` counts only when the lecture is first stored.
    """

    room: str
    lecture: Lecture
    seconds: float
    updated: float
    starts_held: bool = False


@dataclass(frozen=True)
class FinalRow:
    lecture: str
    final: Final


@dataclass(frozen=True)
class TranslationRow:
    """It is stored only if its finals still have the `texts` that it was made from."""

    lecture: str
    translation: Translation
    texts: tuple[str, ...]


@dataclass(frozen=True)
class PauseRow:
    lecture: str
    start: float
    end: float


@dataclass(frozen=True)
class HoldRow:
    lecture: str
    held: bool


@dataclass(frozen=True)
class TimingRow:
    lecture: str
    timing: Timing


# A `StoredLecture` is a relay's copy, which replaces any earlier one whole.
Row = RoomRow | LectureRow | FinalRow | TranslationRow | PauseRow | HoldRow | TimingRow | StoredLecture


def lecture_of(row: Row) -> str | None:
    if isinstance(row, RoomRow):
        return None
    return row.lecture.id if isinstance(row, LectureRow | StoredLecture) else row.lecture


class Age(NamedTuple):
    """`updated` is the Unix time of a lecture's last caption."""

    id: str
    room: str
    course: str | None
    updated: float


class CourseFacts(Struct, frozen=True):
    """What a relay is told of a course. Its lectures last `keep_days` after the Unix time `last_class`."""

    id: Annotated[str, Meta(pattern=r"^[a-z0-9-]{1,64}\Z")]
    title: Annotated[str, Meta(max_length=200)]
    keep_days: float
    last_class: float


class Catalogue(Struct, frozen=True):
    """A daemon's courses, and the stamp of each lecture of one room that relays may copy."""

    courses: list[CourseFacts]
    stamps: dict[str, str]
