"""iCalendar files for tests."""

import itertools
from datetime import UTC, datetime

_NUMBERS = itertools.count()


def event(summary, start, end, *lines, location=None, uid=None):
    """Times are Unix times, or else what follows the property's name, like ";TZID=Europe/Berlin:2026…"."""
    start, end = (
        when if isinstance(when, str) else f":{datetime.fromtimestamp(when, UTC):%Y%m%dT%H%M%SZ}"
        for when in (start, end)
    )
    place = [f"LOCATION:{location}"] if location else []
    own = [f"UID:{uid or next(_NUMBERS)}", f"SUMMARY:{summary}", f"DTSTART{start}", f"DTEND{end}"]
    return "\r\n".join(["BEGIN:VEVENT", *own, *place, *lines, "END:VEVENT"])


def calendar(*parts):
    return "\r\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//tests//EN", *parts, "END:VCALENDAR", ""])
