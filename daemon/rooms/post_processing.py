"""Work that follows a room's live captions, and that they never wait for."""

from typing import Protocol

from captiond.decoder.types import Floats


class PostProcessor(Protocol):
    """It learns of captions from the room's feed. Every method is called on the event loop."""

    def hear(self, start: int, samples: Floats) -> None:
        """Take the mono audio that was just recognised. `start` is in samples, on the room's clock."""

    def forget(self) -> None:
        """Keep none of that audio: the room has paused, or its lecture has ended or been deleted."""

    async def drain(self) -> None:
        """No more words will come for now. Return when all that are there have been dealt with."""

    async def run(self) -> None:
        """Work until cancelled, whatever goes wrong."""
