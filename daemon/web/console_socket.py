"""The console's socket: commands and their replies, the room's state, and its meter."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import msgspec
from starlette.websockets import WebSocket

from captiond.daemon.commands import Command, Editing, ListDevices, ListLectures, parse_command
from captiond.daemon.rooms.room import Room
from captiond.daemon.web.sockets import CLOSED, receive
from captiond.errors import CaptiondError

_REFRESH_S = 0.2
_MAX_LISTINGS = 8


class _Numbered(msgspec.Struct):
    id: int | None = None


class Console:
    """`about` gives what only the daemon knows, or None once the room is no longer this console's.

    Each command passes through `permit`.
    """

    def __init__(
        self,
        socket: WebSocket,
        room: Room,
        about: Callable[[], dict[str, Any] | None],
        permit: Callable[[Command], Awaitable[Command]],
    ) -> None:
        self._socket, self._room, self._about, self._permit = socket, room, about, permit
        self._shown: dict[str, Any] = {}
        self._listings: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        await self._show_state()
        showing = asyncio.create_task(self._keep_showing())
        try:
            while True:
                message = await receive(self._socket)
                if self._room.feed.status.state != "offline":
                    await self._take(message)
        finally:
            showing.cancel()
            self._room.transcript.editing.pop(self, None)

    async def _take(self, message: str | bytes) -> None:
        """Commands run in order, except that a pause never waits for a list from a frozen device or disk."""
        with suppress(CaptiondError):
            if isinstance(parse_command(message), ListDevices | ListLectures):
                self._listings = {task for task in self._listings if not task.done()}
                if len(self._listings) < _MAX_LISTINGS:
                    self._listings.add(asyncio.create_task(self._answer(message)))
                    return
        async with self._socket.state.replying:
            await self._answer(message)

    async def _answer(self, message: str | bytes) -> None:
        reply: dict[str, Any] = {"type": "reply", "id": None, "ok": True, "error": "", "result": None}
        with suppress(ValueError, RecursionError):
            reply["id"] = msgspec.json.decode(message, type=_Numbered).id
        try:
            command = await self._permit(parse_command(message))
            if isinstance(command, Editing):
                self._room.transcript.editing[self] = command.seq
            else:
                reply["result"] = await self._room.command(command)
        except CaptiondError as error:
            reply |= {"ok": False, "error": str(error)}
        with suppress(*CLOSED):
            await self._show_state()
            await self._send(reply)

    async def _keep_showing(self) -> None:
        room = self._room
        with suppress(*CLOSED):
            while room.feed.status.state != "offline":
                await self._show_state()
                figures = {"delay": round(room.delay_s, 2), "viewers": room.feed.audience.viewers}
                await self._send({"type": "meter", **room.intake.meter.read()._asdict(), **figures})
                await asyncio.sleep(_REFRESH_S)
            await self._socket.close(1001, "The room has stopped.")

    async def _show_state(self) -> None:
        room, feed = self._room, self._room.feed
        if (about := self._about()) is None:
            return
        state = {
            "type": "console",
            "room": feed.room,
            "title": feed.title,
            "state": feed.status.state,
            "reason": feed.status.reason,
            "paused": room.transcript.paused,
            "lecture": feed.lecture,
            "input": room.input,
            "configured_input": room.configured_input,
            "sender": room.intake.sender is not None,
            "microphones": room.intake.microphones,
            "code": feed.code,
            "storing": room.transcript.storing,
            "glossary": room.glossary.summary(),
            "outputs": room.outputs.statuses,
            "speakers": room.speakers.names,
            "second_pass": room.second_pass.summary,
            "cannot_follow": feed.feedback.recent,
            **about,
        }
        if state != self._shown:
            self._shown = state
            await self._send(state)

    async def _send(self, message: dict[str, Any]) -> None:
        await self._socket.send_text(msgspec.json.encode(message).decode())
