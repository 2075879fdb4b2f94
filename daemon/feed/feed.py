"""One room as its viewers know it: the current lecture, and events as they happen."""

import secrets
from collections.abc import Callable
from itertools import islice, takewhile

import msgspec

from captiond.daemon.feed.broadcaster import Broadcaster
from captiond.daemon.web.access import Credential
from captiond.protocol import VERSION, Correction, Event, Final, Hello, Lecture, Partial, Status, encode

# About a day of unbroken speech.
MAX_REPLAY = 20_000
RECENT = 5


class Feed:
    """Whoever has a room's events, a daemon's room or a relay, publishes them here in order."""

    def __init__(self, room: str, title: str = "") -> None:
        self.room = room
        self.title = title or room
        self.language: str | None = None
        self.session = secrets.token_hex(8)
        self.status = Status("loading")
        self.lecture: Lecture | None = None
        self.partial: Partial | None = None
        self.last_seq = 0
        # Goes up whenever the lecture's text changes.
        self.edition = 0
        # With no code, only this computer may read the room.
        self.code: str | None = None
        self.audience = Broadcaster()
        # Each is called with every event, after the viewers have it, and must not block.
        self.listeners: list[Callable[[Event], None]] = []
        # Each is called when the code, the title or the language changes, which is not an event.
        self.watchers: list[Callable[[], None]] = []
        # Kept encoded: a third of the memory, and a replay costs no encoding.
        self._finals: dict[int, bytes] = {}
        self._corrections: dict[int, bytes] = {}
        self._published = 0

    def publish(self, event: Status | Partial | Final | Correction | Lecture) -> None:
        message = encode(event)
        match event:
            case Status():
                self.status = event
            case Partial():
                self.partial = event if event.text else None
            case Final():
                self.partial = None
                self.remember(event)
                self._published += 1
            case Correction():
                if final := self.final(event.seq):
                    self.remember(event.apply(final))
            case Lecture():
                self._change_lecture(event)
        self.audience.send(message)
        for listener in self.listeners:
            listener(event)

    def set_code(self, code: str | None) -> None:
        """Change the access code, and send away those who came in by the old one."""
        if code != self.code:
            self.code = code
            self.audience.dismiss(
                4401, "The access code has changed; ask the lecturer.", holding=Credential.CODE
            )
            self._tell_watchers()

    def set_title(self, title: str) -> None:
        if (title or self.room) != self.title:
            self.title = title or self.room
            self._tell_watchers()

    def set_language(self, language: str | None) -> None:
        if language != self.language:
            self.language = language
            self._tell_watchers()

    def remember(self, final: Final) -> None:
        """Keep a final for replay without announcing it. New ones must come in order of `seq`."""
        self._finals[final.seq] = encode(final)
        self.edition += 1
        self.last_seq = max(self.last_seq, final.seq)
        if final.revision:
            self._corrections[final.seq] = encode(Correction(final.seq, final.text, final.revision))
        if len(self._finals) > MAX_REPLAY:
            oldest = next(iter(self._finals))
            del self._finals[oldest]
            self._corrections.pop(oldest, None)

    def final(self, seq: int) -> Final | None:
        message = self._finals.get(seq)
        return None if message is None else msgspec.json.decode(message, type=Final)

    def replay(self, after: int) -> list[bytes]:
        """Return the current lecture's finals above `after`, corrected and encoded."""
        missed = [self._finals[seq] for seq in takewhile(lambda seq: seq > after, reversed(self._finals))]
        return missed[::-1]

    def hello(self) -> Hello:
        return Hello(
            VERSION,
            self.room,
            self.session,
            self.status.state,
            self.status.reason,
            self.title,
            self.last_seq,
            self.lecture,
            self.language,
        )

    def opening(self, after: int | None, lecture: str | None) -> list[bytes]:
        """Return what brings a viewer up to date, given the last final and the lecture that it saw."""
        messages = [encode(self.hello())]
        if after is None:
            # Text from before a restart is not "just said", so only those who ask for it get it.
            recent = islice(reversed(self._finals.values()), min(RECENT, self._published))
            messages += reversed(list(recent))
        else:
            if after > self.last_seq or (lecture and self.lecture and lecture != self.lecture.id):
                after = 0
            messages += (message for seq, message in self._corrections.items() if seq <= after)
            messages += self.replay(after)
        if self.partial:
            messages.append(encode(self.partial))
        return [*messages, encode(self.status)]

    def _tell_watchers(self) -> None:
        for watcher in self.watchers:
            watcher()

    def _change_lecture(self, lecture: Lecture) -> None:
        if self.lecture is None or self.lecture.id != lecture.id:
            self._finals, self._corrections, self.partial = {}, {}, None
            self.last_seq = lecture.first_seq - 1
            self.edition += 1
        self.lecture = lecture
