"""The whole product, with real models."""

import asyncio
import re
import sys

import jiwer

from captiond.sample import TRANSCRIPT
from tests.support import tiny
from tests.support.daemon import Daemon
from tests.support.scripted import silence


def plain(text):
    return " ".join(re.findall(r"[a-z']+", text.lower()))


async def test_the_demo_prints_the_address_and_the_lecture(wav2vec2):
    pipe = asyncio.subprocess.PIPE
    demo = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "captiond", "demo", "--model", wav2vec2, "--port", "0", stdout=pipe, stderr=pipe
    )
    try:
        captions, notes = await demo.communicate()
    finally:
        if demo.returncode is None:
            demo.kill()
    assert demo.returncode == 0, notes
    assert b"http://127.0.0.1:" in notes
    assert jiwer.wer(plain(TRANSCRIPT), plain(captions.decode())) < 0.15


async def test_an_unknown_model_is_one_line(tmp_path):
    status, line = await Daemon(tmp_path, model=tmp_path / "no-model").refusal()
    assert status in (1, 2) and "no-model" in line


async def test_a_term_added_on_the_console_changes_what_a_running_model_hears(tmp_path):
    clip = (tiny.samples_of(tiny.HOMOPHONE) * 32767).astype("<i2").tobytes() + silence(3)
    async with (
        Daemon(tmp_path, model=tiny.RNNT) as daemon,
        daemon.viewer() as viewer,
        daemon.console() as console,
    ):
        await console.command("add-term", term="engine")
        await daemon.send(clip)
        assert "wave" in (await viewer.next("final"))["text"]
        await console.command("add-term", term="waive")
        await daemon.send(clip)
        assert "waive" in (await viewer.next("final"))["text"]
