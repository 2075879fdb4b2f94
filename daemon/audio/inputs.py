"""Which inputs a room listens to, and who speaks into each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from captiond.daemon.audio.intake import NO_SENDER, MissingSource
from captiond.daemon.audio.sources import open_source
from captiond.daemon.audio.types import Source
from captiond.errors import CaptiondError, UsageError
from captiond.streaming.microphones.names import parse_speakers

# The input of a room that takes audio only from its audio socket.
REMOTE = "remote"


@dataclass(frozen=True)
class Input:
    """A device, a file or a pipe. It has a speaker for each of its named channels, or one, or none."""

    name: str
    channel: int | tuple[int, ...] | None = None
    track: int | None = None
    speakers: tuple[str, ...] = ()


def plan_inputs(
    name: str, channel: int | None, track: int | None, speakers: Sequence[str], chosen: str | None = None
) -> list[Input]:
    """Return the inputs that a room's settings ask for. One `chosen` on the console replaces the room's own.

    Raises:
        UsageError: The settings contradict each other.
    """
    names = parse_speakers(speakers)
    if REMOTE in names.devices or (name == REMOTE and names.channels):
        raise UsageError("a browser's microphone is named on the console; leave it out of --speaker")
    if names.channels and name in names.devices:
        raise UsageError(f"--speaker names both {name!r} and its channels; name one or the other")
    devices = {device: Input(device, speakers=(speaker,)) for device, speaker in names.devices.items()}
    own = Input(name, tuple(names.channels) or channel, track, tuple(names.channels.values()))
    if chosen not in (None, name):
        own = Input(chosen or name)
    elif devices and own == Input("mic"):
        return list(devices.values())  # The default microphone is probably one of these.
    if own.name in devices:
        own = replace(own, speakers=devices.pop(own.name).speakers)
    return [own, *devices.values()]


def open_inputs(inputs: Sequence[Input], strict: bool) -> list[tuple[Source, Sequence[str]]]:
    """Return each one's source and speakers. Unless `strict`, a bad one gives a source that says why."""
    return [(_open(each, strict), each.speakers) for each in inputs]


def _open(wanted: Input, strict: bool) -> Source:
    if wanted.name == REMOTE:
        return NO_SENDER
    try:
        return open_source(wanted.name, wanted.channel, wanted.track, named=bool(wanted.speakers))
    except CaptiondError as error:
        if strict:
            raise
        return MissingSource(str(error))
