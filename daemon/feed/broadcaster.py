"""Sending one room's messages to many viewers, none of whom can delay another or hold our memory.

This writes to each viewer's transport, past ASGI. ASGI can only wait for a slow reader, so it would take
a task, a queue and an encoding for each viewer, and it has no way to cut one off.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import Protocol

from websockets.frames import Frame, Opcode

from captiond.daemon.feed.codes import Credential
from captiond.protocol import Heartbeat, Lecture, encode

HEARTBEAT_S = 5
MAX_HELD_MESSAGES = 2000
_REPLAY_BATCH = 64


class Viewer(Protocol):
    """An open WebSocket."""

    def write(self, frames: bytes) -> None:
        """Send without waiting, or cut off a viewer that is too far behind."""

    async def drain(self) -> None:
        """Return once there is room for more, or the viewer has gone."""

    def close(self, code: int, reason: str) -> None: ...

    def abort(self) -> None: ...


class Broadcaster:
    def __init__(self) -> None:
        self._credentials: dict[Viewer, Credential] = {}
        self._live: set[Viewer] = set()
        # Viewers still replaying, each with the live messages that have to wait for it.
        self._joining: dict[Viewer, deque[bytes]] = {}
        self._wanting_cursors: set[Viewer] = set()
        self._by_language = defaultdict[str | None, set[Viewer]](set)
        self._lecture: Lecture | None = None
        # Those who came for this lecture alone, and those who may have none of its text.
        self._for_one_lecture: set[Viewer] = set()
        self._barred: set[Viewer] = set()
        self._heartbeat: asyncio.TimerHandle | None = None
        self._replay_turn = asyncio.Lock()

    @property
    def viewers(self) -> int:
        """How many are reading, staff aside."""
        return sum(not credential.is_staff for credential in self._credentials.values())

    @property
    def languages(self) -> list[str | None]:
        """Those that viewers have asked for. None stands for no translation."""
        return list(self._by_language)

    def dismiss(self, code: int, reason: str, *, holding: Callable[[Credential], bool] | None = None) -> None:
        """Close every connection, or those that were let in by certain credentials."""
        for viewer, credential in self._credentials.items():
            if holding is None or holding(credential):
                self._stop_sending(viewer)
                # What befalls a room is no reason to give up on a course, which can go on in another.
                viewer.close(1013 if holding is None and viewer in self._for_one_lecture else code, reason)

    def set_lecture(self, lecture: Lecture) -> None:
        """Call this before anything of the lecture is sent. Who saw it live also gets its last changes."""
        if self._lecture is None or self._lecture.id != lecture.id:
            for viewer in self._for_one_lecture:
                self._stop_sending(viewer)
            self._barred = {viewer for viewer, has in self._credentials.items() if not has.may_read(lecture)}
        self._lecture = lecture

    def send(self, message: bytes, *, has_text: bool = False) -> None:
        if has_text and self._barred:
            # The barred still need their heartbeat, so this does not put it off.
            self._send(message, self._live - self._barred, self._joining.keys() - self._barred)
        else:
            self._send(message, self._live, self._joining.keys())
            self._plan_heartbeat()

    def send_translation(self, message: bytes, language: str) -> None:
        self._send_to(message, self._by_language[language] - self._barred)

    def send_cursor(self, message: bytes, language: str | None) -> None:
        self._send_to(message, self._by_language[language] & self._wanting_cursors)

    @asynccontextmanager
    async def serving(
        self,
        viewer: Viewer,
        credential: Credential,
        opening: Sequence[bytes],
        *,
        cursors: bool,
        language: str | None = None,
        one_lecture: bool = False,
    ) -> AsyncIterator[None]:
        """Send `opening` at the viewer's own pace, then all that is sent until the block ends.

        With `one_lecture`, nothing is sent from the moment that another lecture begins.
        """
        held = self._joining[viewer] = deque()
        self._credentials[viewer] = credential
        self._by_language[language].add(viewer)
        if cursors:
            self._wanting_cursors.add(viewer)
        if one_lecture:
            self._for_one_lecture.add(viewer)
        if not credential.may_read(self._lecture):
            self._barred.add(viewer)
        try:
            for start in range(0, len(opening), _REPLAY_BATCH):
                await self._catch_up(viewer, opening[start : start + _REPLAY_BATCH])
            del opening  # It may be a whole lecture, and the viewer may stay all day.
            while held:
                await self._catch_up(viewer, [held.popleft() for _ in range(min(len(held), _REPLAY_BATCH))])
            if self._joining.pop(viewer, None) is not None:
                self._live.add(viewer)
            if self._heartbeat is None:
                self._plan_heartbeat()
            yield
        finally:
            del self._credentials[viewer]
            self._stop_sending(viewer)
            for viewers in (
                self._by_language[language],
                self._wanting_cursors,
                self._for_one_lecture,
                self._barred,
            ):
                viewers.discard(viewer)

    def _stop_sending(self, viewer: Viewer) -> None:
        self._live.discard(viewer)
        self._joining.pop(viewer, None)

    def _send_to(self, message: bytes, viewers: set[Viewer]) -> None:
        self._send(message, self._live & viewers, self._joining.keys() & viewers)

    def _send(self, message: bytes, live: Iterable[Viewer], joining: Iterable[Viewer]) -> None:
        frame = _frame(message)
        for viewer in live:
            viewer.write(frame)
        for viewer in joining:
            if len(self._joining[viewer]) < MAX_HELD_MESSAGES:
                self._joining[viewer].append(message)
            else:
                viewer.abort()

    async def _catch_up(self, viewer: Viewer, messages: Sequence[bytes]) -> None:
        if len(messages) == _REPLAY_BATCH:
            # One batch per turn of the event loop, however many replay at once: live captions come first.
            async with self._replay_turn:
                await asyncio.sleep(0)
        if viewer in self._joining:
            viewer.write(b"".join(map(_frame, messages)))
            await viewer.drain()

    def _plan_heartbeat(self) -> None:
        if self._heartbeat is not None:
            self._heartbeat.cancel()
            self._heartbeat = None
        if self._live:
            loop = asyncio.get_running_loop()
            self._heartbeat = loop.call_later(HEARTBEAT_S, self.send, encode(Heartbeat()))


def _frame(message: bytes) -> bytes:
    """One frame suits every viewer: a server's are unmasked, and we negotiate no compression."""
    return Frame(Opcode.TEXT, message).serialize(mask=False)
