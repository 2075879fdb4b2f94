"""The second pass in a running daemon. The scripted second model writes what it hears in capitals."""

import json
import os
import re
import signal
from contextlib import asynccontextmanager

import psutil

from tests.support import tiny
from tests.support.daemon import Daemon, until
from tests.support.microphones import as_pcm, picked_up, turns
from tests.support.mosquitto import Relay
from tests.support.scripted import silence

SECOND = ("--second-pass", "larger")


async def say_and_wait(daemon, *texts):
    """After a long enough pause, the captions are heard again."""
    for text in texts:
        await daemon.say(text)
    await daemon.send(silence(3.5))


async def second_pass_shows(console, **fields):
    while not fields.items() <= console.state["second_pass"].items():
        await console.next("console")


def process_of(daemon):
    return psutil.Process(int(re.findall(r"scripted: process (\d+)", daemon.log)[-1]))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@asynccontextmanager
async def held(path):
    path.touch()
    yield
    path.unlink()


def as_the_first_release_shows(events):
    """It knows only a correction's `seq`, `text` and `revision`."""
    shown = {}
    for event in events:
        if event["type"] in ("final", "correction") and event["revision"] > shown.get(event["seq"], (-1,))[0]:
            shown[event["seq"]] = event["revision"], event["text"]
    return [text for _, text in shown.values()]


async def test_everyone_ends_with_the_same_text(tmp_path, broker, export):
    async with (
        broker.subscriber() as subscriber,
        Daemon(tmp_path, *SECOND, *broker.flags) as daemon,
        Relay(tmp_path, *broker.flags) as relay,
        daemon.viewer(after=0, cursor="") as viewer,
        daemon.console() as console,
    ):
        await say_and_wait(daemon, "one two", "three")
        first = await viewer.next("correction", seq=1, text="ONE TWO", revision=1, by="model")
        assert [(word["text"], word["start"]) for word in first["words"]] == [("ONE", 0.0), ("TWO", 0.2)]
        await viewer.next("correction", seq=2)
        cursor = (await viewer.next("cursor"))["value"]
        # The console had not yet seen the model's revision.
        assert (await console.command("correct", seq=2, text="3", revision=0))["ok"]
        await console.command("note", text="one note")
        await daemon.say("four five", finish=False)
        daemon.end_input()
        await viewer.next("status", state="ended")

        texts = ["ONE TWO", "3", "one note", "FOUR FIVE"]
        assert as_the_first_release_shows(viewer.seen) == texts
        await subscriber.next("captiond/main/correction", seq=4)
        assert (
            as_the_first_release_shows(subscriber.bodies("final") + subscriber.bodies("correction")) == texts
        )

        async def download(server):
            return (await server.get("v1/rooms/main/transcript.json")).json().get("finals")

        async def relayed():
            return await download(relay) == ours

        ours = await download(daemon)
        assert [final["text"] for final in ours] == texts
        await until(relayed)
        for query, missed in (({"cursor": cursor}, [2, 4]), ({}, [1, 2, 4])):
            async with daemon.viewer(after=4, **query) as back:
                assert [each["seq"] for each in back.seen if each["type"] == "correction"] == missed
        metrics = await daemon.metrics()
        assert metrics["captiond_second_pass_corrections_total"] == 3
        assert metrics["captiond_second_pass_skipped_total"] == 0
        process = process_of(daemon)
        assert process.nice() > psutil.Process(daemon.process.pid).nice() or process.nice() == 19
    assert has_ended(process)
    assert json.loads((await export("--format", "json"))[1])["finals"] == ours
    assert "Traceback" not in daemon.log


async def test_a_person_wins_whichever_comes_first(tmp_path):
    reading = tmp_path / "reading"
    async with (
        Daemon(tmp_path, *SECOND, env={"SCRIPTED_SECOND_READ": reading}) as daemon,
        daemon.viewer() as viewer,
        daemon.console() as console,
    ):
        async with held(reading), daemon.console() as leaving:
            await say_and_wait(daemon, "one", "secret", "three", "four", "five")
            await daemon.logged("scripted: reading")
            await viewer.next("final", seq=5)
            await console.command("correct", seq=1, text="1")
            await console.command("correct", seq=2, text="")
            await console.command("editing", seq=3)
            await leaving.command("editing", seq=4)
            await leaving.socket.close()
            await console.command("editing", seq=3)
        await viewer.next("correction", seq=5)
        assert as_the_first_release_shows(viewer.seen) == ["1", "", "three", "FOUR", "FIVE"]


async def test_a_pause_a_deletion_and_a_new_lecture_leave_no_audio(tmp_path):
    reading = tmp_path / "reading"
    async with (
        Daemon(tmp_path, *SECOND, env={"SCRIPTED_SECOND_READ": reading}) as daemon,
        daemon.viewer() as viewer,
        daemon.console() as console,
    ):
        async with held(reading):
            await say_and_wait(daemon, "seven")
            await daemon.logged("seven.")
            process = process_of(daemon)
            await console.command("pause")
            await until(lambda: has_ended(process))
        await second_pass_shows(console, state="working", skipped=1)
        await console.command("resume")

        for commands in (
            ["pause", "resume"],
            ["delete-lecture"],
            ["end-lecture", "resume"],
            ["start-lecture"],
        ):
            await daemon.say("secret")
            await viewer.next("final", text="secret")
            for command in commands:
                assert (await console.command(command, lecture=console.state["lecture"]["id"]))["ok"]
            await say_and_wait(daemon, "one")
            await viewer.next("correction", text="ONE")
        assert "secret" not in daemon.log


async def test_captions_wait_for_neither_a_loading_nor_a_frozen_nor_a_dead_model(tmp_path):
    loading = tmp_path / "loading"
    loading.touch()
    async with (
        Daemon(
            tmp_path, *SECOND, env={"SCRIPTED_SECOND_LOAD": loading, "SCRIPTED_SECOND_PATIENCE_S": 3}
        ) as daemon,
        daemon.viewer() as viewer,
        daemon.console() as console,
    ):
        await say_and_wait(daemon, "one")
        await viewer.next("final", text="one")
        await second_pass_shows(console, model="larger", state="loading", behind=4)
        assert (await daemon.metrics())["captiond_second_pass_lag_seconds"] > 3
        loading.unlink()
        await viewer.next("correction", text="ONE")

        frozen = process_of(daemon)
        os.kill(frozen.pid, signal.SIGSTOP)
        await say_and_wait(daemon, "two")
        await viewer.next("final", text="two")
        await daemon.logged("its model hung")
        await until(lambda: has_ended(frozen))
        await second_pass_shows(console, state="working", skipped=1)
        assert any("hung" in line for seen in console.seen for line in seen.get("warnings", ()))

        process_of(daemon).kill()
        await daemon.logged("its process was stopped")
        await say_and_wait(daemon, "three")
        await viewer.next("correction", text="THREE")
        assert (await daemon.metrics())["captiond_second_pass_failures_total"] == 1
        assert {each["state"] for each in viewer.seen if each["type"] == "status"} == {"listening"}

        process = process_of(daemon)
        await daemon.stop(signal.SIGKILL)
        await until(lambda: has_ended(process))


async def test_a_real_model_uses_the_rooms_glossary_and_a_missing_one_is_explained(tmp_path):
    pcm = (tiny.samples_of(tiny.HOMOPHONE) * 32767).astype("<i2").tobytes()
    async with (
        Daemon(tmp_path, "--second-pass", tiny.TDT, "--decoding", "greedy", model=tiny.RNNT) as daemon,
        daemon.viewer() as viewer,
        daemon.console() as console,
    ):
        await console.command("add-term", term="waive")  # The live model's greedy search cannot use it.
        await daemon.send(pcm)
        daemon.end_input()
        await viewer.next("final", text="We wave the second law.")
        await viewer.next("correction", text="We waive the second law.", by="model")

    async with (
        Daemon(tmp_path, "--second-pass", tmp_path / "none", model=tiny.RNNT) as daemon,
        daemon.console() as console,
    ):
        await second_pass_shows(console, state="failed")
        assert any(str(tmp_path / "none") in line for line in console.state["warnings"])
        async with daemon.viewer() as viewer:
            await daemon.send(pcm)
            daemon.end_input()
            await viewer.next("status", state="ended")
        assert viewer.finals
        assert "Traceback" not in daemon.log


async def test_what_two_people_said_at_once_is_not_spoilt_by_hearing_them_mixed(tmp_path):
    flags = "--speaker", "1=Ada", "--speaker", "2=Ben", "--second-pass", tiny.TDT
    async with Daemon(tmp_path, *flags, model=tiny.RNNT) as daemon, daemon.viewer() as viewer:
        await daemon.send(as_pcm(picked_up(turns(4, gap_s=-1)[0])))
        daemon.end_input()
        await viewer.next("status", state="ended")
        assert (await daemon.metrics())["captiond_second_pass_skipped_total"] == 0
    assert viewer.finals and not [each for each in viewer.seen if each["type"] == "correction"]


async def test_the_rooms_language_is_used_and_auto_adds_nothing_to_an_unknown_model(tmp_path):
    async with (
        Daemon(tmp_path, *SECOND, "--language", "de") as daemon,
        Daemon(tmp_path / "other") as plain,
        plain.console() as console,
    ):
        await say_and_wait(daemon, "hallo")
        await daemon.logged("scripted: reading de hallo.")
        assert console.state["second_pass"] is None
        assert not psutil.Process(plain.process.pid).children()
