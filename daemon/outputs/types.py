"""What a room and an output, such as MQTT or a meeting, need of each other."""

import asyncio
import logging
from typing import Literal, Protocol

from msgspec import Struct

from captiond.daemon.commands import Command
from captiond.daemon.feed.feed import Feed
from captiond.daemon.storage.rows import Catalogue, StoredLecture
from captiond.protocol import Event, Final, Lecture

log = logging.getLogger("captiond")

_RETRY_S = 5.0
_FAREWELL_S = 0.4


class OutputStatus(Struct, frozen=True):
    """What the console shows of an output. It never holds a secret."""

    id: str
    kind: str
    label: str
    state: Literal["connecting", "ok", "retrying", "failed"]
    detail: str = ""
    removable: bool = False


class Output(Protocol):
    @property
    def status(self) -> OutputStatus: ...

    def send(self, event: Event) -> None:
        """Take an event of the room, on the event loop. This must neither block nor queue without bound."""

    async def run(self) -> None:
        """Deliver until cancelled; then 0.4 s are left for last words. If it raises, it is run again."""


class OutputRoom(Protocol):
    """The room, as an output sees it."""

    feed: Feed

    @property
    def delay_s(self) -> float: ...

    async def stored(self, after: int, limit: int) -> list[Lecture | Final]:
        """Return the first `limit` finals above `after`, corrected, each lecture's after that lecture."""

    async def catalogue(self) -> Catalogue | None:
        """Return what relays may copy, if the room has courses."""

    async def copy_of(self, lecture: str) -> StoredLecture | None: ...

    async def translate_stored(self, lecture: str, language: str) -> int | None:
        """Set about translating a stored lecture, and return how many sentences are left, if known."""

    async def command(self, command: Command) -> object:
        """Carry out a command and return its result, or raise `CaptiondError`."""


class OutputSupervisor:
    """A room's outputs, each in a task of its own, so that a fault in one harms nothing else."""

    def __init__(self, feed: Feed) -> None:
        self._running: dict[str, tuple[Output, asyncio.Task[None]]] = {}
        feed.listeners.append(self._send)

    @property
    def statuses(self) -> list[OutputStatus]:
        return [output.status for output, _ in self._running.values()]

    def add(self, output: Output) -> None:
        """An output with the id of one that is running is not added again."""
        if output.status.id not in self._running:
            self._running[output.status.id] = (output, asyncio.create_task(_keep_running(output)))

    async def remove(self, *ids: str) -> None:
        tasks = [self._running.pop(id_)[1] for id_ in ids if id_ in self._running]
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks, timeout=_FAREWELL_S)

    async def close(self) -> None:
        await self.remove(*self._running)

    def _send(self, event: Event) -> None:
        for output, _ in self._running.values():
            try:
                output.send(event)
            except Exception as error:  # noqa: BLE001 - viewers must not suffer for it
                _report(output, error)


async def _keep_running(output: Output) -> None:
    while True:
        try:
            return await output.run()
        except Exception as error:  # noqa: BLE001 - this is its supervisor
            _report(output, error)
            if (task := asyncio.current_task()) and task.cancelling():
                return None
        await asyncio.sleep(_RETRY_S)


def _report(output: Output, error: Exception) -> None:
    # Not its message, which may hold a secret URL or a caption.
    log.error("The %s output raised %s.", output.status.kind, type(error).__name__)
