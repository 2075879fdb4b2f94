"""One room's day: how classes begin and end, by the timetable and by hand."""

from datetime import UTC, datetime

import pytest

from captiond.daemon import commands
from captiond.daemon.courses import edits, ical, timetable
from captiond.errors import UsageError
from tests.daemon.outputs.services import Service
from tests.support.term import campus
from tests.support.timetable import calendar, event

NINE = datetime(2026, 10, 5, 8, tzinfo=UTC).timestamp()  # In London.
TEN, ELEVEN, TWO, THREE = (NINE + 3600 * hours for hours in (1, 2, 5, 6))


def london(hour, day="05"):
    return f";TZID=Europe/London:202610{day}T{hour}00"


OPTICS, LOGIC = (
    event("Optics", london("0900"), london("1000")),
    event("Logic", london("1000"), london("1100")),
)
LATER = (
    event("Optics", london("1400"), london("1500")),
    event("Logic", london("1000", "12"), london("1100", "12")),
)


@pytest.fixture
def day(tmp_path, clock, monkeypatch):
    """Return a function that runs the room from a given time."""

    async def expand(data, now):  # Without a process of its own, which the other tests pay for.
        return ical.read_entries(data, now)

    monkeypatch.setattr(timetable, "_expand", expand)
    (tmp_path / "term.ics").write_text(calendar(OPTICS, LOGIC, *LATER))

    def run(when, settings=""):
        (tmp_path / "captiond.toml").write_text(f'timetable = "term.ics"\ninput = "remote"\n{settings}')
        clock.now = when
        return campus(tmp_path, clock)

    return run


async def test_readers_are_told_when_the_next_class_begins(day):
    async with day(NINE - 60) as site:
        assert (site.status().state, site.status().reason) == ("paused", "The next class begins at 09:00.")
        with pytest.raises(UsageError, match="No class"):
            await site.rooms["main"].command(commands.Note("Back soon"))
        await site.at(THREE)
        assert site.status().reason == "The next class begins on Monday 12 October at 10:00."
        await site.at(THREE + 8 * 86_400)
        assert "no more classes" in site.status().reason


async def test_a_class_runs_over_until_a_long_pause_and_ten_minutes_at_most(day):
    async with day(ELEVEN - 5) as site:
        for late_s in (-5, 5, 15):
            await site.at(ELEVEN + late_s)
            await site.say("one")
        await site.at(ELEVEN + 31)
        await site.say("secret")
        for late_s in range(-10, 620, 10):
            await site.at(THREE + late_s)
            await site.say("two")
        assert await site.spoken("logic") == [("Logic", "one one one")]
        assert await site.spoken("optics") == [("Optics", " ".join(["two"] * 61))]


async def test_a_pause_holds_through_a_restart_and_ends_with_its_class(day):
    async with day(NINE) as site:
        await site.say("one")
        await site.rooms["main"].command(commands.Pause())
    async with day(NINE + 600) as site:
        await site.say("secret")
        await site.rooms["main"].command(commands.Resume())
        await site.say("two")
        await site.rooms["main"].command(commands.Pause())
        await site.at(TEN)
        await site.say("three")
        assert (await site.spoken("optics"), await site.spoken("logic")) == (
            [("Optics", "one two")],
            [("Logic", "three")],
        )
        (optics,) = await site.term.library.lectures("optics")
        text = await site.term.library.export(optics.id, "txt", paragraphs=True)
        assert b"one\n\n[0:00:00] [Captions were paused for 10 min]\n\n[0:10:0" in text


async def test_a_class_that_is_ended_early_stays_ended_and_can_be_begun_again(day):
    async with day(NINE) as site:
        await site.say("one")
        await site.rooms["main"].command(commands.EndLecture())
    async with day(NINE + 600) as site:
        room = site.rooms["main"]
        await site.say("secret")
        assert site.status().reason == "The next class begins at 10:00."
        assert room.classes.open_to("optics") and not room.classes.open_to("logic")
        await room.command(commands.Resume())
        await site.say("two")
        assert await site.spoken("optics") == [("Optics", "one"), ("Optics", "two")]
        await site.at(TEN)
        assert room.classes.open_to("logic") and not room.classes.open_to("optics")
        await site.at(ELEVEN)
        assert not room.classes.open_to("logic")


async def test_an_extension_holds_through_a_restart_but_yields_to_the_next_class(day):
    async with day(TEN - 60) as site:
        assert (await site.rooms["main"].command(commands.ExtendClass(30))).ends == TEN
        await site.at(TEN)
        assert (await site.rooms["main"].command(commands.ExtendClass(30))).ends == ELEVEN + 1800
    async with day(ELEVEN + 1700) as site:
        await site.say("one")
        await site.at(ELEVEN + 1800)
        await site.say("secret")
        assert await site.spoken("logic") == [("Logic", "one")]
        with pytest.raises(UsageError, match="No class"):
            await site.rooms["main"].command(commands.ExtendClass())


async def test_a_lecture_by_hand_has_no_course_unless_one_is_named_and_ends_by_itself(day):
    async with day(ELEVEN + 60) as site:
        room = site.rooms["main"]
        await room.command(commands.StartLecture("Guest"))
        await site.at(ELEVEN + 7000)
        await site.say("one")
        await site.at(ELEVEN + 7260)
        await site.say("secret")
        with pytest.raises(UsageError, match="no such course"):
            await room.command(commands.StartLecture("", "Magic"))
        await site.at(TWO - 300)
        await room.command(commands.StartLecture("Early", "Optics"))
        await site.say("two")
        await site.at(TWO)
        await site.say("three")
        assert (await site.spoken(), await site.spoken("optics")) == (
            [("Guest", "one")],
            [("Early", "two three")],
        )


async def test_a_class_that_ended_while_the_daemon_was_down_gets_nothing_more(day):
    async with day(TEN) as site:
        await site.say("one")
    async with day(ELEVEN + 120) as site:
        await site.say("secret")
        await site.at(TWO)
        await site.say("two")
        finals = [
            [final.text for final in (await site.term.library.read(one.id)).finals]
            for course in ("logic", "optics")
            for one in await site.term.library.lectures(course)
        ]
        assert finals == [["one"], ["two"]]


async def test_changes_to_the_timetable_in_mid_class(day, tmp_path):
    async def change(*events):
        (tmp_path / "term.ics").write_text(calendar(*events))
        await site.term.timetable.refresh()
        await site.at(site.clock.now + 10)

    async with day(NINE + 600) as site:
        room = site.rooms["main"]
        await site.say("one")
        await room.command(commands.Pause())
        await change(event("Optics", london("0905"), london("1005")))
        await site.say("secret")
        await change(event("Logic", london("0905"), london("1005")))
        await site.say("secret")
        await room.command(commands.Resume())
        await site.say("two")
        await change()
        await site.say("secret")
        assert (await site.spoken("optics"), await site.spoken("logic")) == (
            [("Optics", "one")],
            [("Logic", "two")],
        )
        assert site.term.warnings == ["The timetable has no class for room main."]


async def test_a_course_brings_its_language_and_adds_its_glossary_to_the_rooms(day, tmp_path):
    (tmp_path / "room.txt").write_text("ONE\n")
    (tmp_path / "optics.txt").write_text("ENTROPY\n")
    settings = 'glossary = "room.txt"\n[courses.Optics]\nlanguage = "de"\nglossary = "optics.txt"'
    async with day(NINE, settings) as site:
        room = site.rooms["main"]
        await site.say("one entropy two")
        assert room.feed.final(1).language == "de"
        await site.at(TEN)
        await room.command(commands.AddTerm("TWO"))
        await site.say("one entropy two")
        assert room.feed.final(2).language == "en"
        assert (await site.spoken("optics"))[0][1] == "ONE ENTROPY two"
        assert (await site.spoken("logic"))[0][1] == "ONE entropy TWO"
        assert (await site.term.glossary("logic")).summary()["text"] == "TWO\n"


async def test_a_meeting_link_ends_with_the_class_it_was_pasted_in_or_for(day):
    with Service("zoom") as zoom:
        async with day(NINE - 60) as site:
            room = site.rooms["main"]
            await room.command(commands.AddMeeting(zoom.url, "zoom"))
            for when, count in [(NINE, 1), (TEN, 0)]:
                await site.at(when)
                assert len(room.outputs.statuses) == count
            await room.command(commands.AddMeeting(zoom.url, "zoom"))
        async with day(TWO) as site:
            assert not site.rooms["main"].outputs.statuses


async def test_held_lectures_are_hidden_until_released_and_edits_reach_live_readers(day):
    async with day(NINE, "[courses.optics]\nhold = true") as site:
        room, library, events = site.rooms["main"], site.term.library, []
        await site.say("one secret")
        lecture = room.transcript.lecture.id
        room.feed.listeners.append(events.append)
        await site.term.editor.apply(lecture, edits.Replace("secret", "two"))
        assert [(one.text, one.revision) for one in events] == [("one two", 1)]
        await site.at(TEN)
        assert not await site.store.flush(60)
        assert not (await library.lectures("optics") or await library.search("optics", "one"))
        assert await room.copy_of(lecture) is None
        await room.command(commands.HoldLecture(False, lecture))
        assert [hit.text for hit in await library.search("optics", "one")] == ["one two"]
        assert list((await room.catalogue()).stamps) == [lecture]


async def test_codes_and_choices_last_until_they_are_renewed_or_the_settings_change(day):
    async with day(NINE, '[courses.optics]\nlanguage = "de"') as site:
        first, other = site.term.courses["optics"], site.term.courses["logic"]
        await site.term.courses.renew("optics", "code")
        chosen = await site.term.courses.choose("optics", language="fr", hold=True)
        assert (chosen.code != first.code, chosen.token) == (True, first.token)
    async with day(TEN, '[courses.optics]\nlanguage = "de"') as site:
        assert dict(site.term.courses) == {"optics": chosen, "logic": other}
    async with day(TEN, '[courses.optics]\nlanguage = "it"') as site:
        assert (site.term.courses["optics"].language, site.term.courses["optics"].hold) == ("it", True)
