"""A room's row on the page that shows every room."""

from collections.abc import Collection, Iterator
from typing import Any

from captiond.daemon.feed.feed import Feed
from captiond.daemon.feed.health import Health

_HINTS = {
    "quiet": "The sound is very quiet; check the microphone.",
    "clipping": "The sound is too loud, and distorts; turn the microphone down.",
}


def room_row(feed: Feed, said_already: Collection[str], *, relayed: bool) -> dict[str, Any]:
    """What a room last told a relay is left out once the room is offline."""
    health = None if feed.status.state == "offline" else feed.health()
    return {
        "room": feed.room,
        "title": feed.title,
        "state": feed.status.state,
        "reason": feed.status.reason,
        "lecture": feed.lecture,
        "class": health and health.timetable,
        "level": health and health.level,
        "delay": health and health.delay,
        "viewers": feed.audience.viewers + (health.viewers if relayed and health else 0),
        "attention": [line for line in _attention(feed, health) if line not in said_already],
    }


def _attention(feed: Feed, health: Health | None) -> Iterator[str]:
    state, lecture = feed.status.state, feed.lecture
    if state in ("no-audio", "lagging", "offline", "ended"):
        yield feed.status.reason or f"There are no live captions: the room's state is {state}."
    elif state == "paused" and lecture and lecture.course and not lecture.ended:
        yield "Captions are paused during a class."
    if health:
        if state == "listening" and health.hint in _HINTS:
            yield _HINTS[health.hint]
        if count := health.cannot_follow:
            yield f"{count} {'reader' if count == 1 else 'readers'} cannot follow the captions."
        yield from health.warnings
