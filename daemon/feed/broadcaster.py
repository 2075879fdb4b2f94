"""Sending one room's messages to many viewers, none of whom can delay another or hold our memory."""

import asyncio
import socket
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from websockets.asyncio.server import ServerConnection
from websockets.frames import Frame, Opcode
from websockets.protocol import State

from captiond.daemon.web.access import Credential
from captiond.protocol import Heartbeat, encode

HEARTBEAT_S = 5
# A viewer this far behind is cut off. It loses nothing: it reconnects and replays.
MAX_UNSENT_BYTES = 128 * 1024
MAX_HELD_MESSAGES = 2000
_KERNEL_BUFFER_BYTES = 32 * 1024
_REPLAY_BATCH = 64
_REPLAY_PATIENCE_S = 60


class Broadcaster:
    def __init__(self) -> None:
        self._live: set[ServerConnection] = set()
        # Viewers still replaying, each with the live messages that have to wait for it.
        self._joining: dict[ServerConnection, deque[bytes]] = {}
        self._heartbeat: asyncio.TimerHandle | None = None
        self._replay_turn = asyncio.Lock()
        self._passes: dict[ServerConnection, Credential] = {}
        self._leaving: set[asyncio.Task[None]] = set()

    @property
    def viewers(self) -> int:
        """How many are reading, the operator aside."""
        return sum(admitted is not Credential.TOKEN for admitted in self._passes.values())

    def dismiss(self, code: int, reason: str, *, holding: Credential | None = None) -> None:
        """Close every connection, or those that were let in by one kind of pass."""
        for viewer, admitted in self._passes.items():
            if holding in (None, admitted):
                self._live.discard(viewer)
                self._joining.pop(viewer, None)
                task = asyncio.create_task(viewer.close(code, reason))
                self._leaving.add(task)
                task.add_done_callback(self._leaving.discard)

    def send(self, message: bytes) -> None:
        frame = _frame(message)
        for viewer in filter(_is_open, self._live):
            transport = viewer.transport
            if transport.get_write_buffer_size() > MAX_UNSENT_BYTES:
                transport.abort()
            else:
                transport.write(frame)
        for viewer, held in self._joining.items():
            if len(held) < MAX_HELD_MESSAGES:
                held.append(message)
            else:
                viewer.transport.abort()
        self._plan_heartbeat()

    async def serve(self, viewer: ServerConnection, admitted: Credential, opening: Sequence[bytes]) -> None:
        """Send `opening` at the viewer's own pace, then all that has been sent since, until it leaves."""
        with suppress(OSError):
            viewer.transport.get_extra_info("socket").setsockopt(
                socket.SOL_SOCKET, socket.SO_SNDBUF, _KERNEL_BUFFER_BYTES
            )
        held = self._joining[viewer] = deque()
        self._passes[viewer] = admitted
        try:
            for start in range(0, len(opening), _REPLAY_BATCH):
                await self._catch_up(viewer, opening[start : start + _REPLAY_BATCH])
            while held:
                await self._catch_up(viewer, [held.popleft() for _ in range(min(len(held), _REPLAY_BATCH))])
            if self._joining.pop(viewer, None) is not None:
                self._live.add(viewer)
            if self._heartbeat is None:
                self._plan_heartbeat()
            async for _ in viewer:
                await asyncio.sleep(1)  # Viewers have nothing to say, so one that floods us waits.
        except TimeoutError:
            viewer.transport.abort()
        finally:
            del self._passes[viewer]
            self._joining.pop(viewer, None)
            self._live.discard(viewer)

    async def _catch_up(self, viewer: ServerConnection, messages: Sequence[bytes]) -> None:
        if len(messages) == _REPLAY_BATCH:
            # One batch per turn of the event loop, however many replay at once: live captions come first.
            async with self._replay_turn:
                await asyncio.sleep(0)
        if _is_open(viewer):
            viewer.transport.write(b"".join(map(_frame, messages[:-1])))
        async with asyncio.timeout(_REPLAY_PATIENCE_S):
            await viewer.send(messages[-1], text=True)  # Unlike a write, this waits for a slow reader.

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


def _is_open(viewer: ServerConnection) -> bool:
    return viewer.protocol.state is State.OPEN and not viewer.transport.is_closing()
