"""Each way that a microphone fails, with a real sound server and daemon."""

import asyncio
import time

import numpy as np
import pytest

from captiond.daemon.audio.sources.capture import list_devices
from tests.support import scripted
from tests.support.daemon import Daemon
from tests.support.pulse import alsa_device, capture_processes

PROMPT_S = 3


async def say(pulse, viewer, text):
    """Speak into the microphone, and return the caption."""
    pulse.play(np.frombuffer(scripted.speech(text), "<i2") / 32768)
    final = await viewer.next("final", kind="speech")
    assert final["text"] == text
    return final


def restart(pulse):
    pulse.start()
    pulse.hiss()


def replug(pulse):
    pulse.plug()
    pulse.hiss()


def unplug_beside_another(pulse):
    """The server then moves the stream to the other microphone, and tells nobody."""
    pulse.plug("spare")
    pulse.hiss("spare")
    pulse.unplug()


def replug_alone(pulse):
    pulse.unplug("spare")
    replug(pulse)


def kill_capture(_pulse):
    [child] = capture_processes()
    child.kill()


FAULTS = {
    "unplugged": (lambda pulse: pulse.unplug(), replug, "plug"),
    "unplugged beside another": (unplug_beside_another, replug_alone, "plug"),
    "suspended": (lambda pulse: pulse.suspend(), lambda pulse: pulse.suspend(False), "has stopped"),
    "server killed": (lambda pulse: pulse.kill(), restart, "sound server"),
    "server frozen": (lambda pulse: pulse.freeze(), lambda pulse: pulse.thaw(), "sound server"),
    "capture killed": (kill_capture, lambda pulse: None, "captiond doctor"),
    "exact zeros": (lambda pulse: pulse.mute(), lambda pulse: pulse.mute(False), "muted"),
}


async def seconds_until_told(folder, pulse, fault):
    cause, cure, remedy = FAULTS[fault]
    async with Daemon(folder, input="vmic") as daemon, daemon.viewer() as viewer:
        await pulse.until_recorded()
        before = await say(pulse, viewer, "one two")
        started = time.monotonic()
        cause(pulse)
        status = await viewer.next("status", state="no-audio")
        seconds = time.monotonic() - started
        assert remedy in status["reason"]
        cure(pulse)
        await viewer.next("status", state="listening")
        after = await say(pulse, viewer, "three four")
    assert after["start"] - before["end"] > seconds, "the lecture's clock must run on through the fault"
    assert "Traceback" not in daemon.log
    return seconds


@pytest.mark.parametrize("fault", FAULTS)
async def test_viewers_are_told_at_once_and_captions_return(tmp_path, pulse, fault):
    pulse.hiss()
    # A busy computer can only make it later, so one prompt attempt settles it.
    for _ in range(3):
        if await seconds_until_told(tmp_path, pulse, fault) <= PROMPT_S:
            return
    pytest.fail(f"viewers were never told within {PROMPT_S} s")


async def test_a_microphone_that_is_absent_at_first_and_comes_back_under_another_index(tmp_path, pulse):
    async def index():
        return [device.name for device in await list_devices()].index("vmic")

    pulse.configure_alsa("")
    pulse.hiss()
    async with Daemon(tmp_path, input="vmic") as daemon, daemon.viewer() as viewer:
        await daemon.logged("captiond devices")
        async with daemon.viewer() as late:
            assert late.seen[-1]["state"] == "no-audio"
        pulse.configure_alsa(alsa_device("vmic", "vmic"))
        await pulse.until_recorded()
        await say(pulse, viewer, "one")

        first = await index()
        pulse.unplug()
        await viewer.next("status", state="no-audio")
        pulse.plug("spare")
        pulse.configure_alsa(alsa_device("spare", "spare") + alsa_device("vmic", "vmic"))
        replug(pulse)
        assert await index() != first
        await viewer.next("status", state="listening")
        await say(pulse, viewer, "two")


async def test_a_word_from_the_end_of_a_pause_does_not_follow_the_resume(tmp_path, pulse):
    """The word is still held back for the choice of channel when the room resumes."""
    pulse.hiss()
    async with (
        Daemon(tmp_path, input="vmic") as daemon,
        daemon.viewer() as viewer,
        daemon.console() as console,
    ):
        await pulse.until_recorded()
        await console.command("pause")
        player = pulse.play(np.frombuffer(scripted.speech("secret " * 8, finish=False), "<i2") / 32768)
        await asyncio.to_thread(player.wait)
        await console.command("resume")
        await say(pulse, viewer, "one")


async def test_a_server_that_stays_frozen_costs_a_capture_process_but_not_the_daemons_exit(tmp_path, pulse):
    pulse.hiss()
    async with Daemon(tmp_path, input="mic") as daemon, daemon.viewer() as viewer:
        await pulse.until_recorded()
        await say(pulse, viewer, "one")
        [hung] = capture_processes()
        pulse.freeze()
        await daemon.logged("does not answer")
        assert not hung.is_running()
        assert await daemon.stop() == 0
