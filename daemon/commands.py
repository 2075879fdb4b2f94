"""What an operator can tell a room, from the console or through an output."""

from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from captiond.errors import UsageError

MAX_CAPTION = 2000
MAX_NAME = 200
MAX_SPEAKER = 60
_MAX_PATH = 4096
_MAX_MINUTES = 240


class Pause(Struct, frozen=True, tag="pause"):
    pass


class Resume(Struct, frozen=True, tag="resume"):
    pass


class StartLecture(Struct, frozen=True, tag="start-lecture"):
    name: str = ""
    course: str | None = None


class ExtendClass(Struct, frozen=True, tag="extend-class"):
    minutes: float = 10.0


class HoldLecture(Struct, frozen=True, tag="hold-lecture"):
    held: bool = True
    lecture: str | None = None


class EndLecture(Struct, frozen=True, tag="end-lecture"):
    pass


class RenameLecture(Struct, frozen=True, tag="rename-lecture"):
    name: str
    lecture: str | None = None


class ListLectures(Struct, frozen=True, tag="list-lectures"):
    pass


class DeleteLecture(Struct, frozen=True, tag="delete-lecture"):
    lecture: str


class Correct(Struct, frozen=True, tag="correct"):
    seq: int
    text: str
    revision: int | None = None


class Editing(Struct, frozen=True, tag="editing"):
    """The caption that this console has open, which a second pass must leave alone."""

    seq: int | None = None


class NameSpeaker(Struct, frozen=True, tag="name-speaker"):
    speaker: str
    name: str


class Note(Struct, frozen=True, tag="note"):
    text: str


class SetGlossary(Struct, frozen=True, tag="set-glossary"):
    text: str
    version: str | None = None


class AddTerm(Struct, frozen=True, tag="add-term"):
    term: str


class ListDevices(Struct, frozen=True, tag="list-devices"):
    pass


class SetInput(Struct, frozen=True, tag="set-input"):
    input: str


class RenewCode(Struct, frozen=True, tag="renew-code"):
    pass


class AddMeeting(Struct, frozen=True, tag="add-meeting"):
    url: str
    service: Literal["zoom", "teams", "youtube"] | None = None
    language: str | None = None


class RemoveMeeting(Struct, frozen=True, tag="remove-meeting"):
    output: str


Command: TypeAlias = (
    Pause | Resume | StartLecture | EndLecture | ListLectures | DeleteLecture | Correct | Note | SetGlossary
    | AddTerm | ListDevices | SetInput | RenewCode | AddMeeting | RemoveMeeting | RenameLecture
    | ExtendClass | HoldLecture | Editing | NameSpeaker
)  # fmt: skip


def parse_command(message: str | bytes) -> Command:
    """Raises `UsageError` for anything but a command."""
    try:
        command: Command = msgspec.json.decode(message, type=Command)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"That is not a command: {str(error)[:200]}.") from None
    match command:
        case Note(text):
            return Note(one_line(text, "A note", MAX_CAPTION, needed=True))
        case Correct(seq, text, revision) if text:  # No text at all withdraws the caption.
            return Correct(seq, one_line(text, "A correction", MAX_CAPTION, needed=True), revision)
        case StartLecture(name) | RenameLecture(name):
            return msgspec.structs.replace(command, name=one_line(name, "A lecture's name", MAX_NAME))
        case NameSpeaker(speaker, name):
            return NameSpeaker(speaker, one_line(name, "A speaker's name", MAX_SPEAKER, needed=True))
        case AddTerm(term):
            return AddTerm(one_line(term, "A term", MAX_NAME, needed=True))
        case ExtendClass(minutes) if not 0 < minutes <= _MAX_MINUTES:
            raise UsageError(f"A class can be extended by up to {_MAX_MINUTES} minutes at a time.")
        case SetInput(name):
            _check_length(name, "An input's name", _MAX_PATH)
    return command


def _check_length(text: str, what: str, limit: int) -> None:
    if len(text) > limit:
        raise UsageError(
            f"{what} can have at most {limit:,} characters, and this one has {len(text):,}. Shorten it."
        )


def one_line(text: str, what: str, limit: int, *, needed: bool = False) -> str:
    """Line breaks and control characters would be commands to a terminal or a subtitle file."""
    _check_length(text, what, limit)
    line = " ".join("".join(" " if c < " " or "\x7f" <= c <= "\x9f" else c for c in text).split())
    if needed and not line:
        raise UsageError(f"{what} needs some text.")
    return line
