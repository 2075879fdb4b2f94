"""Fourteen weeks of twelve courses in three rooms, with a clock change, changes of plan and restarts."""

import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.support.term import campus
from tests.support.timetable import calendar, event

ZONE = ZoneInfo("Europe/Berlin")
MONDAY = datetime(2026, 9, 14, tzinfo=ZONE)
WEEKS, DAY_S = 14, 86_400
ROOMS = {"hall": "Great Hall", "lab": "Lab 2", "annex": "Annex"}
DIGITS = ["one", "two", "three", "four", "five", "six", "seven", "eight"]
SETTINGS = """
timetable = "term.ics"
course_pattern = '^C\\d+'
input = "remote"
[courses.C11]
keep_days = 365
[rooms.hall]
title = "Great Hall"
[rooms.lab]
location = "Lab 2"
[rooms.annex]
"""


def local(when):
    return f";TZID=W. Europe Standard Time:{when:%Y%m%dT%H%M%S}"


def plan():
    """Return the calendar, and each class that takes place as its start, end, room, course and name."""
    events, classes, hour = [], [], timedelta(hours=1)
    for number in range(12):
        # In each room, two courses meet back to back on Monday, and two on Wednesday.
        room, name = list(ROOMS)[number % 3], f"C{number} {'Lab' if number % 2 else 'Lecture'}"
        first = MONDAY + timedelta(days=number // 6 * 2, hours=9 + number // 3 % 2)
        meetings = [(first + timedelta(weeks=week), room) for week in range(WEEKS)]
        rule = f"RRULE:FREQ=WEEKLY;COUNT={WEEKS}"
        events.append(event(name, local(first), local(first + hour), rule, location=ROOMS[room], uid=name))
        if number == 0:
            when, _ = meetings.pop(3)
            lines = f"RECURRENCE-ID{local(when)}", "STATUS:CANCELLED"
            events.append(
                event(name, local(when), local(when + hour), *lines, location=ROOMS[room], uid=name)
            )
        if number == 4:
            when, _ = meetings.pop(7)
            meetings.append((moved := when + timedelta(days=3, hours=4), "hall"))
            lines = (f"RECURRENCE-ID{local(when)}",)
            events.append(
                event(name, local(moved), local(moved + hour), *lines, location="Great Hall", uid=name)
            )
        classes += [
            (at.timestamp(), (at + hour).timestamp(), where, f"c{number}", name) for at, where in meetings
        ]
    events.append(event("Reading day", ";VALUE=DATE:20261020", ";VALUE=DATE:20261021", location="Annex"))
    return calendar(*events), sorted(classes)


async def test_every_class_is_stored_under_its_course_and_nothing_from_between_them(tmp_path, clock, on_disk):
    text, classes = plan()
    (tmp_path / "term.ics").write_text(text)
    (tmp_path / "captiond.toml").write_text(SETTINGS)
    # Someone speaks in every room at each of these moments, which include the cancelled and the moved hours.
    moments = sorted({at for start, end, *_ in classes for at in (start - 30, start, end - 60, end)})
    chance = random.Random(16)
    restarts = {moments[0], *chance.sample(moments, 10), classes[40][1] - 60, classes[90][0]}
    said = {one: [] for one in classes}
    while moments:
        clock.now = moments[0]
        async with campus(tmp_path, clock) as site:
            restarts.discard(moments[0])
            while moments and moments[0] not in restarts:
                await site.at(now := moments.pop(0))
                for room in ROOMS:
                    due = next((one for one in classes if one[2] == room and one[0] <= now < one[1]), None)
                    await site.say(word := chance.choice(DIGITS) if due else "secret", room)
                    if due:
                        said[due].append(word)
                    else:
                        assert site.status(room).state == "paused" and site.status(room).reason
                if now == classes[-1][1] or now % DAY_S == classes[0][0] % DAY_S:
                    await site.term.prune(now)

    async with campus(tmp_path, clock) as site:
        assert len(classes) == 12 * WEEKS - 1 and len(site.term.courses) == 12 and not site.term.warnings
        for course in site.term.courses:
            expected = [(one[4], " ".join(words)) for one, words in said.items() if one[3] == course]
            assert await site.spoken(course) == expected
        assert await site.spoken(None) == [] and b"secret" not in on_disk()
        started = [datetime.fromisoformat(one.started) for one in await site.term.library.lectures("c1")]
        nine_o_clock = [(MONDAY + timedelta(weeks=week, hours=9)).timestamp() for week in range(WEEKS)]
        assert [when.timestamp() for when in reversed(started)] == pytest.approx(nine_o_clock, abs=60)

        # Week 1 is there for the exam, and goes 30 days after its course's final class.
        await site.term.prune(classes[-1][1] + 27 * DAY_S)
        assert len(await site.spoken("c1")) == WEEKS
        await site.term.prune(classes[-1][1] + 31 * DAY_S)
        kept = await site.store.read(lambda store: store.summaries())
        assert [one.course for one in kept] == ["c11"] * WEEKS
