"""Times keep to the wall clock, and speech that may have been missed is marked."""

import random
import signal
import time

import pytest

from tests.support.daemon import Daemon
from tests.support.scripted import silence, speech

YEAR_S = 365 * 86_400


@pytest.fixture
def clock(tmp_path):
    """The daemon's wall clock is off by the seconds in this file."""
    (file := tmp_path / "clock").write_text("0")
    return file


async def test_a_stop_in_mid_sentence_is_a_gap_and_moves_no_later_time(tmp_path, clock):
    async with Daemon(tmp_path, input="remote", env={"SCRIPTED_CLOCK": clock}) as daemon:
        async with daemon.viewer() as viewer, daemon.sender() as sender:
            began = time.monotonic()
            await sender.socket.send(speech("one", finish=False))
            await viewer.next("partial")
            await daemon.stop()
        stopped = time.monotonic()
        clock.write_text("1000")
        await daemon.start()
        async with daemon.viewer(after=0) as viewer, daemon.sender() as sender:
            earliest_s = 1000 + time.monotonic() - stopped - 0.6  # The audio began before it was sent.
            await sender.socket.send(speech("two"))
            await viewer.next("final", text="two")
            latest_s = 1000 + time.monotonic() - began
    one, gap, two = viewer.finals
    assert (one["text"], gap["text"]) == ("one", f"[{round(gap['end'] - gap['start'])} s not captioned]")
    assert one["end"] <= gap["start"] < 10 and gap["end"] == pytest.approx(two["start"], abs=0.03)
    assert earliest_s < two["start"] < latest_s


async def test_a_kill_leaves_a_gap_for_the_words_on_screen_but_a_pause_or_a_night_leaves_none(
    tmp_path, clock
):
    async with Daemon(tmp_path, env={"SCRIPTED_CLOCK": clock}) as daemon:
        async with daemon.viewer() as viewer:
            await daemon.say("one two", finish=False)
            await viewer.next("partial", text="one two")
        await daemon.stop(signal.SIGKILL)
        await daemon.start()
        async with daemon.viewer(after=0) as viewer, daemon.console() as console:
            await console.command("pause")
            assert (await viewer.next("final", seq=1, kind="gap"))["start"] == 0
        await daemon.stop(signal.SIGKILL)
        clock.write_text("600")
        await daemon.start()
        async with daemon.viewer() as viewer, daemon.console() as console:
            await console.command("resume")
            await daemon.say("three")
            assert (await viewer.next("final", text="three"))["start"] > 599
            assert all(final["start"] > 599 for final in viewer.finals)
        await daemon.stop()
        clock.write_text(str(12 * 3600))
        await daemon.start()
        async with daemon.viewer() as viewer:
            await daemon.say("four")
            await viewer.next("lecture")
            assert (await viewer.next("final"))["start"] <= 5 and viewer.text == "four"


async def test_every_final_seen_before_a_sigkill_is_stored_and_numbering_goes_on(tmp_path):
    chance, seen = random.Random(6), []
    async with Daemon(tmp_path) as daemon:
        for _ in range(2):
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


async def test_a_jumping_wall_clock_moves_no_caption(tmp_path, clock):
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
            assert 1.9 < (await viewer.next("final", text="two"))["start"] < 60


async def test_a_pipe_that_ran_ahead_and_then_stalls_does_not_move_the_clock(tmp_path):
    first = speech("one") + silence(120)
    async with Daemon(tmp_path, env={"SCRIPTED_STALL_S": 1}) as daemon, daemon.viewer() as viewer:
        await daemon.send(first)
        await viewer.next("status", state="no-audio")
        await daemon.say("two")
        await viewer.next("final", text="two")
    one, two = viewer.finals
    assert two["start"] - one["start"] == pytest.approx(len(first) / 2 / 16_000, abs=0.1)
