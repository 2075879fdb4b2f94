"""What a room needs of the place its audio comes from."""

from typing import Protocol

from captiond.decoder.types import Floats


class AudioSink(Protocol):
    """The room's side. A source calls it on the event loop, and no call blocks."""

    def audio(self, samples: Floats, *, held: int = 0) -> None:
        """Take finite 16 kHz samples: mono, or (samples, channels) if those are named. This ends a fault.

        `held` more have been captured and are still to come: if the room is paused now, they are private.
        """

    def fault(self, reason: str) -> None:
        """There is no usable audio for now; `reason` is one line with the cause and the remedy."""

    @property
    def spare_s(self) -> float:
        """How long a source that can wait may leave its audio unread, to be woken less often."""

    async def has_room(self) -> None:
        """Return once the queue has space. A pipe can wait for this; a microphone cannot."""


class Source(Protocol):
    async def run(self, sink: AudioSink) -> None:
        """Deliver audio until the input ends or the task is cancelled.

        Raises:
            AudioError: The input has failed for good. A microphone reports a fault and keeps trying.
        """
