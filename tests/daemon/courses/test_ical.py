"""Calendars in the shapes that Outlook, Google and timetabling systems give them, and broken ones."""

from datetime import UTC, datetime

import pytest

from captiond.daemon.courses.entries import course_title, is_at
from captiond.daemon.courses.ical import read_entries
from captiond.daemon.courses.registry import course_id
from tests.support.timetable import calendar, event

NOW = datetime(2026, 10, 1, tzinfo=UTC).timestamp()
GOOD = calendar(event("Optics", ":20261005T080000Z", ":20261005T090000Z"))


def zone(name):
    """Central European time, as Outlook defines every zone: by rules from the year 1601."""
    parts = [("STANDARD", "030000", "+0200", "+0100", 10), ("DAYLIGHT", "020000", "+0100", "+0200", 3)]
    rules = [
        f"BEGIN:{kind}\r\nDTSTART:16010101T{at}\r\nTZOFFSETFROM:{old}\r\nTZOFFSETTO:{new}\r\n"
        f"RRULE:FREQ=YEARLY;INTERVAL=1;BYDAY=-1SU;BYMONTH={month}\r\nEND:{kind}"
        for kind, at, old, new, month in parts
    ]
    return "\r\n".join(["BEGIN:VTIMEZONE", f"TZID:{name}", *rules, "END:VTIMEZONE"])


def read(text):
    entries = read_entries(text if isinstance(text, bytes) else text.encode(), NOW)
    return [
        (f"{datetime.fromtimestamp(one.start, UTC):%m-%d %H:%M}", (one.end - one.start) // 60, one.summary)
        for one in entries
    ]


@pytest.mark.parametrize(
    ("name", "defined"),
    [
        ("Europe/Berlin", False),
        ("W. Europe Standard Time", False),
        ("W. Europe Standard Time", True),
        ("Customized Time Zone", True),
        ("(UTC+01:00) Amsterdam, Berlin, Bern, Rome, Stockholm, Vienna", True),
    ],
)
def test_a_series_keeps_its_local_time_over_a_clock_change_with_its_exceptions(name, defined):
    def at(day, hour):
        return f';TZID="{name}":2026{day}T{hour:02}0000'

    rules = "RRULE:FREQ=WEEKLY;UNTIL=20261123T090000Z;BYDAY=MO;WKST=SU", f"EXDATE{at('1102', 10)}"
    text = calendar(
        *[zone(name)] * defined,
        event("Optics", at("1019", 10), at("1019", 11), *rules, uid="s"),
        event("Optics", at("1110", 14), at("1110", 16), f"RECURRENCE-ID{at('1109', 10)}", uid="s"),
        event(
            "Optics",
            at("1116", 10),
            at("1116", 11),
            f"RECURRENCE-ID{at('1116', 10)}",
            "STATUS:CANCELLED",
            uid="s",
        ),
    )
    assert read(text) == [
        ("10-19 08:00", 60, "Optics"),
        ("10-26 09:00", 60, "Optics"),
        ("11-10 13:00", 120, "Optics"),
        ("11-23 09:00", 60, "Optics"),
    ]


def test_a_calendars_own_zone_holds_for_times_that_have_none():
    series = event("Optics", ":20261026T100000", ":20261026T110000", "RRULE:FREQ=WEEKLY;COUNT=2")
    assert [one[0] for one in read(calendar("X-WR-TIMEZONE:America/New_York", series))] == [
        "10-26 14:00",
        "11-02 15:00",
    ]


def test_what_is_not_a_class_is_left_out():
    text = calendar(
        event("Reading week", ";VALUE=DATE:20261005", ";VALUE=DATE:20261010"),
        event("Open day", ":20261006T000000Z", ":20261007T000000Z"),
        event("Deadline", ":20261006T120000Z", ":20261006T120000Z"),
        event("Canceled: Optics", ":20261007T080000Z", ":20261007T090000Z"),
        event(
            "Optics", ":20261008T080000Z", ":20261008T090000Z", "STATUS:CANCELLED", "RRULE:FREQ=DAILY;COUNT=3"
        ),
        event("Cancelled cheques", ":20261012T080000Z", ":20261012T090000Z"),
    )
    assert read(text) == [("10-12 08:00", 60, "Cancelled cheques")]


def test_classes_that_share_a_uid_are_all_kept_but_an_old_version_is_not():
    def day(number, *lines, uid):
        return event(uid, f":202610{number}T080000Z", f":202610{number}T090000Z", *lines, uid=uid)

    text = calendar(
        day(12, uid="a"), day(13, uid="a"), day(14, "SEQUENCE:0", uid="b"), day(15, "SEQUENCE:1", uid="b")
    )
    assert [one[0][:5] for one in read(text)] == ["10-12", "10-13", "10-15"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\r\n", "\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp1252"),
        lambda text: text.encode().replace(b"\xc3", b"\xc3\r\n "),
        lambda text: f"\r\n{text}{text}\r\n".encode(),
        lambda text: text.replace("DTEND:20261005T090000Z", "DURATION:PT1H").encode(),
        lambda text: text.replace("SUMMARY:", "SUMMARY;LANGUAGE=de-de:").encode(),
    ],
)
def test_a_calendar_reads_the_same_however_it_was_saved(save):
    assert read(save(GOOD.replace("Optics", "Wärme\\, Licht"))) == [("10-05 08:00", 60, "Wärme, Licht")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("<!doctype html><title>Sign in</title>", "web page"),
        ("Subject,Start Date\nOptics,5/10/2026", "not iCalendar"),
        (GOOD[:-30], "cut short"),
        (GOOD.replace("END:VEVENT\r\n", ""), "END"),
        (GOOD.replace("20261005T08", "20261305T08"), "Optics.*DTSTART"),
        (GOOD.replace("DTSTART:20261005T080000Z\r\n", ""), "Optics.*no DTSTART"),
        (GOOD.replace("T09", "T07"), "Optics.*ends before"),
        (GOOD.replace(":20261005T080000Z", ";TZID=Campus Time:20261005T080000"), "Campus Time"),
        (GOOD.replace("END:VEVENT", "EXDATE:soon\r\nEND:VEVENT"), "Optics.*EXDATE"),
        (GOOD.replace("END:VEVENT", "RRULE:FREQ=SOMETIMES\r\nEND:VEVENT"), "Optics.*RRULE"),
    ],
)
def test_a_broken_calendar_is_refused_with_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("location", "name", "expected"),
    [
        ("Hall A", "hall-a", True),
        ("EG-2515, EG-2516", "eg2516", True),
        ("Microsoft Teams Meeting; Lab 2 (40)", "Lab 2", True),
        ("Room: KD1. Seats: 24 \nRoom: KD2. Seats: 30", "*KD2*", True),
        ("Chemistry Lab 2", "Lab 2", False),
        ("Lab 21", "Lab 2", False),
        ("B 11.1", "B 1.11", False),
        ("", "", False),
    ],
)
def test_a_location_must_name_the_room(location, name, expected):
    assert is_at(location, [name]) == expected


def test_a_pattern_makes_one_course_of_lectures_and_labs():
    titles = [
        course_title(summary, r"^([A-Z]+\d+) ") for summary in ("CS101 Lecture", "CS101 Lab", "Guest talk")
    ]
    assert titles == ["CS101", "CS101", "Guest talk"]


def test_ids_are_the_same_for_one_title_and_differ_between_two():
    assert course_id("CS101  Lecture") == course_id("cs101 lecture") == "cs101-lecture"
    titles = ["C", "C++", "C#", "Физика", "Химия", "Ökologie", "Okologie", "x" * 99, "x" * 100, "../..", "-"]
    ids = [course_id(title) for title in titles]
    assert len(set(ids)) == len(titles) and ids == [course_id(id_) for id_ in ids]
    assert all(id_.replace("-", "").isalnum() and id_.isascii() and len(id_) <= 64 for id_ in ids)
