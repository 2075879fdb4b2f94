"""Where a room's audio comes from: a microphone, a file or standard input."""

import os
import re
from pathlib import Path

from captiond.daemon.audio.types import Source
from captiond.errors import UsageError

# Names of devices hold spaces, colons and even slashes, but do not begin or end as paths do.
_PATH = re.compile(r"^(~|\.{0,2})/|\.[A-Za-z][A-Za-z0-9]{1,3}$")


def is_file(name: str) -> bool:
    """Tell whether an input's name means a file, present or not, rather than a device or standard input."""
    return name not in ("mic", "-") and bool(_PATH.search(name) or os.path.exists(name))  # noqa: PTH110


def open_source(
    name: str, channel: int | tuple[int, ...] | None = None, track: int | None = None, *, named: bool = False
) -> Source:
    """Return the source for `mic`, a device's name, a file or `-`.

    A device need not be there yet: its source reports a fault and keeps looking. One that is `named` after
    its speaker keeps in step with the room's other microphones.

    Raises:
        AudioError: The file is missing, empty or not audio.
        UsageError: The name, the channel or the track cannot be right.
    """
    if not name.strip():
        raise UsageError("the input is empty; give `mic`, a name from `captiond devices`, a file or `-`")
    if isinstance(channel, int) and channel < 1:
        raise UsageError(f"there is no channel {channel}; channels count from 1")
    if track is not None and not is_file(name):
        raise UsageError(f"only a file has tracks, and the input is {name!r}; leave --track out")
    # Imported by kind, so that a microphone does not wait for FFmpeg to load.
    if name == "-":
        from captiond.daemon.audio.sources.pipe import Pipe

        return Pipe(channel)
    if is_file(name):
        from captiond.daemon.audio.sources.recording import FileSource

        return FileSource(Path(os.path.expanduser(name)), channel, track)  # noqa: PTH111
    from captiond.daemon.audio.sources.microphone import Microphone

    return Microphone(name, channel, may_lag=not named)
