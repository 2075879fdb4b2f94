"""A room's language, from its settings to everyone who is told of it."""

from contextlib import aclosing

import pytest

from captiond.clients import subscribe
from captiond.errors import UsageError
from captiond.protocol import Translation
from tests.daemon.outputs.services import Service
from tests.support.daemon import Daemon, until
from tests.support.mosquitto import Relay


async def greeted_in(server, room="main"):
    async with server.socket(f"v1/rooms/{room}/captions") as viewer:
        return (await viewer.next("hello"))["language"]


async def test_a_room_overrides_the_default_also_on_reload(tmp_path, settings_file):
    def rooms(language):
        return settings_file(f"[rooms.main]\nlanguage = '{language}'\n[rooms.hall]\ninput = 'remote'")

    async with (
        Daemon(tmp_path, *rooms("pt-BR"), "--language", "es") as daemon,
        daemon.viewer() as viewer,
        daemon.console() as console,
    ):
        assert (await greeted_in(daemon), await greeted_in(daemon, "hall")) == ("pt-BR", "es")
        await daemon.say("hallo")
        assert (await viewer.next("final"))["language"] == "pt-BR"
        await console.next("console", warnings=["The speech seems to be in another language."])

        rooms("de")
        await daemon.reload()
        await console.next("console", warnings=[])
        assert await greeted_in(daemon) == "de"

        rooms("tlh")
        await daemon.reload()
        assert "does not know the language tlh" in (await console.next("console"))["warnings"][0]
        await daemon.say("one")
        assert (await viewer.next("final"))["language"] == "de"
    status, line = await daemon.refusal()
    assert status and "does not know the language tlh" in line


async def test_a_detected_language_reaches_relays_subtitles_and_zoom(tmp_path, broker, settings_file):
    with Service("zoom") as zoom:
        flags = settings_file(f"language = 'auto'\nmeetings = ['{zoom.url}']")
        async with (
            Daemon(tmp_path, *flags, *broker.flags) as daemon,
            Relay(tmp_path, *broker.flags) as relay,
        ):

            async def relayed_as(language):
                return (await relay.get("v1/rooms/main")).is_success and await greeted_in(relay) == language

            assert await greeted_in(daemon) is None
            await daemon.say("hallo")
            await until(lambda: relayed_as("de"))
            async with relay.viewer(after=0) as viewer:
                await until(lambda: zoom.texts)
                await daemon.say("one")
                assert (await viewer.next("final", text="one"))["language"] == "de"
            for server in (daemon, relay):
                subtitles = await server.get("v1/rooms/main/transcript.vtt")
                assert subtitles.text.startswith("WEBVTT\nLanguage: de\n\n")
    assert zoom.taken[0].lang == ["de-DE"]


async def test_a_meeting_and_a_client_read_a_daemons_translation(tmp_path):
    with Service("teams") as teams:
        async with Daemon(tmp_path, "--translate", "de,fr") as daemon, daemon.console() as console:
            assert "de, fr" in (await console.command("add-meeting", url=teams.url, language="xx"))["error"]
            assert (await console.command("add-meeting", url=teams.url, language="de"))["ok"]
            await daemon.say("one two")
            await until(lambda: teams.texts)
            with pytest.raises(UsageError, match="choose from de, fr"):
                await anext(subscribe(daemon.url, language="xx"))
            async with aclosing(subscribe(daemon.url, after=0, language="fr")) as events:
                french = await anext(event async for event in events if isinstance(event, Translation))
    assert (teams.texts, french.text) == (["de: ONE TWO"], "fr: ONE TWO")
