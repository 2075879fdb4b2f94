"""Reading iCalendar, as a program of its own: the file on standard input, and its entries as JSON on output.

A campus's calendar takes seconds to expand, and a wrong rule can take for ever. In the daemon's process,
that would hold up captions.
"""

import os
import re
import sys
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from typing import Any

import icalendar
import msgspec
import recurring_ical_events

from captiond.daemon.courses.entries import Entry
from captiond.text_encoding import decode_text

MAX_ENTRIES = 200_000
_BEHIND, _AHEAD = timedelta(days=200), timedelta(days=400)
# Some systems write an all-day entry as midnight to midnight, which is 23 hours when the clocks change.
_ALL_DAY_S = 23 * 3600
_MAX_SUMMARY, _MAX_LOCATION = 200, 2000
_TIMES = ("DTSTART", "DTEND", "RECURRENCE-ID", "EXDATE", "RDATE")
# A room's calendar in Outlook keeps a cancelled meeting, and may say so only in its subject.
_CANCELLED = re.compile(r"\W*cancell?ed\s*[:\])-]", re.IGNORECASE)


def read_entries(data: bytes, now: float) -> list[Entry]:
    """Return the classes around `now`, in order. Raises `ValueError` with the cause."""
    # Lines are folded by bytes, so a fold may fall inside a letter.
    text = decode_text(re.sub(rb"\r?\n[ \t]", b"", data)).text.strip()
    if not text.upper().startswith("BEGIN:VCALENDAR"):
        kind = "a web page, perhaps one to log in on" if text.startswith("<") else "not iCalendar"
        raise ValueError(f"it is {kind if text else 'empty'}")
    if not text.upper().endswith("END:VCALENDAR"):
        raise ValueError("it is cut short, with no END:VCALENDAR")
    today, found = datetime.fromtimestamp(now, UTC), set()
    calendars = icalendar.Calendar.from_ical(text.encode(), multiple=True)
    if not calendars:
        raise ValueError("a BEGIN line has no END")
    for calendar in calendars:
        if str(calendar.get("METHOD", "")).upper() == "CANCEL":
            continue
        events = calendar.walk("VEVENT")
        for event in events:
            _check(event)
        _tell_apart(events)
        occurrences = recurring_ical_events.of(calendar).between(today - _BEHIND, today + _AHEAD)
        found |= {entry for entry in map(_entry, occurrences) if entry}
    if len(found) > MAX_ENTRIES:
        raise ValueError(f"it has over {MAX_ENTRIES:,} classes")
    return sorted(found, key=lambda entry: (entry.start, -entry.end, entry.summary, entry.location))


def _check(event: icalendar.Component) -> None:
    """The library passes over a line that it cannot read, which would move a class or lose it."""
    name = f'the event "{_text(event, "SUMMARY")[:60]}"'
    for key, _ in event.errors:
        if key in (*_TIMES, "DURATION", "RRULE"):
            raise ValueError(f"{name} has a {key} that cannot be read")
    if "DTSTART" not in event:
        if _is_cancelled(event):
            return
        raise ValueError(f"{name} has no DTSTART")
    for value in (value for key in _TIMES for value in _values(event, key)):
        zone = value.params.get("TZID")
        times = [one.dt for one in getattr(value, "dts", [value])]
        if zone and any(isinstance(time, datetime) and time.tzinfo is None for time in times):
            raise ValueError(
                f'{name} is in the time zone "{zone}", which is unknown and not defined in the file'
            )
    if "DTEND" in event and _unix(_time(event, "DTEND")) < _unix(_time(event, "DTSTART")):
        raise ValueError(f"{name} ends before it begins")


def _tell_apart(events: list[icalendar.Component]) -> None:
    """Some exports give all of a course's classes one UID, and the library would keep only one of them."""
    plain = [event for event in events if "RECURRENCE-ID" not in event]
    versions = [(_text(event, "UID"), _text(event, "SEQUENCE")) for event in plain]
    seen: Counter[tuple[str, str]] = Counter()
    for event, version in zip(plain, versions, strict=True):
        if seen[version]:
            event["UID"] = f"{version[0]}/{seen[version]}"
        seen[version] += 1


def _entry(event: icalendar.Component) -> Entry | None:
    start, end = _time(event, "DTSTART"), _time(event, "DTEND")
    if (
        not isinstance(start, datetime)
        or _is_cancelled(event)
        or not 0 < _unix(end) - _unix(start) < _ALL_DAY_S
    ):
        return None
    offset = None if start.tzname() == "UTC" else start.utcoffset()
    summary = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", _text(event, "SUMMARY")).split())
    return Entry(
        _unix(start),
        _unix(end),
        summary[:_MAX_SUMMARY],
        _text(event, "LOCATION")[:_MAX_LOCATION],
        None if offset is None else round(offset.total_seconds()),
    )


def _is_cancelled(event: icalendar.Component) -> bool:
    return _text(event, "STATUS").upper() == "CANCELLED" or bool(_CANCELLED.match(_text(event, "SUMMARY")))


def _values(event: icalendar.Component, key: str) -> list[Any]:
    found = event.get(key, [])
    return found if isinstance(found, list) else [found]


def _text(event: icalendar.Component, key: str) -> str:
    return ", ".join(map(str, _values(event, key)))


def _time(event: icalendar.Component, key: str) -> date:
    match _values(event, key):
        case [value] if isinstance(value.dt, date):
            return value.dt
    raise ValueError(f'the event "{_text(event, "SUMMARY")[:60]}" has a {key} that is not one date and time')


def _unix(when: date) -> int:
    """A time with no zone is this computer's."""
    return round(
        (when if isinstance(when, datetime) else datetime(when.year, when.month, when.day)).timestamp()
    )


def main() -> None:
    os.nice(10)
    answer: list[Entry] | str
    try:
        answer = read_entries(sys.stdin.buffer.read(), float(sys.argv[1]))
    except Exception as error:  # noqa: BLE001 - the libraries raise many kinds for a malformed file
        answer = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
    sys.stdout.buffer.write(msgspec.json.encode(answer))


if __name__ == "__main__":
    main()
