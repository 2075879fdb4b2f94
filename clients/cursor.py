"""How far a reader has got, so that a new connection brings no gap and no repeat."""

from collections import deque

from captiond.protocol import Correction, Event, Final, Heartbeat, Hello, Lecture, Status, Translation

_REMEMBERED_FINALS = 1000


class Cursor:
    def __init__(self, after: int | None) -> None:
        self.after = after
        self.lecture: str | None = None
        # The server's own mark of how many corrections and translations it has sent.
        self.corrections = ""
        self._replay_ends = 0
        self._recent: deque[tuple[int, float]] = deque(maxlen=_REMEMBERED_FINALS)
        self._revisions: dict[int, int] = {}
        self._translations: dict[int, int] = {}

    def advance(self, event: Event) -> bool:
        """Take note of `event`, and return whether it is news to the reader."""
        match event:
            case Hello():
                self._greet(event)
            case Lecture():
                self._enter(event)
            case Status() if self.after is None:
                # The replay was empty. Without a position, a long outage would bring only its last few.
                self.after = self._replay_ends
            case Final():
                return self._accept(event)
            case Correction():
                if event.revision <= self._revisions.get(event.seq, 0):
                    return False
                self._revisions[event.seq] = event.revision
            case Translation():
                if event.revision <= self._translations.get(event.seq, -1):
                    return False
                self._translations[event.seq] = event.revision
            case Heartbeat():
                return False
        return True

    def _greet(self, hello: Hello) -> None:
        self._replay_ends = hello.last_seq
        if hello.lecture is None:  # a relay that has not heard from the room yet
            return
        resuming = self.lecture is not None
        self._enter(hello.lecture)
        if self.after is not None and hello.last_seq < self.after:
            # The server will send the lecture whole; skip what was read of it.
            self.after = hello.last_seq if resuming else 0

    def _enter(self, lecture: Lecture) -> None:
        if self.lecture not in (None, lecture.id):
            self.after = 0
            self._recent.clear()
            self._revisions.clear()
            self._translations.clear()
        self.lecture = lecture.id

    def _accept(self, final: Final) -> bool:
        """A server with fewer finals than were read will send those numbers again.

        From a relay that was behind they are the same finals; from a daemon that lost them in a power
        cut they are new ones.
        """
        if self.after is not None and final.seq <= self.after:
            return False
        self.after = final.seq
        if (final.seq, final.start) in self._recent:
            return False
        self._recent.append((final.seq, final.start))
        self._revisions.pop(final.seq, None)
        self._translations.pop(final.seq, None)
        if final.revision:
            self._revisions[final.seq] = final.revision
        return True
