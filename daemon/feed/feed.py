"""One room as its viewers know it: the current lecture, and events as they happen."""

import re
import secrets
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from itertools import dropwhile, islice, takewhile
from typing import NamedTuple

import msgspec

from captiond.daemon.feed.broadcaster import Broadcaster, Viewer
from captiond.daemon.feed.codes import CODE_CHANGED, Credential, Role
from captiond.daemon.feed.feedback import Feedback
from captiond.daemon.feed.health import Health
from captiond.daemon.feed.translations import FeedTranslations, matching
from captiond.protocol import (
    VERSION,
    Correction,
    Event,
    Final,
    Hello,
    Lecture,
    Partial,
    Status,
    Translation,
    encode,
)

# About a day of unbroken speech.
MAX_REPLAY = 20_000
RECENT = 5


class Position(NamedTuple):
    """The last final that a viewer has read, its lecture, its last cursor and its language, if any."""

    after: int | None = None
    lecture: str | None = None
    cursor: str | None = None
    language: str | None = None


class Feed:
    """Whoever has a room's events, a daemon's room or a relay, publishes them here in order."""

    def __init__(self, room: str, title: str = "") -> None:
        self.room = room
        self.title = title or room
        self.translations = FeedTranslations()
        self.session = secrets.token_hex(8)
        self.status = Status("loading")
        self.lecture: Lecture | None = None
        self.partial: Partial | None = None
        self.last_seq = 0
        # Goes up whenever the lecture's text changes, in any language.
        self.edition = 0
        # With no code, only this computer may read the room.
        self.code: str | None = None
        # All that a relay is told of the code.
        self.code_digest: str | None = None
        self.audience = Broadcaster()
        self.feedback = Feedback()
        self.health: Callable[[], Health | None] = lambda: None
        # Each is called with every event, after the viewers have it, and must not block.
        self.listeners: list[Callable[[Event], None]] = []
        # Each is called when the code, the title or the languages change, which is not an event.
        self.watchers: list[Callable[[], None]] = []
        # Kept encoded: a third of the memory, and a replay costs no encoding.
        self._finals: dict[int, bytes] = {}
        # The latest correction of each final, with the edition that it made.
        self._corrections: dict[int, tuple[int, bytes]] = {}
        self._forgotten = 0
        self._published = 0

    @property
    def language(self) -> str | None:
        return self.translations.spoken

    def publish(self, event: Status | Partial | Final | Correction | Translation | Lecture) -> None:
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
            case Translation():
                self.remember_translation(event)
            case Lecture():
                self._change_lecture(event)
        if isinstance(event, Translation):
            self.audience.send_translation(message, event.language)
            self.audience.send_cursor(self._cursor(event.language), event.language)
        else:
            self.audience.send(message, has_text=not isinstance(event, Status | Lecture))
        for language in self.audience.languages if isinstance(event, Correction) else ():
            self.audience.send_cursor(self._cursor(language), language)
        for listener in self.listeners:
            listener(event)

    def set_code(self, code: str | None) -> None:
        """Change the access code, and send away those who came in by the old one."""
        if code != self.code:
            self.code = code
            self.audience.dismiss(4401, CODE_CHANGED, holding=lambda has: has.role is Role.READER)
            self._tell_watchers()

    def set_code_digest(self, digest: str | None) -> None:
        if digest != self.code_digest:
            self.code_digest = digest
            self.set_code(None)

    def set_title(self, title: str) -> None:
        if (title or self.room) != self.title:
            self.title = title or self.room
            self._tell_watchers()

    def set_language(self, language: str | None) -> None:
        if language != self.language:
            self.translations.spoken = language
            self._tell_watchers()

    def set_translations(self, available: tuple[str, ...], lacking: tuple[str, ...] = ()) -> None:
        if (available, lacking) != (self.translations.available, self.translations.lacking):
            self.translations.available, self.translations.lacking = available, lacking
            self._tell_watchers()

    def remember(self, final: Final) -> None:
        """Keep a final for replay without announcing it. New ones must come in order of `seq`."""
        if (before := self.final(final.seq)) and before.text != final.text:
            self.translations.outdate(final.seq)
        self._finals[final.seq] = encode(final)
        self.edition += 1
        self.last_seq = max(self.last_seq, final.seq)
        if final.revision:
            self._corrections[final.seq] = (self.edition, encode(Correction.of(final)))
        if len(self._finals) > MAX_REPLAY:
            oldest = next(iter(self._finals))
            del self._finals[oldest]
            self._corrections.pop(oldest, None)
            self.translations.forget(oldest)
            self._forgotten += 1

    def remember_translation(self, translation: Translation) -> None:
        self.edition += 1
        self.translations.keep(translation, self.edition)

    def final(self, seq: int) -> Final | None:
        message = self._finals.get(seq)
        return None if message is None else msgspec.json.decode(message, type=Final)

    def replay(self, after: int) -> list[bytes]:
        """Return the current lecture's finals above `after`, corrected and encoded."""
        missed = [self._finals[seq] for seq in takewhile(lambda seq: seq > after, reversed(self._finals))]
        return missed[::-1]

    def page(self, before: int | None, limit: int) -> tuple[list[bytes], bool]:
        """Return the last `limit` finals below `before`, and whether there are earlier ones."""
        below = dropwhile(lambda seq: before is not None and seq >= before, reversed(self._finals))
        finals = [self._finals[seq] for seq in islice(below, limit + 1)]
        return finals[:limit][::-1], len(finals) > limit

    def all_finals(self) -> list[bytes]:
        """Return the lecture for a download. If its start is no longer in memory, a gap says so."""
        finals = self.replay(0)
        if self._forgotten:
            first = msgspec.json.decode(finals[0], type=Final)
            text = f"[The first {self._forgotten:,} captions are left out; the room's computer has them]"
            finals.insert(0, encode(Final(first.seq - 1, text, 0.0, first.start, 1.0, (), kind="gap")))
        return finals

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
            self.feedback.enabled,
            self.translations.offered,
        )

    def opening(self, position: Position, *, with_text: bool = True) -> list[bytes]:
        """Return what brings a viewer up to date, beginning with `hello`."""
        after, lecture, cursor, asked = position
        language = matching(asked, self.translations.available)
        messages = [encode(self.hello())]
        if not with_text:
            return [*messages, encode(self.status)]
        if after is None:
            # Text from before a restart is not "just said", so only those who ask for it get it.
            recent = list(islice(reversed(self._finals.values()), min(RECENT, self._published)))
            messages += reversed(recent)
            messages += self.translations.covering(language, self.last_seq - len(recent))
        else:
            if after > self.last_seq or (lecture and self.lecture and lecture != self.lecture.id):
                after = 0
            known, known_language = self._read_cursor(cursor or "")
            messages += (
                message
                for seq, (edition, message) in self._corrections.items()
                if seq <= after and edition > known
            )
            messages += self.replay(after)
            translated = known if known_language == language else 0
            messages += self.translations.covering(language, after, or_since=translated)
        if cursor is not None:
            messages.append(self._cursor(language))
        if self.partial:
            messages.append(encode(self.partial))
        return [*messages, encode(self.status)]

    @asynccontextmanager
    async def serving(
        self,
        viewer: Viewer,
        credential: Credential,
        position: Position,
        opening: Sequence[bytes],
        *,
        one_lecture: bool = False,
    ) -> AsyncIterator[None]:
        """Send `opening` and then live events, with the translations that `position` asks for."""
        language = matching(position.language, self.translations.available)
        serving = self.audience.serving(
            viewer,
            credential,
            opening,
            cursors=position.cursor is not None,
            language=language,
            one_lecture=one_lecture,
        )
        del opening  # As the broadcaster does.
        with self.translations.reading(language):
            async with serving:
                yield

    def _cursor(self, language: str | None) -> bytes:
        value = f"{self.session}.{self.edition}" + (f".{language}" if language else "")
        return msgspec.json.encode({"type": "cursor", "value": value})

    def _read_cursor(self, cursor: str) -> tuple[int, str | None]:
        """Editions are counted by each feed for itself, so another's cursor tells us nothing."""
        found = re.fullmatch(rf"{self.session}\.([0-9]{{1,18}})(?:\.(.+))?", cursor)
        return (int(found[1]), found[2]) if found else (0, None)

    def _tell_watchers(self) -> None:
        for watcher in self.watchers:
            watcher()

    def _change_lecture(self, lecture: Lecture) -> None:
        if self.lecture is None or self.lecture.id != lecture.id:
            self._finals, self._corrections, self.partial = {}, {}, None
            self.translations.clear()
            self.last_seq, self._forgotten = lecture.first_seq - 1, 0
            self.edition += 1
        self.lecture = lecture
        self.audience.set_lecture(lecture)
