"""Captions for meetings, against the stand-ins of services.py."""

import asyncio
import json
import logging
import signal
import ssl
import time
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
import trustme

from captiond import live_translation
from captiond.daemon.feed.feed import Feed
from captiond.daemon.outputs import manager
from captiond.daemon.outputs.meetings import meeting
from captiond.daemon.outputs.meetings.links import read_link
from captiond.daemon.outputs.meetings.zoom import Zoom
from captiond.daemon.outputs.types import OutputSupervisor
from captiond.daemon.settings.serve import load_settings
from captiond.errors import UsageError
from captiond.protocol import Correction, Final, Lecture, Status, Translation
from tests.daemon.outputs.services import SECRET, Service
from tests.support.daemon import Daemon, until


async def test_three_services_through_a_pause_and_a_crash(tmp_path, settings_file, shown):
    note = " ".join(["Größe <br> 熱"] * 25)
    with Service("zoom", last_seq=40) as zoom, Service("teams") as teams, Service("youtube") as youtube:
        services = (zoom, teams, youtube)
        flags = settings_file(f"meetings = ['{zoom.url}']\nmeeting_language = 'de-DE'")
        async with Daemon(tmp_path, *flags) as daemon:

            async def all_hear(text):
                await daemon.say(text)
                await until(lambda: all(service.texts[-1:] == [text] for service in services))

            async with daemon.console() as console:
                for url in (teams.url, f" {youtube.url}\n", teams.url):
                    assert (await console.command("add-meeting", url=url))["ok"]
                await all_hear("one two")
                await console.command("pause")
                await daemon.say("secret " * 60)
                await daemon.send(bytes(1 << 20))  # Far more than a pipe holds, so the speech has been read.
                await console.command("note", text=note)
                await console.command("resume")
                await all_hear("three")
                fixed = await shown(console, kind="zoom", state="ok", removable=False)
                assert (
                    "settings file" in (await console.command("remove-meeting", output=fixed["id"]))["error"]
                )
                assert len(console.state["outputs"]) == 3
            saved = daemon.data_dir / "outputs" / "main.json"
            await until(lambda: min(json.loads(saved.read_text())["posted"].values()) == len(youtube.taken))
            assert saved.stat().st_mode & 0o077 == 0
            await daemon.stop(signal.SIGKILL)
            await daemon.start()
            await all_hear("four")
            async with daemon.console() as again, daemon.viewer() as viewer:
                await again.command("remove-meeting", output=(await shown(again, kind="teams"))["id"])
                await daemon.say("five", finish=False)
                await viewer.next("partial", text="five")
    gap = next(text for text in zoom.texts if "not captioned" in text)
    assert " ".join(teams.texts) == f"one two {note} three {gap} four"
    assert " ".join(zoom.texts) == f"one two {note} three {gap} four five"
    assert " ".join(youtube.texts) == " ".join(zoom.texts).replace("<br>", "< br>")
    assert [post.seq for post in zoom.tried] == list(range(41, 41 + len(zoom.taken)))
    assert [post.seq for post in youtube.tried] == list(range(1, 1 + len(youtube.taken)))
    assert zoom.taken[0].lang == ["de-DE"]
    times = [
        datetime.fromisoformat(post.body.split()[0]).replace(tzinfo=UTC).timestamp() for post in youtube.taken
    ]
    assert times == sorted(times)
    assert abs(times[-1] - time.time()) < 120
    assert SECRET not in daemon.log + json.dumps(console.seen + again.seen)


@asynccontextmanager
async def sending_to(folder, *services, offered=("de", "fr")):
    """A room with no daemon around it."""
    feed = Feed("main")
    room = SimpleNamespace(feed=feed, delay_s=0.0, outputs=OutputSupervisor(feed))
    feed.translations.available = offered
    room.say = lambda text, **more: feed.publish(Final(feed.last_seq + 1, text, 0.0, 1.0, 1.0, (), **more))
    room.shows = lambda state: room.outputs.statuses[0].state == state and room.outputs.statuses[0].detail
    room.manager = manager.OutputManager(room, room.outputs, folder / "main.json")
    await room.manager.configure(None, [service.url for service in services], "en-US")
    try:
        yield room
    finally:
        await room.manager.close()


@pytest.mark.parametrize(
    ("kind", "answer", "state", "advice"),
    [
        ("zoom", 400, "retrying", "has not started"),
        ("zoom", "hang", "retrying", "does not answer"),
        ("teams", 401, "failed", "new CART link"),
        ("teams", 302, "retrying", "302"),
        ("youtube", "hang up", "retrying", "Cannot reach"),
    ],
)
async def test_trouble_is_shown_retried_and_kept_to_itself(
    tmp_path, monkeypatch, caplog, kind, answer, state, advice
):
    monkeypatch.setattr(meeting, "TIMEOUT_S", 1.0 if answer == "hang" else 10.0)
    monkeypatch.setattr(Zoom, "retry_s", 600.0)
    caplog.set_level(logging.DEBUG)
    with Service(kind) as troubled, Service("teams") as sound:
        troubled.answer = answer
        async with sending_to(tmp_path, troubled, sound) as room:
            room.say("one")
            room.say("two")
            await until(lambda: sound.texts == ["one", "two"])
            assert advice in await until(lambda: room.shows(state))
            troubled.answer = 200
            await until(lambda: troubled.texts[-1:] == ["two"] and room.outputs.statuses[0].state == "ok")
    assert troubled.texts[0] == "one"
    assert troubled.tried[0] == troubled.taken[0]
    assert advice in caplog.text
    assert SECRET not in caplog.text


async def test_waiting_text_is_bounded_and_corrected(tmp_path):
    with Service("teams") as teams:
        teams.answer = 404
        async with sending_to(tmp_path, teams) as room:
            for number in range(1, 1001):
                room.say(str(number))
            await until(lambda: room.shows("retrying"))
            room.feed.publish(Correction(999, "", 1))
            room.feed.publish(Correction(1000, "last", 1))
            teams.answer = 200
            await until(lambda: teams.texts[-1:] == ["last"])
            assert "950" in room.outputs.statuses[0].detail
    assert teams.texts == [*map(str, range(1001 - meeting.MAX_QUEUED, 999)), "last"]


@pytest.mark.parametrize("why", ["age", "retries", "pause"])
async def test_text_that_is_too_old_or_was_overtaken_by_a_pause_is_dropped(tmp_path, monkeypatch, why):
    with Service("zoom") as zoom:
        zoom.answer = 503
        async with sending_to(tmp_path, zoom) as room:
            with monkeypatch.context() as patch:
                patch.setattr(meeting, "FRESH_S", 0.2 if why == "age" else 600.0)
                patch.setattr(Zoom, "retry_s", 0.2 if why == "retries" else 600.0)
                room.say("old")
                if why == "pause":
                    room.feed.publish(Status("paused"))
                await until(lambda: "dropped: 1" in room.outputs.statuses[0].detail)
            zoom.answer = 200
            room.say("new")
            await until(lambda: zoom.taken)
    assert zoom.texts == ["new"]


WORDS = [f"word{number:05}" for number in range(30)]  # Twelve to a line.


@pytest.mark.parametrize(
    ("corrected", "rest"),
    [
        (["first", *WORDS[1:20], "changed", *WORDS[21:]], [*WORDS[12:20], "changed", *WORDS[21:]]),
        (["three", "more", "words", *WORDS], WORDS[12:]),
        (WORDS[5:], WORDS[12:]),
        ([*WORDS[:12], "added", *WORDS[12:]], ["added", *WORDS[12:]]),
        (WORDS[:8], []),
        ([], []),
    ],
)
async def test_a_correction_does_not_repeat_the_lines_that_a_meeting_has(tmp_path, corrected, rest):
    with Service("teams") as teams:
        teams.limit = 1
        async with sending_to(tmp_path, teams) as room:
            room.say(" ".join(WORDS))
            await until(lambda: room.shows("retrying"))
            room.feed.publish(Correction(1, " ".join(["early", *WORDS[1:]]), 1))
            room.feed.publish(Correction(1, " ".join(corrected), 2))
            room.say("end")
            teams.limit = None
            await until(lambda: teams.texts[-1] == "end")
    assert " ".join(teams.texts).split() == [*WORDS[:12], *rest, "end"]


async def test_a_second_pass_doubles_no_word(tmp_path):
    with Service("teams") as teams:
        teams.limit = 1
        async with sending_to(tmp_path, teams) as room:
            room.say("Heat flows. It")
            room.say("never climbs.")
            await until(lambda: room.shows("retrying"))
            room.feed.publish(Correction(1, "Heat flows.", 1, "model"))
            room.feed.publish(Correction(2, "It never climbs.", 1, "model"))
            teams.limit = None
            room.say("end")
            await until(lambda: teams.texts[-1] == "end")
    assert teams.texts == ["Heat flows. It", "never climbs.", "end"]


async def test_each_turn_that_arrives_is_labelled_even_if_its_start_does_not(tmp_path):
    name = "A<br>" + "d" * 55
    with Service("teams") as teams, Service("youtube") as youtube:
        async with sending_to(tmp_path, teams, youtube) as room:
            room.say("Withdrawn.", speaker="Bo")
            room.say("Why?", speaker="Bo")
            room.feed.publish(Correction(1, "", 1))
            room.say("[laughter]", kind="sound")
            room.say("Tell me.", speaker="Bo")
            room.say(" ".join(WORDS[:8]), speaker=name)
            room.say("end", turn=True)
            await until(lambda: teams.texts[-1:] == youtube.texts[-1:] == [">> end"])
    long = [f"{name}: {' '.join(WORDS[:5])}", " ".join(WORDS[5:8])]
    assert teams.texts == ["Bo: Why?", "[laughter]", "Tell me.", *long, ">> end"]
    assert youtube.texts == [text.replace("<br>", "< br>") for text in teams.texts]


async def test_a_meeting_reads_a_translation_while_it_lasts(tmp_path, monkeypatch):
    with Service("zoom") as zoom, Service("teams") as plain:
        async with sending_to(tmp_path, plain) as room:
            with pytest.raises(UsageError, match="choose from de, fr"):
                await room.manager.add_meeting(zoom.url, None, "xx")
            for language in ("fr", "DE"):
                await room.manager.add_meeting(zoom.url, None, language)
            await until(lambda: room.feed.translations.is_read("de"))
            assert not room.feed.translations.is_read("fr")
            assert [status.label for status in room.outputs.statuses] == ["Teams", "Zoom (de)"]
            room.say("Heat", speaker="Ada")
            room.say("flows.", speaker="Ada")
            room.feed.publish(Translation(2, "fr", "Non.", 0, 1))
            room.feed.publish(Translation(2, "de", "Wärme fließt.", 0, 1))
            await until(lambda: zoom.texts)
            room.feed.publish(Translation(2, "de", "Wärme strömt.", 1, 1))
            room.say("Deleted.")
            room.feed.publish(Lecture("next", "", "2026-09-01T09:00:00Z", 4))
            monkeypatch.setattr(live_translation, "PATIENCE_S", 0.01)
            room.say("Untranslated.")
            await until(lambda: zoom.texts[-1:] == plain.texts[-1:] == ["Untranslated."])
            monkeypatch.setattr(live_translation, "PATIENCE_S", 600)
            room.feed.translations.available = ()
            room.say("No model.")
            await until(lambda: zoom.texts[-1] == "No model.")
            assert "gets the original" in room.outputs.statuses[1].detail
        assert not room.feed.translations.is_read("de")
        for offered, label in [(("de",), "Zoom (de)"), ((), "Zoom")]:  # It starts again.
            async with sending_to(tmp_path, offered=offered) as room:
                assert [status.label for status in room.outputs.statuses] == [label]
    assert zoom.texts == ["Ada: Wärme fließt.", "Untranslated.", "No model."]
    assert plain.texts[:2] == ["Ada: Heat", "flows."]
    assert zoom.taken[0].lang == ["de-DE"]


async def test_the_settings_give_a_meeting_a_language_that_is_on_offer(tmp_path, settings_file):
    with Service("teams") as teams:
        entry = f"meetings = [{{url = '{teams.url}', language = 'fr'}}]"
        for text, message in [
            (f"translate = 'de,es'\n{entry}", "one of de, es"),
            (entry.replace("language", "lang"), "must be a list of links"),
        ]:
            with pytest.raises(UsageError, match=message) as raised:
                load_settings(settings_file(text)[1])
            assert SECRET not in str(raised.value)
        settings = load_settings(settings_file(f"translate = ['de', 'fr']\n{entry}")[1])
        async with sending_to(tmp_path) as room:
            await room.manager.configure(None, settings.rooms["main"].meetings, None)
            assert [status.label for status in room.outputs.statuses] == ["Teams (fr)"]


async def test_meetings_of_one_service_are_told_apart(tmp_path):
    with Service("zoom") as one, Service("zoom") as other, Service("teams") as teams:
        async with sending_to(tmp_path) as room:
            for service in (one, teams, other):
                await room.manager.add_meeting(service.url, None)
            assert [status.label for status in room.outputs.statuses] == ["Zoom", "Teams", "Zoom 2"]
            await room.manager.remove_meeting(room.outputs.statuses[0].id)
            assert [status.label for status in room.outputs.statuses] == ["Teams", "Zoom 2"]


@pytest.mark.parametrize("trusted", [True, False])
async def test_the_authorities_are_the_systems(tmp_path, monkeypatch, trusted):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    (authority if trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "system.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "system.pem"))
    with Service("teams", tls=tls) as teams:
        async with sending_to(tmp_path, teams) as room:
            room.say("one")
            await until(lambda: teams.taken or room.shows("retrying"))
    assert bool(teams.taken) == trusted


async def test_pasted_links_lapse_and_a_damaged_file_stops_nothing(tmp_path, monkeypatch):
    (tmp_path / "main.json").write_text("{")
    monkeypatch.setattr(manager, "PASTED_LASTS_S", 0.5)
    monkeypatch.setattr(manager, "_CHECK_EVERY_S", 0.05)
    with Service("teams") as teams:
        async with sending_to(tmp_path) as room:
            adding = asyncio.create_task(room.manager.add_meeting(teams.url, None))
            await until(lambda: room.outputs.statuses)
            await adding
            await until(lambda: not room.outputs.statuses)
    await until(lambda: json.loads((tmp_path / "main.json").read_text())["pasted"] == {})


# These links are only read: nothing is sent to them.
@pytest.mark.parametrize(
    ("link", "service", "kind"),
    [
        ("https://wmcc.zoom.us/closedcaption?id=1&signature=x", None, "zoom"),
        ("<https://api.captions.office.microsoft.com/cartcaption?meetingid=1&token=x>", None, "teams"),
        ("http://upload.youtube.com/closedcaption?cid=x", None, "youtube"),
        ("https://captions.example/in?token=x", "teams", "teams"),
    ],
)
def test_a_link_tells_its_service_and_never_travels_in_the_clear(link, service, kind):
    found, url = read_link(link, service)
    assert (found.kind, url) == (kind, link.strip("<>").replace("http:", "https:"))


@pytest.mark.parametrize(
    "link",
    [
        f"https://school.zoom.us/j/123?pwd={SECRET}",
        f"http://captions.example/closedcaption?id={SECRET}",
        f"file:///closedcaption?id={SECRET}",
        f"https://[{SECRET}/closedcaption?id=1",
        f"https://captions.example/closedcaption?id={SECRET} and more",
        SECRET,
    ],
)
def test_a_wrong_link_is_refused_and_not_repeated(settings_file, link):
    with pytest.raises(UsageError, match="Entry 1 of room main's `meetings`") as raised:
        load_settings(settings_file(f"meetings = ['{link}']")[1])
    assert SECRET not in str(raised.value)
