"""Named channels, devices and senders, through the real daemon and a tiny model."""

import asyncio

import numpy as np
import pytest
import soundfile

from captiond.daemon.audio.intake import Intake, MissingSource, SourceSink
from captiond.daemon.audio.sources import open_source
from tests.daemon.audio.test_intake import Timeline
from tests.daemon.audio.test_sources import Sink, running
from tests.support import tiny
from tests.support.daemon import Daemon, until
from tests.support.microphones import RATE, as_pcm, picked_up, turns


async def spoken(viewer, count):
    return [(final["speaker"], final["text"]) for final in [await viewer.next("final") for _ in range(count)]]


def sender(daemon, query):
    return daemon.socket(f"v1/rooms/main/audio?{query}", additional_headers=daemon.as_operator)


async def test_the_channels_of_a_pipe(tmp_path):
    voices, said = turns(4)
    audio = picked_up(voices)
    private = picked_up(turns(1)[0])[:, 0]
    flags = "--speaker", "3=Ada", "--speaker", "1=Ben"
    async with Daemon(tmp_path, *flags, model=tiny.RNNT) as daemon, daemon.viewer() as viewer:
        await daemon.send(
            as_pcm(np.stack([audio[:, 1], np.resize(private, len(audio)), audio[:, 0]], axis=1))
        )
        daemon.end_input()
        await viewer.next("status", state="ended")
    assert [(final["speaker"], final["text"]) for final in viewer.finals] == said
    assert [(final["seq"], final["turn"]) for final in viewer.finals] == [(seq, True) for seq in range(1, 5)]
    assert {event["speaker"] for event in viewer.seen if event["type"] == "partial"} == {"Ada", "Ben"}


async def test_named_senders_share_a_room_and_one_without_a_name_is_as_before(tmp_path):
    voices, said = turns(4)
    async with (
        Daemon(tmp_path, model=tiny.RNNT, input="remote") as daemon,
        daemon.viewer() as viewer,
        daemon.console() as console,
    ):
        async with sender(daemon, "speaker=%07") as refused:
            assert await refused.closed() == 4400
        async with sender(daemon, "speaker=Ada") as replaced:
            await replaced.next("ready")
            async with sender(daemon, "speaker=Ada") as ada, sender(daemon, "speaker=Ben") as ben:
                await asyncio.gather(ada.next("ready"), ben.next("ready"))
                for part in np.array_split(picked_up(voices), 40):
                    await ada.socket.send(as_pcm(part[:, 0]))
                    await ben.socket.send(as_pcm(part[:, 1]))
                while [each["speaker"] for each in console.state["microphones"]] != ["Ada", "Ben"]:
                    await console.next("console")
            assert await replaced.closed() == 4409
        assert await spoken(viewer, 4) == said
        async with daemon.sender() as plain:
            await plain.socket.send(as_pcm(tiny.samples_of(tiny.SENTENCE)))
        final = await viewer.next("final", kind="speech")
        assert (final["speaker"], final["turn"], final["text"]) == (None, False, tiny.SENTENCE_TEXT)


async def test_an_interface_and_a_second_device_that_is_unplugged(tmp_path, pulse):
    voices, said = turns(2)
    pulse.plug("spare")
    pulse.hiss()
    pulse.hiss("spare")
    flags = "--speaker", "1=Ada", "--speaker", "2=Ben", "--speaker", "spare=Guest"
    async with Daemon(tmp_path, *flags, model=tiny.RNNT, input="vmic") as daemon, daemon.viewer() as viewer:
        await until(lambda: len(pulse.control("list", "short", "source-outputs").splitlines()) >= 2)
        pulse.play(np.pad(tiny.samples_of(tiny.SENTENCE), (RATE, 0)) / 2, name="spare")
        assert (await viewer.next("final", kind="speech"))["speaker"] == "Guest"
        pulse.unplug("spare")
        while not (status := await viewer.next("status"))["reason"].startswith("Guest cannot be heard"):
            pass
        assert status["state"] == "listening"
        pulse.play(picked_up(voices))
        heard = [await viewer.next("final", speaker=name) for name, _ in said]
    assert all(
        tiny.word_error_rate(text, final["text"]) <= 25 for (_, text), final in zip(said, heard, strict=True)
    )


@pytest.mark.parametrize(
    ("channels", "cause"), [((1, 3), "has no channel 3"), ((1, 2), "has only one channel")]
)
async def test_a_channel_that_the_sound_server_would_make_up_is_a_fault(pulse, channels, cause):
    pulse.play(np.random.default_rng(0).normal(0, 0.01, 60 * RATE))
    async with running(open_source("vmic", channels, named=True), sink := Sink(2)):
        await until(lambda: any(cause in fault for fault in sink.faults))


async def test_a_channel_that_a_file_lacks_stops_the_daemon_at_once(tmp_path):
    soundfile.write(tmp_path / "stereo.wav", picked_up(turns(1)[0]), RATE)
    status, line = await Daemon(tmp_path, "--speaker", "3=Ada", input=tmp_path / "stereo.wav").refusal()
    assert status == 2
    assert line.endswith("the input has no channel 3; give --speaker channel 1 to 2, or leave it out")


def test_what_waits_for_another_microphone_during_a_pause_stays_private():
    timeline = Timeline()
    timeline.set_microphones = lambda _: None
    timeline.started.set()
    intake = Intake(timeline, MissingSource(""), lambda: None)
    intake.add_sender(late := SourceSink(intake, ["Ben"]))
    intake.mute(True)
    intake.inlet.audio(np.ones(RATE // 2, np.float32))
    intake.mute(False)
    intake.inlet.audio(np.ones(RATE // 4, np.float32))
    late.audio(np.ones(RATE, np.float32))
    assert timeline.spans == [("skipped", pytest.approx(0.5)), ("heard", pytest.approx(0.25))]
