"""Who speaks into which channel or device, as `--speaker` says it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from captiond.errors import UsageError

MAX_MICROPHONES = 16
_MAX_NAME = 60
_MAX_CHANNEL = 256


@dataclass(frozen=True, eq=False)
class Microphone:
    """One of a room's microphones. Two may have the same `speaker`, so each is equal only to itself."""

    speaker: str | None


@dataclass(frozen=True)
class SpeakerNames:
    """Names by channel of the input, counted from 1, and by device."""

    channels: dict[int, str]
    devices: dict[str, str]


def parse_speakers(entries: Iterable[str], channel: int | None = None) -> SpeakerNames:
    """Read entries like "1=Lecturer" and "USB Lapel=Guest". `channel` is what `--channel` says.

    Raises:
        UsageError: An entry is wrong, or contradicts another.
    """
    names: dict[int | str, str] = {}
    for entry in entries:
        where, _, name = entry.rpartition("=")  # ALSA's devices have names like "sysdefault:CARD=USB".
        if not (where := where.strip()):
            raise UsageError(
                f"--speaker {entry[:80]!r} must be CHANNEL=NAME or DEVICE=NAME, such as 1=Lecturer"
            )
        key = int(where) if re.fullmatch(r"[-+]?\d{1,20}", where) else where
        if isinstance(key, int) and not 1 <= key <= _MAX_CHANNEL:
            raise UsageError(f"there is no channel {key}; give --speaker one from 1 to {_MAX_CHANNEL}")
        if key in names:
            raise UsageError(f"--speaker names {where[:80]!r} twice; give each channel or device one name")
        if len(names) == MAX_MICROPHONES:
            raise UsageError(f"--speaker names over {MAX_MICROPHONES} microphones; leave some out")
        names[key] = speaker_name(name)
    channels = {key: name for key, name in names.items() if isinstance(key, int)}
    if channels and channel is not None:
        raise UsageError("--speaker already says which channels to caption; leave --channel out")
    return SpeakerNames(channels, {key: name for key, name in names.items() if isinstance(key, str)})


def speaker_name(text: str) -> str:
    """Return the name as captions show it.

    Raises:
        UsageError: It is empty, too long, or holds a control character.
    """
    name = " ".join(text.split())
    if not 1 <= len(name) <= _MAX_NAME or re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", name):
        raise UsageError(f"a speaker's name must be 1 to {_MAX_NAME} printable characters, such as Lecturer")
    return name
