"""What an operator can tell a room, from the console or through an output."""

from typing import Annotated, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

from captiond.errors import UsageError

_Caption = Annotated[str, Meta(max_length=2000)]
_Name = Annotated[str, Meta(max_length=200)]


class Pause(Struct, frozen=True, tag="pause"):
    pass


class Resume(Struct, frozen=True, tag="resume"):
    pass


class StartLecture(Struct, frozen=True, tag="start-lecture"):
    name: _Name = ""


class EndLecture(Struct, frozen=True, tag="end-lecture"):
    pass


class ListLectures(Struct, frozen=True, tag="list-lectures"):
    pass


class DeleteLecture(Struct, frozen=True, tag="delete-lecture"):
    lecture: _Name


class Correct(Struct, frozen=True, tag="correct"):
    seq: int
    text: _Caption


class Note(Struct, frozen=True, tag="note"):
    text: _Caption


class SetGlossary(Struct, frozen=True, tag="set-glossary"):
    text: str
    version: _Name | None = None


class AddTerm(Struct, frozen=True, tag="add-term"):
    term: _Name


class ListDevices(Struct, frozen=True, tag="list-devices"):
    pass


class SetInput(Struct, frozen=True, tag="set-input"):
    input: _Name


class RenewCode(Struct, frozen=True, tag="renew-code"):
    pass


class AddMeeting(Struct, frozen=True, tag="add-meeting"):
    url: str
    service: Literal["zoom", "teams", "youtube"] | None = None


class RemoveMeeting(Struct, frozen=True, tag="remove-meeting"):
    output: _Name


Command: TypeAlias = (
    Pause | Resume | StartLecture | EndLecture | ListLectures | DeleteLecture | Correct | Note | SetGlossary
    | AddTerm | ListDevices | SetInput | RenewCode | AddMeeting | RemoveMeeting
)  # fmt: skip


def parse_command(message: str | bytes) -> Command:
    """Raises `UsageError` for anything but a command."""
    try:
        command: Command = msgspec.json.decode(message, type=Command)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"That is not a command: {str(error)[:200]}.") from None
    return command
