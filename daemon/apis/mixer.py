"""Makes one source for a room out of the sockets that name it, such as a meeting's participants."""

import asyncio
from dataclasses import dataclass

import numpy as np

from captiond.daemon.audio.backlog import RATE
from captiond.daemon.audio.intake import Intake, SourceSink
from captiond.decoder.types import Floats

# A participant who is muted may send nothing at all.
_ABSENT_S = 1.0
_STALL_S = 2.0
# Those who are later than this, beyond the length of a message, are not waited for.
_JITTER = RATE // 5


@dataclass
class _Track:
    end: int = 0  # where its next sample goes in the mix that is held
    arrived: float = 0.0
    longest: int = 0  # of its messages

    def is_present(self, now: float) -> bool:
        return self.end > 0 or now - self.arrived < self.longest / RATE + _ABSENT_S


class Mix:
    """Adds up tracks that arrive out of step. Times are passed in, so it has no clock."""

    def __init__(self) -> None:
        self._tracks: dict[object, _Track] = {}
        self._held: Floats = np.zeros(0, np.float32)

    def add(self, sender: object, samples: Floats, now: float) -> Floats:
        """Return the part of the mix that is complete."""
        track = self._tracks.setdefault(sender, _Track())
        start, track.end = track.end, track.end + len(samples)
        track.arrived, track.longest = now, max(track.longest, len(samples))
        self._held = np.concatenate([self._held, np.zeros(max(0, track.end - len(self._held)), np.float32)])
        self._held[start : track.end] += samples
        self._tracks = {key: each for key, each in self._tracks.items() if each.is_present(now)}
        tracks = self._tracks.values()
        overdue = len(self._held) - max(each.longest for each in tracks) - _JITTER
        return self._take(max(min(each.end for each in tracks), overdue))

    def finish(self) -> Floats:
        return self._take(len(self._held))

    def _take(self, count: int) -> Floats:
        done, self._held = self._held[:count], self._held[count:]
        for track in self._tracks.values():
            track.end = max(0, track.end - count)
        return done


class RoomMixer:
    """The room recognises the mix as it would any audio, so its pause, glossary and timetable all hold."""

    def __init__(self, intake: Intake) -> None:
        self._senders: set[object] = set()
        self._intake, self._sink, self._mix = intake, SourceSink(intake), Mix()
        self._stall: asyncio.TimerHandle | None = None

    async def add(self, sender: object, samples: Floats) -> None:
        """A new sender takes the room over from its own input, or from any other source."""
        if sender not in self._senders and self._intake.sender is not self._sink:
            self._intake.set_sender(self._sink)
        self._senders.add(sender)
        await self._sink.has_room()
        loop = asyncio.get_running_loop()
        self._sink.audio(self._mix.add(sender, samples, loop.time()))
        self._cancel_stall()
        self._stall = loop.call_later(_STALL_S, self._stalled)

    def remove(self, sender: object) -> None:
        self._senders.discard(sender)
        if not self._senders:
            self._cancel_stall()
            self._sink.audio(self._mix.finish())
            if self._intake.sender is self._sink:
                self._intake.set_sender(None)

    def _stalled(self) -> None:
        self._sink.audio(self._mix.finish())
        self._sink.fault("The meeting sends no audio; everyone in it may be muted.")

    def _cancel_stall(self) -> None:
        if self._stall:
            self._stall.cancel()
