"""What Zoom, Teams and YouTube share: finals posted in order to a secret URL, while they are fresh."""

from __future__ import annotations

import asyncio
import hashlib
import logging
import ssl
import time
from abc import ABC, abstractmethod
from collections import deque
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from captiond.backoff import Backoff
from captiond.daemon.http_client import http_client
from captiond.daemon.outputs.meetings.posts import CaptionPost, Turn, Turns, corrected
from captiond.daemon.outputs.state import OutputState
from captiond.daemon.outputs.types import OutputRoom, OutputStatus
from captiond.daemon.threads import in_thread
from captiond.live_translation import LiveTranslation
from captiond.protocol import Correction, Event, Final, Lecture, Status

if TYPE_CHECKING:
    import httpx

log = logging.getLogger("captiond")

MAX_QUEUED = 50
# Older text would be read as if it were being said now.
FRESH_S = 15.0
# The words before a pause get this long to go out. Then the meeting hears nothing more.
PAUSE_GRACE_S = 1.5
TIMEOUT_S = 4.0
_FIRST_RETRY_S, _LAST_RETRY_S = 0.4, 2.0
_FAREWELL_S = 0.3
_MAX_ANSWER_BYTES = 4096


class PostError(Exception):
    """A request failed, for a reason that can be shown. If `hopeless`, only a new link will help."""

    def __init__(self, reason: str, *, hopeless: bool = False) -> None:
        super().__init__(reason)
        self.hopeless = hopeless


def meeting_id(url: str) -> str:
    return hashlib.sha256(url.encode()).hexdigest()[:12]


class Meeting(ABC):
    kind: ClassVar[str]
    service: ClassVar[str]
    line_length: ClassVar[int] = 120
    # How long after its first attempt a line may be tried again.
    retry_s: ClassVar[float] = FRESH_S
    # What the service means by an HTTP status, and those statuses that no retry will cure.
    advice: ClassVar[dict[int, str]] = {}
    hopeless: ClassVar[tuple[int, ...]] = ()

    def __init__(
        self, url: str, translation: str | None, room: OutputRoom, memory: OutputState, *, removable: bool
    ) -> None:
        """`translation` is the language that the meeting is to read, if not the spoken one."""
        self.url, self.translation = url, translation
        # What the service is told is spoken, if not the room's language.
        self.language: str | None = None
        self.label = self.service
        self._room, self._memory = room, memory
        self._id, self._removable = meeting_id(url), removable
        self._queue: deque[CaptionPost] = deque(maxlen=MAX_QUEUED)
        self._work = asyncio.Event()
        self._trouble: PostError | None = None
        self._delivered = False
        self._dropped = 0
        self._leaving = False
        self._in_flight: CaptionPost | None = None
        self._late_correction: Correction | None = None
        self._captions = LiveTranslation(translation, self._take)
        self._turns, self._posted_turn = Turns(), Turn()
        self._lecture = room.feed.lecture.id if room.feed.lecture else None
        # When the lecture began, as a Unix time.
        self._origin = 0.0
        # The last final before the latest pause, and when that goes stale.
        self._paused = (0, 0.0)

    @abstractmethod
    def request(self, line: CaptionPost) -> tuple[str, str]:
        """Return the URL and the body that deliver a numbered line."""

    async def last_number(self, client: httpx.AsyncClient) -> int | None:
        """Return the number of the last post that the service took, if it will tell."""
        return None

    @property
    def status(self) -> OutputStatus:
        label = f"{self.label} ({self.translation})" if self.translation else self.label
        shown = partial(OutputStatus, self._id, self.kind, label, removable=self._removable)
        notes = f" Lines dropped: {self._dropped}." if self._dropped else ""
        notes += " There is no translation now, so it gets the original." * self._lacks_translation
        if self._trouble:
            return shown("failed" if self._trouble.hopeless else "retrying", f"{self._trouble}{notes}")
        if self._delivered:
            return shown("ok", notes.strip())
        return shown("connecting", "Waiting for a caption to send.")

    @property
    def _lacks_translation(self) -> bool:
        return bool(self.translation) and self.translation not in self._room.feed.translations.available

    def send(self, event: Event) -> None:
        match event:
            case Final():
                self._origin = time.time() - self._room.delay_s - event.end
            case Status("paused"):
                self._paused = (self._room.feed.last_seq, time.monotonic() + PAUSE_GRACE_S)
                for line in self._queue:
                    line.stale_at = min(line.stale_at, self._paused[1])
            case Lecture() if event.id != self._lecture:
                self._lecture, self._turns = event.id, Turns()
                self._captions.clear()  # The lecture may have been deleted.
        self._captions.send(event)
        if self._lacks_translation:
            self._captions.flush()

    async def run(self) -> None:
        self._leaving = False
        posting = asyncio.create_task(self._post_all())
        try:
            with self._room.feed.translations.reading(self.translation, backlog=False):
                await asyncio.shield(posting)
        finally:
            self._captions.flush()
            self._leaving = True
            self._work.set()
            if self._room.feed.status.state == "offline":  # One that was removed gets nothing more.
                await asyncio.wait([posting], timeout=_FAREWELL_S)
            posting.cancel()

    async def ask(self, client: httpx.AsyncClient, url: str, body: str | None = None) -> bytes:
        """POST `body`, or GET without one. Return the start of the answer, or raise `PostError`."""
        import httpx

        method, content = ("GET", None) if body is None else ("POST", body.encode())
        headers = {} if body is None else {"Content-Type": "text/plain"}
        answer = b""
        try:
            async with (
                asyncio.timeout(TIMEOUT_S),
                client.stream(method, url, content=content, headers=headers) as response,
            ):
                async for part in response.aiter_raw():
                    if len(answer := answer + part) > _MAX_ANSWER_BYTES:
                        break
        except TimeoutError:
            raise PostError(f"{self.label} does not answer.") from None
        except (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError):  # Their messages may hold the URL.
            raise PostError(f"Cannot reach {self.label}. Check the network and the link.") from None
        if not response.is_success:
            code = response.status_code
            reason = f"{self.label} answers {code}. {self.advice.get(code, '')}".strip()
            raise PostError(reason, hopeless=code in self.hopeless)
        return answer

    def _take(self, event: Final | Correction) -> None:
        if isinstance(event, Final):
            paused_seq, paused_stale_at = self._paused
            stale_at = paused_stale_at if event.seq <= paused_seq else time.monotonic() + FRESH_S
            spoken, turn = self._origin + event.start, self._turns.of(event)
            lines = CaptionPost(event.seq, "", event.text, turn, spoken, stale_at).in_lines(self.line_length)
            self._dropped += max(0, len(self._queue) + len(lines) - MAX_QUEUED)
            self._queue.extend(lines)
            self._work.set()
        # A model may move a word to or from a caption that the meeting has, which would double or lose it.
        elif event.by != "model":
            self._correct(event)

    def _correct(self, correction: Correction) -> None:
        """No service can take text back, but what is still waiting can be put right."""
        waiting = [line for line in self._queue if line.seq == correction.seq]
        if self._in_flight in waiting:  # Whether the meeting has that line is not yet known.
            self._late_correction = correction
        elif waiting:
            lines, at = list(self._queue), self._queue.index(waiting[0])
            lines[at : at + len(waiting)] = corrected(waiting, correction.text).in_lines(self.line_length)
            self._queue = deque(lines, MAX_QUEUED)

    async def _post_all(self) -> None:
        backoff = Backoff(_FIRST_RETRY_S, _LAST_RETRY_S)
        async with await in_thread(http_client, self.url) as client:
            while self._queue or not self._leaving:
                if not self._queue:
                    self._work.clear()
                    await self._work.wait()
                    continue
                try:
                    await self._post_first(client)
                    backoff.reset()
                except PostError as trouble:
                    if str(trouble) != str(self._trouble):
                        log.warning("Room %s: %s", self._room.feed.room, trouble)
                    self._trouble = trouble
                    await asyncio.sleep(_LAST_RETRY_S if trouble.hopeless else backoff.next_s())

    async def _post_first(self, client: httpx.AsyncClient) -> None:
        line, posted = self._queue[0], self._memory.posted
        if line.number is None and not self._delivered and time.monotonic() < line.stale_at:
            # Another captioner, or another computer of ours, may have used this link before.
            posted[self._id] = max(posted.get(self._id, 0), await self.last_number(client) or 0)
        if not self._queue or self._queue[0] is not line:
            return
        if time.monotonic() >= line.stale_at:
            self._queue.popleft()
            self._dropped += 1
            return
        if line.number is None:
            line.number = posted[self._id] = posted.get(self._id, 0) + 1
            line.label = line.turn.label if line.turn and line.turn != self._posted_turn else ""
            line.stale_at = min(line.stale_at, time.monotonic() + self.retry_s)
            self._memory.save()
        self._in_flight = line
        try:
            await self.ask(client, *self.request(line))
            self._posted_turn = line.turn or self._posted_turn
            with suppress(ValueError):  # It was pushed out meanwhile.
                self._queue.remove(line)
        finally:
            self._in_flight = None
            if correction := self._late_correction:
                self._late_correction = None
                self._correct(correction)
        if self._trouble:
            log.info("Room %s: %s takes captions again.", self._room.feed.room, self.label)
        self._trouble, self._delivered = None, True


def with_query(url: str, **added: object) -> str:
    """Set parameters, and leave the others byte for byte: they are signed."""
    base, _, query = url.partition("?")
    kept = [pair for pair in query.split("&") if pair and pair.partition("=")[0] not in added]
    return f"{base}?{'&'.join([*kept, *(f'{key}={value}' for key, value in added.items())])}"
