"""What goes wrong in a term of unattended running."""

import asyncio
import socket
import tempfile
from contextlib import contextmanager, suppress

import pytest

from tests.support.daemon import Daemon, until
from tests.support.scripted import RATE, silence, speech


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
