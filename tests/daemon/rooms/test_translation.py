"""Translation in the real daemon, with the scripted models."""

import re
from contextlib import suppress

import pytest
from starlette.exceptions import HTTPException

from captiond.daemon.feed.feed import Feed
from captiond.daemon.metrics import Metrics
from captiond.daemon.rooms.translation import target
from captiond.daemon.web import languages
from captiond.errors import CaptiondError
from captiond.protocol import Final
from tests.support import scripted
from tests.support.courses import courses_of, give_lecture
from tests.support.daemon import Daemon, seed_lecture, until

CAPTIONS = "v1/rooms/main/captions"


def translations(reader):
    return [(one["seq"], one["text"]) for one in reader.seen if one["type"] == "translation"]


def translated(daemon):
    return re.findall(r"scripted: into (.*)", daemon.log)


async def test_a_language_is_translated_once_while_it_is_read_and_follows_corrections(tmp_path, on_disk):
    async with Daemon(tmp_path, "--translate", "de,fr,en") as daemon, daemon.console() as console:
        async with (
            daemon.viewer() as plain,
            daemon.viewer(language="de", cursor="") as reader,
            daemon.viewer(language="DE-at") as other,
        ):
            assert reader.seen[0]["translations"] == console.state["translations"] == ["de", "fr"]
            await daemon.send(scripted.speech("one") + scripted.speech("secret 增。"))
            await console.command("add-term", term="Kelvin")
            first = await reader.next("translation")
            assert first == await other.next("translation")
            assert first == {
                "type": "translation",
                "seq": 2,
                "first_seq": 1,
                "language": "de",
                "text": "de: ONE SECRET 增。",
                "revision": 0,
            }
            await console.command("note", text="ask Kelvin")
            await reader.next("translation", seq=3, first_seq=3, text="de: ASK Kelvin")
            await console.command("correct", seq=1, text="two")
            await reader.next("translation", seq=2, revision=1, text="de: TWO SECRET 增。")
            cursor = (await reader.next("cursor"))["value"]
            await until(lambda: b"TWO SECRET" in on_disk())
            await console.command("correct", seq=2, text="")
            await reader.next("translation", seq=2, revision=2, text="")
            await reader.next("translation", seq=2, revision=3, text="de: TWO")
            await plain.next("correction", seq=2)
            assert not translations(plain)

        async with daemon.viewer(language="de", after=3, cursor=cursor) as back:
            assert [one["type"] for one in back.seen] == [
                "hello",
                "correction",
                "translation",
                "cursor",
                "status",
            ]
        page = (await daemon.get("v1/rooms/main/finals?before=3&language=de")).json()
        assert [one["text"] for one in page["translations"]] == ["de: TWO"]
        await until(lambda: len(translated(daemon)) == 4)
        assert translated(daemon) == [
            "de: one secret 增。",
            "de: ask Kelvin",
            "de: two secret 增。",
            "de: two",
        ]

        await daemon.stop()
        assert b"SECRET" not in on_disk()
        await daemon.start()
        async with daemon.viewer(language="de", after=3, cursor=cursor) as back, daemon.console() as console:
            assert translations(back) == [(2, "de: TWO"), (3, "de: ASK Kelvin")]
            download = await daemon.get("v1/rooms/main/transcript.txt?language=fr")
            assert "fr: TWO\n" in download.text and "fr: ASK Kelvin" in download.text
            assert sorted(translated(daemon)[4:]) == ["fr: ask Kelvin", "fr: two"]
            await console.command("delete-lecture", lecture=console.state["lecture"]["id"])
            assert b"ASK" not in on_disk()
        async with daemon.viewer(language="de", after=0) as late:
            assert not translations(late)


async def test_the_backlog_gives_way_a_stuck_model_holds_up_no_caption_and_ended_comes_last(tmp_path):
    seed_lecture(tmp_path, ["one.", "two.", "eight."])
    (hold := tmp_path / "hold").touch()
    async with (
        Daemon(tmp_path, "--translate", "de,it", env={"SCRIPTED_TRANSLATION_HOLD": hold}) as daemon,
        daemon.viewer(after=0, language="de") as reader,
        daemon.console() as console,
    ):
        await daemon.logged("into de: eight")
        await daemon.say("five 增。")
        newest = await reader.next("final", text="five 增。")
        await console.command("correct", seq=3, text="three.")
        hold.unlink()
        await reader.next("translation", seq=1)
        assert translations(reader)[0] == (newest["seq"], "de: FIVE 增。")
        assert sorted(translations(reader)[1:]) == [(1, "de: ONE."), (2, "de: TWO."), (3, "de: THREE.")]

        await console.command("note", text="four")
        while "raised RuntimeError" not in str(console.state["warnings"]):
            await console.next("console")
        assert "no translation from en into it" in str(console.state["warnings"])
        assert "secret" not in daemon.log
        for language in ("it", "xx", "x" * 500):
            async with daemon.socket(f"{CAPTIONS}?language={language}") as refused:
                assert await refused.closed() == 4400
                assert refused.socket.close_reason.endswith("choose from de.")
        assert (await daemon.get("v1/rooms/main/transcript.txt?language=it")).status_code == 400
        assert (await daemon.get("v1/rooms/main/transcript.txt?language=en")).text.startswith("one.")

        await daemon.say("six", finish=False)
        daemon.end_input()
        await reader.next("status", state="ended")
        assert (reader.finals[-1]["seq"], "de: SIX") in translations(reader)


async def test_speech_goes_into_english_by_the_speech_model_when_there_is_no_other(tmp_path):
    async with (
        Daemon(tmp_path, "--language", "es", "--translate", "en") as daemon,
        daemon.viewer(language="en") as reader,
        daemon.console() as console,
    ):
        await daemon.say("one 增。")
        await reader.next("translation", text="heard in es: one 增。")
        await daemon.say("two three", finish=False)
        await reader.next("partial", text="two three")
        await console.command("pause")
        await reader.next("translation", text="heard in es: two three")
        await console.command("correct", seq=2, text="dos")
        await reader.next("translation", seq=2, revision=1, text="")
        assert not console.state["warnings"]


async def test_a_courses_past_lectures_are_translated_on_demand_and_once(tmp_path, config):
    async with (
        Daemon(tmp_path, *config("translate = ['de']\n[courses.Physics]")) as daemon,
        daemon.console() as console,
    ):
        physics = (await courses_of(daemon))["physics"]
        first = await give_lecture(console, "physics", "First", "One.", "Secret.")
        async with physics.student(language="de") as student:
            assert student.seen[0]["translations"] == (await physics.get()).json()["translations"] == ["de"]
            await give_lecture(console, "physics", "Second", "Three.", end=False)
            await student.next("translation", text="de: THREE.")
        path = f"/lectures/{first}"
        assert "de: SECRET." in (await physics.get(f"{path}/transcript.srt", language="de")).text
        assert (await physics.get(f"{path}/transcript.srt", language="fr")).status_code == 400

        await physics.edit(first, "replace", find="Secret", replacement="Two")
        whole = (await physics.get("/transcript.txt", language="de")).text
        assert re.findall(r"de: (\w+)", whole) == ["ONE", "TWO", "THREE"]
        stored = (await physics.get(path, language="de")).json()
        assert not stored["translating"] and [one["text"] for one in stored["translations"]] == [
            "de: ONE.",
            "de: TWO.",
        ]
        await daemon.logged("de: Two.")
        assert translated(daemon) == ["de: Three.", "de: One.", "de: Secret.", "de: Two."]


@pytest.mark.parametrize("flags", [("--translate", "de,klingon"), ("--translate", "fr", "--language", "es")])
async def test_a_language_with_no_model_is_refused_at_the_start_with_the_choices(tmp_path, flags):
    status, line = await Daemon(tmp_path, *flags).refusal()
    assert status == 2 and "the choices are de, fr" in line


async def test_a_real_model(tmp_path):
    flags = ("--translate", "de", "--translation-model", "google-t5/t5-small")
    async with (
        Daemon(tmp_path, *flags, env={"SCRIPTED_REAL_TRANSLATION": 1}) as daemon,
        daemon.viewer(language="de") as reader,
        daemon.console() as console,
    ):
        await console.command("note", text="The house is wonderful.")
        assert (await reader.next("translation"))["text"] == "Das Haus ist wunderbar."


async def test_a_second_pass_brings_a_new_revision_before_the_end(tmp_path):
    async with (
        Daemon(tmp_path, "--translate", "de", "--second-pass", "larger") as daemon,
        daemon.viewer(language="de") as reader,
        daemon.console() as console,
    ):
        while (console.state["second_pass"] or {}).get("state") != "working":
            await console.next("console")
        await daemon.say("one two")
        await reader.next("translation", revision=0)
        daemon.end_input()
        await reader.next("status", state="ended")
        events = [(one["type"], one["revision"]) for one in reader.seen if "revision" in one]
        assert events[-2:] == [("correction", 1), ("translation", 1)]


async def test_a_sound_needs_no_model_and_a_hung_model_fails_at_once_until_it_returns(tmp_path, monkeypatch):
    (hold := tmp_path / "hold").touch()
    monkeypatch.setenv("SCRIPTED_TRANSLATION_HOLD", str(hold))
    german = target.TargetLanguage("de", scripted.Translators(), None, Metrics().translating.labels("de"))

    async def translate(text, **fields):
        with suppress(CaptiondError):
            return await german.translate([Final(1, text, 0.0, 1.0, 1.0, (), **fields)], (), ["Ada"])

    with monkeypatch.context() as impatient:
        impatient.setattr(target, "_HUNG_S", 0.01)
        assert await translate("eight") is None
    assert await translate("one") is None and "has hung" in german.fault
    assert await translate("[music]", kind="sound", sound="music") == "[Musik]"
    hold.unlink()
    assert await until(lambda: translate("ask Ada")) == "de: ASK Ada" and not german.fault


async def test_a_download_that_takes_long_is_told_to_try_again_and_the_work_goes_on(monkeypatch):
    monkeypatch.setattr(languages, "PATIENCE_S", 0.01)
    held = Feed("main").translations
    held.waiting = lambda _: 1200
    with pytest.raises(HTTPException, match="1,200 sentences") as refusal:
        await languages.until_translated(lambda: held.catch_up("de"))
    assert refusal.value.status_code == 503 and "Retry-After" in refusal.value.headers
    assert held.is_read("de", backlog=True)
    held.waiting = lambda _: 0
    await until(lambda: not held.is_read("de"))
