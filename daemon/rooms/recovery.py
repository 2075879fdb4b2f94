"""What a room can know, when it starts, of how its last run ended."""

import logging
import time
from dataclasses import dataclass, field

import msgspec

from captiond.daemon.storage.async_store import AsyncStore
from captiond.daemon.storage.room_state import ClassState, Found, RoomState, RoomStateFile
from captiond.daemon.storage.rows import LectureRow, RoomRow
from captiond.daemon.storage.store import Store
from captiond.errors import CaptiondError
from captiond.protocol import Final

log = logging.getLogger("captiond")

_UNKNOWN_PAUSE = "It cannot be told whether the room was paused before the restart, because {}."


@dataclass(frozen=True)
class Recovery:
    last_seq: int = 0
    paused: bool = False
    # Why a room starts paused that may not have been.
    pause_reason: str = ""
    lecture: LectureRow | None = None
    finals: tuple[Final, ...] = ()
    # True only if it is certain that readers saw no final of `lecture` beyond `finals`.
    can_continue: bool = False
    # The lecture's clock when the room last heard for certain.
    heard_s: float = 0.0
    # How long ago that was; None if the lecture's clock never started.
    away_s: float | None = None
    class_state: ClassState = field(default_factory=ClassState)


async def recover(room: str, file: RoomStateFile, store: AsyncStore, *, storing: bool) -> Recovery:
    found, doubt = None, ""
    try:
        found = await file.read()
    except CaptiondError as error:
        log.warning("Room %s: %s", room, error)
        doubt = "its state file cannot be read"

    row, lecture = None, None
    finals: tuple[Final, ...] = ()
    try:
        row, lecture, finals = await store.read(lambda stored: _read(stored, room, found, storing))
        if not (found or row) and await store.was_damaged():
            doubt = doubt or "the transcripts were damaged"
    except CaptiondError as error:
        log.warning("Room %s: %s", room, error)
        if not found:
            doubt = doubt or "the transcripts cannot be read"

    if row and not found:
        found = Found(RoomState(row.paused, row.last_seq, row.lecture or ""), not (row.is_copy or doubt))
    state, exact = found or Found(RoomState(False, 0, ""), False)
    last_seq = max(state.last_seq, row.last_seq if row else 0)
    paused = state.paused or bool(doubt)
    stored_seq = finals[-1].seq if finals else lecture.lecture.first_seq - 1 if lecture else None
    superseded = lecture is not None and lecture.lecture.ended and not paused

    origin, heard_s = state.origin, state.heard
    if lecture and finals:
        origin, heard_s = origin or lecture.updated - lecture.seconds, max(heard_s, lecture.seconds)
    return Recovery(
        last_seq,
        paused,
        doubt and _UNKNOWN_PAUSE.format(doubt),
        lecture,
        finals,
        can_continue=exact and stored_seq == last_seq and not superseded,
        heard_s=heard_s,
        # Even if the wall clock went back, the lecture's does not.
        away_s=max(0.0, time.time() - origin - heard_s) if origin else None,
        class_state=state.class_state,
    )


def _read(
    store: Store, room: str, found: Found | None, storing: bool
) -> tuple[RoomRow | None, LectureRow | None, tuple[Final, ...]]:
    row = store.room(room)
    current = found.state.lecture if found else row.lecture if row else None
    lecture = store.lecture(current) if current and storing else None
    events = store.finals(lecture.lecture.id) if lecture else []
    return row, lecture, tuple(msgspec.json.decode(event, type=Final) for event in events)
