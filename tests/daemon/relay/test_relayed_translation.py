"""Translations through a real broker and a relay."""

from tests.support.courses import courses_of, give_lecture
from tests.support.daemon import Daemon, until
from tests.support.mosquitto import Relay


async def test_a_relays_readers_have_the_room_translate_live_and_afterwards(tmp_path, broker, config):
    (tmp_path / "relay").mkdir()
    settings = config("translate = ['de', 'fr']\n[mqtt]\ntranslate = ['fr']\n[courses.Physics]")
    async with (
        broker.subscriber() as seen,
        Daemon(tmp_path, *settings, *broker.flags) as daemon,
        Relay(tmp_path / "relay", *broker.flags, "--data-dir", tmp_path / "relay" / "data") as relay,
        daemon.console() as console,
    ):
        physics = (await until(lambda: courses_of(relay)))["physics"]
        first = await give_lecture(console, "physics", "First", "One.")
        assert (await seen.next("captiond/main/final")).properties == {"lecture": first}
        await seen.next("captiond/main/translation/fr", text="fr: ONE.")
        await give_lecture(console, "physics", "Second", "Two.", end=False)
        await seen.next("captiond/main/translation/fr", text="fr: TWO.")
        assert "scripted: into de" not in daemon.log

        async with relay.viewer(after=0, language="de") as reader:
            assert reader.seen[0]["translations"] == ["de", "fr"]
            await reader.next("translation", text="de: TWO.")
            await console.command("correct", seq=2, text="Three.")
            await reader.next("translation", text="de: THREE.", revision=1)
            assert "fr: THREE." in (await relay.get("v1/rooms/main/transcript.txt?language=fr")).text
            await daemon.say("five", finish=False)
            daemon.end_input()
            await seen.next("captiond/main/status", state="ended")
            assert "fr: FIVE" in [one["text"] for one in seen.bodies("fr")]
        async with relay.socket("v1/rooms/main/captions?language=it") as refused:
            assert await refused.closed() == 4400

        await until(physics.texts)
        assert "de: ONE." in (await physics.get(f"/lectures/{first}/transcript.txt", language="de")).text
        await daemon.stop()
        assert "fr: ONE." in (await physics.get(f"/lectures/{first}/transcript.txt", language="fr")).text
        async with broker.subscriber() as late:
            await late.publish("end", "")
            await late.next("end")
            assert {one.topic for one in late.seen if one.retained} == {
                "captiond/main/room",
                "captiond/main/status",
            }
