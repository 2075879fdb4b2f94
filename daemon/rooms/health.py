"""Gathering a room's health and warnings from its parts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import asdict

from captiond.daemon.feed.health import Health

if TYPE_CHECKING:
    from captiond.daemon.rooms.room import Room, RoomContext

# It goes to relays every few seconds.
_MAX_WARNINGS, _MAX_WARNING = 10, 500


def shared_warnings(shared: RoomContext) -> list[str]:
    """Return those that concern every room of the daemon."""
    return list(filter(None, [shared.folder.warning, *shared.archive.warnings, *shared.term.warnings]))


def health_of(room: Room, shared: RoomContext) -> Health:
    meter, feed = room.intake.meter.read(), room.feed
    warnings = [*shared_warnings(shared), *room.captioner.warnings, room.glossary.summary()["problem"]]
    warnings += [*room.second_pass.warnings, *room.translator.warnings]
    warnings.append(feed.status.reason if feed.status.state == "listening" else "")  # A microphone is lost.
    warnings += (
        f"{output.label}: {output.detail or output.state}"
        for output in room.outputs.statuses
        if output.state in ("retrying", "failed")
    )
    return Health(
        meter.level,
        meter.hint,
        round(room.delay_s, 2),
        feed.audience.viewers,
        feed.feedback.recent,
        asdict(room.classes.summary()),
        [warning[:_MAX_WARNING] for warning in warnings if warning][:_MAX_WARNINGS],
    )
