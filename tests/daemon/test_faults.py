"""What goes wrong in a term of unattended running."""

import asyncio
import os
import random
import resource
import signal
import socket
import sqlite3
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress

import pytest

from captiond.daemon.storage import clock as clock_module
from tests.support import scripted
from tests.support.daemon import Daemon, seed_lecture, until
from tests.support.scripted import RATE, silence, speech

YEAR_S = 365 * 86_400
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="changes a running process's limits")


async def speak_live(daemon, audio):
    """Send `audio` at the pace of speech, and then a quiet room until cancelled."""
    step = RATE // 10 * 2
    while True:
        await daemon.send(audio[:step].ljust(step, b"\0"))
        audio = audio[step:]
        await asyncio.sleep(0.1)


@contextmanager
def service_manager():
    """Yield the environment of a service, and a function that returns the messages sent since last time."""
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener,
    ):
        listener.bind(f"{folder}/notify")
        listener.setblocking(False)

        def received():
            messages = []
            with suppress(BlockingIOError):
                while True:
                    messages.append(listener.recv(4096).decode())
            return messages

        yield {"NOTIFY_SOCKET": f"{folder}/notify", "WATCHDOG_USEC": 600_000}, received


async def test_a_recogniser_that_raises_is_replaced_and_the_words_on_screen_are_kept(tmp_path):
    async with Daemon(tmp_path) as daemon, daemon.viewer() as viewer:
        await daemon.say("one two", finish=False)
        await viewer.next("partial", text="one two")
        await daemon.send(speech("crash") + silence(1) + speech("three"))
        assert "failed" in (await viewer.next("status", state="lagging"))["reason"]
        await viewer.next("final", text="three")
        assert (await daemon.metrics())["captiond_recogniser_failures_total"] == 1
    assert [(final["seq"], final["kind"]) for final in viewer.finals] == [
        (1, "speech"),
        (2, "gap"),
        (3, "speech"),
    ]
    assert (viewer.finals[0]["text"], viewer.finals[2]["start"]) == ("one two", 2.0)
    assert "RuntimeError" in daemon.log and "secret" not in daemon.log


async def test_a_hang_shows_stops_the_watchdog_heals_and_spares_the_other_room(tmp_path, config):
    flags = config('[rooms.main]\n[rooms.lab]\ninput = "remote"')
    with service_manager() as (env, received):
        async with Daemon(tmp_path, *flags, env=env, max_lag=3) as daemon, daemon.viewer() as viewer:
            await until(lambda: "WATCHDOG=1" in received())
            await daemon.say("hang")
            await viewer.next("status", state="lagging")
            async with daemon.viewer("lab") as lab, daemon.sender("lab") as sender:
                await sender.socket.send(speech("two"))
                await lab.next("final", seq=1, text="two")
            # A status is sent on every round, and the watchdog's message with it while all is well.
            rounds = []
            await until(lambda: rounds.extend(received()) or [m[:6] for m in rounds[-3:]] == ["STATUS"] * 3)
            await viewer.next("final", kind="gap")
            await until(lambda: "WATCHDOG=1" in received())
            await daemon.say("one")
            await viewer.next("final", text="one")


async def test_the_service_is_ready_only_once_captions_can_flow_and_logs_no_link(tmp_path):
    hold = tmp_path / "hold"
    hold.touch()
    with service_manager() as (env, received):
        async with Daemon(
            tmp_path, "--require-code", env=env | {"SCRIPTED_HOLD": hold}, ready=False
        ) as daemon:
            assert "READY=1" not in received()
            hold.unlink()
            await until(lambda: "READY=1" in received())
    assert await daemon.process.stdout.read() == b""


async def test_overload_narrows_then_lengthens_then_announces_a_gap_and_catches_up(tmp_path):
    async with Daemon(tmp_path, max_lag=3) as daemon, daemon.viewer() as viewer:
        audio = speech("slow") + silence(5) + speech("fast") * 20
        speaker = asyncio.create_task(speak_live(daemon, audio))
        await viewer.next("status", state="lagging")
        gap = await viewer.next("final", kind="gap")
        await viewer.next("final", text="fast")
        while [message for message in viewer.seen if "state" in message][-1]["state"] != "listening":
            await viewer.next("status")
        speaker.cancel()
        assert (
            (await daemon.metrics())["captiond_dropped_audio_seconds_total"]
            >= gap["end"] - gap["start"] - 0.01
            > 0
        )
    assert daemon.log.index("relief 2") < daemon.log.index("not captioned")
    beats = [(final["start"] - 5.6) / 0.6 for final in viewer.finals if final["text"] == "fast"]
    assert beats[0] == pytest.approx(round(beats[0]), abs=0.2)


async def test_every_final_seen_before_a_sigkill_is_stored_and_numbering_goes_on(tmp_path):
    chance, seen = random.Random(6), []
    async with Daemon(tmp_path) as daemon:
        for _ in range(4):
            async with daemon.viewer(after=len(seen)) as viewer:
                daemon.process.stdin.write(speech("one two") * 300)
                await viewer.next("final", seq=viewer.seen[0]["last_seq"] + chance.randint(1, 60))
                await daemon.stop(signal.SIGKILL)
                await viewer.closed()
            seen += viewer.finals
            await daemon.start()
        async with daemon.viewer(after=0) as afterwards:
            assert afterwards.finals[: len(seen)] == seen
    assert [final["seq"] for final in seen] == list(range(1, len(seen) + 1))


@linux_only
async def test_on_a_full_disk_captions_go_on_and_are_saved_later(tmp_path, export):
    async with Daemon(tmp_path) as daemon, daemon.viewer() as viewer, daemon.console() as console:
        limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
        await daemon.send(speech("one") + speech("two"))
        await viewer.next("final", text="two")
        while not console.state["warnings"]:
            await console.next("console")
        assert "not being saved" in console.state["warnings"][0]
        assert (await daemon.metrics())["captiond_store_ok"] == 0
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)
        await daemon.logged("saved again")
        assert (await export())[1] == "one\ntwo\n"


async def test_with_a_read_only_data_folder_captions_and_numbering_go_on(tmp_path):
    seed_lecture(tmp_path, ["Earlier."])
    (tmp_path / "data" / "transcripts.db").chmod(0o400)
    (tmp_path / "data").chmod(0o500)
    # Root writes anywhere, unless it gives up the right to.
    wrapper = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    async with Daemon(tmp_path, wrapper=wrapper) as daemon, daemon.viewer(after=0) as viewer:
        await daemon.say("two")
        await viewer.next("final", seq=2, text="two")
    (tmp_path / "data").chmod(0o700)
    assert viewer.text == "Earlier. two" and "not being saved" in daemon.log


async def test_damaged_databases_are_set_aside_and_never_overwritten(tmp_path):
    seed_lecture(tmp_path, ["Earlier. " * 50] * 200)
    path = tmp_path / "data" / "transcripts.db"
    whole = path.read_bytes()
    wrecks = [whole[:40_000] + b"\xff" * 9000 + whole[49_000:], b"not a database" * 100]
    for wreck in wrecks:
        path.write_bytes(wreck)
        async with Daemon(tmp_path) as daemon, daemon.viewer() as viewer:
            await daemon.say("one")
            await viewer.next("final", text="one")
        assert "damaged" in daemon.log and "not being saved" not in daemon.log
    assert [file.read_bytes() for file in sorted(path.parent.glob("*damaged*.db"))] == wrecks


async def test_a_newer_schema_is_refused_untouched(tmp_path, export):
    seed_lecture(tmp_path, ["Earlier."])
    path = tmp_path / "data" / "transcripts.db"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    before = path.read_bytes()
    status, line = await Daemon(tmp_path).refusal()
    assert status == 1 and "newer" in line
    assert "newer" in (await export())[2]
    assert path.read_bytes() == before


async def test_a_second_daemon_on_one_data_folder_is_refused(tmp_path):
    async with Daemon(tmp_path):
        status, line = await Daemon(tmp_path).refusal()
    assert status == 1 and "--data-dir" in line


async def test_a_jumping_wall_clock_moves_no_caption(tmp_path):
    clock = tmp_path / "clock"
    clock.write_text("0")
    async with Daemon(tmp_path, env={"SCRIPTED_CLOCK": clock}) as daemon:
        async with daemon.viewer() as viewer:
            for offset_s in (0, YEAR_S, -YEAR_S, 0):
                clock.write_text(str(offset_s))
                await daemon.say("one")
                await viewer.next("final")
        assert [final["start"] for final in viewer.finals] == [0, 0.6, 1.2, 1.8]
        await daemon.stop()
        clock.write_text(str(-YEAR_S))
        await daemon.start()
        async with daemon.viewer(after=0) as viewer:
            await daemon.say("two")
            assert 1.9 < (await viewer.next("final", seq=5))["start"] < 60


async def test_one_room_with_a_bad_input_and_glossary_leaves_the_other_running(tmp_path, config):
    flags = config('[rooms.main]\n[rooms.lab]\ninput = "missing.wav"\nglossary = "missing.txt"')
    async with Daemon(tmp_path, *flags) as daemon, daemon.viewer() as viewer, daemon.viewer("lab") as lab:
        await daemon.say("one")
        await viewer.next("final", text="one")
        while lab.seen[-1].get("state") != "no-audio":
            await lab.next("status")
        assert "missing.wav" in lab.seen[-1]["reason"]
        metrics = (await daemon.get("metrics")).text
    assert 'captiond_room_state{captiond_room_state="no-audio",room="lab"} 1.0' in metrics
    assert 'captiond_caption_delay_seconds_count{room="lab"} 0.0' in metrics
    assert 'captiond_caption_delay_seconds_count{room="main"} 0.0' not in metrics


@pytest.mark.parametrize("jump_s", [YEAR_S, -YEAR_S])
def test_a_jumping_wall_clock_ages_no_transcript(monkeypatch, jump_s):
    before = time.time()
    monkeypatch.setattr(time, "time", lambda: before + jump_s)
    assert clock_module.earliest() < before + 3600 and clock_module.latest() > before - 3600


async def test_a_pipe_that_ran_ahead_and_then_stalls_does_not_move_the_clock(tmp_path):
    first = scripted.speech("one") + scripted.silence(120)
    async with Daemon(tmp_path, env={"SCRIPTED_STALL_S": 1}) as daemon, daemon.viewer() as viewer:
        await daemon.send(first)
        await viewer.next("status", state="no-audio")
        await daemon.say("two")
        await viewer.next("final", text="two")
    one, two = viewer.finals
    assert two["start"] - one["start"] == pytest.approx(len(first) / 2 / 16_000, abs=0.1)
