"""`python -m captiond.daemon.audio.sources.probe`: exits with 0 if there is a microphone, or says why not."""

import asyncio
import sys

from captiond.daemon.audio.sources.capture import record
from captiond.errors import AudioError

# Devices can be listed that do not open, or that only pretend. Listening finds them out.
_LISTEN_SECONDS = 0.5


def has_microphone() -> bool:
    try:
        asyncio.run(record("mic", _LISTEN_SECONDS))
    except AudioError as error:
        print(f"captiond: {error}", file=sys.stderr)
        return False
    return True


if __name__ == "__main__":
    sys.exit(0 if has_microphone() else 1)
