"""What a room must know after any restart, even if the database is locked or damaged and the disk is full.

The state is the name of an empty file: a rename is atomic, and needs no free space.

A restart must also know whether readers saw finals that were never stored, which a failed disk cannot be
told. So a running room keeps a second such file in memory, where it outlives the process. If that one has
gone too, as after a power cut, the state is not `exact`.
"""

import asyncio
import secrets
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec.structs import asdict, replace

from captiond.daemon.storage.data_folder import sync_folder
from captiond.daemon.storage.write_queue import WriteQueue, cause
from captiond.errors import CaptiondError

_MEMORY = Path("/dev/shm" if Path("/dev/shm").is_dir() else tempfile.gettempdir())
_READ_PATIENCE_S = 10.0


class ClassState(msgspec.Struct, frozen=True):
    """How far a room has got in its timetable. Times are whole Unix seconds, or 0."""

    # When the class that it last took up was due to begin.
    slot: int = 0
    # The end that a lecturer chose, by starting or extending by hand.
    until: int = 0
    # That class, or a lecture begun by hand, still has the room.
    open: bool = False


class RoomState(msgspec.Struct, frozen=True):
    paused: bool
    # The highest number that a reader may have seen.
    last_seq: int
    lecture: str
    # The Unix time at which the lecture's clock read zero; 0 until that clock has started.
    origin: float = 0.0
    # No speech was missed unmarked before this time, on the lecture's clock.
    heard: float = 0.0
    # Names the folder of the copy in memory. It is empty after a clean stop.
    run: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]*\Z")] = ""
    # A `ClassState`. It is kept with the pause, so that no restart takes a paused class for a new one.
    slot: int = 0
    until: int = 0
    open: bool = False

    @property
    def class_state(self) -> ClassState:
        return ClassState(self.slot, self.until, self.open)


class Found(NamedTuple):
    """If it is not `exact`, readers may have seen more than the state says."""

    state: RoomState
    exact: bool


class RoomStateFile:
    def __init__(self, folder: Path, room: str) -> None:
        self._folder = folder
        self._prefix = f"room={room},"
        self._run = secrets.token_hex(8)
        self._memory_folder = _memory_folder(self._run)
        self._left_over: list[Path] = []
        self._on_disk = WriteQueue[RoomState](f"state of {room}", self._write_to_disk)
        self._in_memory = WriteQueue[RoomState](f"state of {room} in memory", self._write_to_memory)

    async def read(self) -> Found | None:
        """Return what the last run left, if anything. Raises `CaptiondError` if that cannot be told."""
        try:
            return await asyncio.wait_for(self._on_disk.worker.call(self._read), _READ_PATIENCE_S)
        except (OSError, ValueError) as error:
            raise CaptiondError(f"Cannot read the room's state in {self._folder}: {cause(error)}.") from None

    def put(self, state: RoomState) -> None:
        state = replace(state, run=self._run)
        self._in_memory.put(None, state)
        self._on_disk.put(None, state)

    async def crash_safe(self) -> None:
        """Return once no crash of this process could leave an exact state older than the one last put."""
        await self._in_memory.flush_if_quick()

    async def flush(self, patience_s: float) -> str:
        """Wait for the state last put. Return why it is not on the disk, or nothing if it is."""
        await self.crash_safe()
        return await self._on_disk.problem(self._folder, patience_s)

    async def close(self, state: RoomState, patience_s: float) -> None:
        """Record a clean stop. Readers must be sent no final after this."""
        self._run = ""
        self.put(state)
        if not await self.flush(patience_s):
            removal = self._in_memory.worker.call(lambda: shutil.rmtree(self._memory_folder, True))
            await asyncio.wait([removal], timeout=patience_s)
        self._on_disk.close()
        self._in_memory.close()

    # The methods below run in the queues' threads.

    def _read(self) -> Found | None:
        states = [self._parse(file) for file in self._files(self._folder)]
        if not states:
            return None
        # There are several if one copy of the data folder was laid over another.
        exact = len(states) == 1
        if run := states[0].run:
            self._left_over.append(_memory_folder(run))
            newer = [self._parse(file) for file in self._files(_memory_folder(run))]
            states, exact = newer + states, exact and len(newer) == 1
        latest = max(states, key=lambda state: state.last_seq)
        return Found(replace(latest, paused=any(state.paused for state in states)), exact)

    def _write_to_disk(self, states: list[RoomState]) -> None:
        self._rename(self._folder, states[-1])
        sync_folder(self._folder)
        while self._left_over:
            shutil.rmtree(self._left_over.pop(), ignore_errors=True)

    def _write_to_memory(self, states: list[RoomState]) -> None:
        try:
            self._memory_folder.mkdir(mode=0o700, exist_ok=True)
            self._rename(self._memory_folder, states[-1])
        except OSError:
            shutil.rmtree(self._memory_folder, ignore_errors=True)  # An old state would pass for exact.
            raise

    def _rename(self, folder: Path, state: RoomState) -> None:
        file = folder / (self._prefix + ",".join(f"{key}={value}" for key, value in asdict(state).items()))
        old = self._files(folder)
        if not old:
            file.touch(0o600)
        for each in old:
            each.replace(file)

    def _files(self, folder: Path) -> list[Path]:
        with suppress(FileNotFoundError, NotADirectoryError):
            return [file for file in folder.iterdir() if file.name.startswith(self._prefix)]
        return []

    def _parse(self, file: Path) -> RoomState:
        fields = dict(field.split("=") for field in file.name.removeprefix(self._prefix).split(","))
        return msgspec.convert(fields, RoomState, strict=False)


def _memory_folder(run: str) -> Path:
    return _MEMORY / f"captiond-{run}"
