"""Voices and sounds in a running room."""

import numpy as np

from tests.support import tiny
from tests.support.daemon import Daemon
from tests.support.voices import pcm, quiet, tune, voiced, write_model

SENTENCE = tiny.samples_of(tiny.SENTENCE)


async def say(daemon, viewer, who):
    await daemon.send(pcm(np.concatenate([voiced(SENTENCE, who), quiet(2.5)])))
    final = await viewer.next("final", kind="speech")
    return final["speaker"], final["turn"]


async def test_voices_are_named_and_merged_and_go_with_the_lecture(tmp_path):
    flags = ["--speaker-model", write_model(tmp_path / "voices.onnx")]
    async with Daemon(tmp_path, *flags, model=tiny.RNNT) as daemon:
        async with daemon.viewer() as viewer, daemon.console() as console:
            assert await say(daemon, viewer, "a") == ("Speaker 1", True)
            assert await say(daemon, viewer, "b") == ("Speaker 2", True)
            assert (await console.command("name-speaker", speaker="Speaker 1", name="Tutor"))["ok"]
            assert console.state["speakers"] == ["Tutor", "Speaker 2"]
            assert (await viewer.next("correction", seq=1))["speaker"] == "Tutor"
            assert await say(daemon, viewer, "a") == ("Tutor", True)

            refusal = await console.command("name-speaker", speaker="Speaker 1", name="Guest")
            assert "Nobody is called" in refusal["error"]
            await console.command("name-speaker", speaker="Speaker 2", name="Tutor")
            assert console.state["speakers"] == ["Tutor"]
            assert await say(daemon, viewer, "b") == ("Tutor", False)

            await daemon.send(pcm(tune(4)))
            music = await viewer.next("final")
            assert (music["text"], music["kind"], music["speaker"]) == ("[music]", "sound", None)

            await console.command("start-lecture")
            assert console.state["speakers"] == []
            assert await say(daemon, viewer, "b") == ("Speaker 1", True)

        await daemon.stop()
        await daemon.start()
        async with daemon.viewer() as viewer:
            await daemon.send(pcm(np.concatenate([voiced(SENTENCE, "a"), quiet(2.5)])))
            assert (await viewer.next("final", speaker="Speaker 2"))["turn"]


async def test_a_file_that_is_no_speaker_model_is_one_line(tmp_path):
    status, line = await Daemon(tmp_path, "--speaker-model", tiny.SENTENCE).refusal()
    assert status == 1 and "sentence.opus is not a speaker model" in line
