"""The browser's microphone as the room's source, heard by a real recogniser."""

import asyncio

import numpy as np
import pytest
import pytest_asyncio
import soundfile
import soxr
from playwright.async_api import expect

from tests.clients.web.classroom import PHONE, Classroom, audit, lines, press
from tests.support import tiny
from tests.support.browser import TEST_HOSTS, chromium, wait_for_state
from tests.support.daemon import until

pytestmark = pytest.mark.asyncio(loop_scope="module")

ALLOWED = {"permissions": ["microphone"]}
START = "Use this browser's microphone"
AS_SAFARI = """() => {
    window.AudioContext = class extends AudioContext {
        constructor() {
            super();
            (window.context = this).suspend();
        }
    };
}"""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser(tmp_path_factory):
    """Its microphone says one sentence over and over, on the second of two channels."""
    speech = tiny.samples_of(tiny.LECTURE)[: round(2.9 * 16_000)]
    speech = soxr.resample(speech, 16_000, 48_000)
    wav = tmp_path_factory.mktemp("microphone") / "speech.wav"
    soundfile.write(wav, np.stack([np.zeros_like(speech), speech], axis=1), 48_000, "PCM_16")
    async with chromium(
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={wav}",
        *TEST_HOSTS,
    ) as browser:
        yield browser


async def test_speech_at_the_browser_becomes_captions(browser, tmp_path):
    async with Classroom(browser, tmp_path, model=tiny.RNNT, input="remote") as room:
        console, student = await room.console(**ALLOWED), await room.reader()
        await wait_for_state(student, "No audio")
        await console.get_by_role("button", name=START).click()
        await expect(student.locator("#captions")).to_contain_text("study the second law")
        await expect(console.get_by_role("meter")).not_to_have_attribute("aria-valuenow", "-60")

        await console.get_by_role("button", name="Stop this microphone").click()
        await wait_for_state(student, "No audio")


async def test_a_named_microphone_is_captioned_under_a_name_that_can_be_changed(browser, tmp_path):
    async with Classroom(browser, tmp_path, model=tiny.RNNT, input="remote") as room:
        console, student = await room.console(**ALLOWED, **PHONE), await room.reader()
        await expect(
            console.locator("#speakers-card, #microphones, #second-pass").filter(visible=True)
        ).to_have_count(0)
        await press(console, "Name who speaks here")
        await console.keyboard.type("Audience\n")
        await expect(console.locator("#microphones li")).to_contain_text(["Audience"])
        await expect(console.get_by_role("button", name="Stop this microphone")).to_be_focused()
        await expect(student.locator(".speaker")).to_have_text(["Audience:"])

        await console.get_by_label("Name of Audience").fill("Guest")
        await console.keyboard.press("Enter")
        await expect(console.get_by_label("Name of Guest")).to_be_visible()
        heard = await lines(student).count()
        await expect(lines(student).nth(heard)).to_be_attached()
        await press(console, "Stop this microphone")
        await expect(student.locator(".speaker")).to_have_text(["Guest:"])
        await expect(student.locator("[data-revision]")).to_have_count(0)
        await audit(console, ["light"])


async def test_it_outlasts_a_restart_and_yields_to_another_source(room):
    console = await room.console(**ALLOWED)
    progress = console.locator("#microphone-state")
    await console.evaluate(AS_SAFARI)
    await console.get_by_role("button", name=START).click()
    await expect(progress).to_contain_text("Captions come from this browser")
    await until(lambda: console.evaluate("context.state === 'running'"))
    await console.evaluate("context.suspend()")
    await until(lambda: console.evaluate("context.state === 'running'"))
    await console.get_by_label("This browser's microphone").select_option(index=1)
    await expect(progress).to_contain_text("Captions come from this browser")

    await room.daemon.stop()
    await expect(progress).to_contain_text("Connecting")
    await room.daemon.start()
    await expect(progress).to_contain_text("Captions come from this browser")

    other = await room.console()
    await expect(other.locator("#microphone-state")).to_contain_text("Another browser")
    await other.get_by_label("Microphone", exact=True).select_option("remote")
    await expect(console.locator("#microphone-problem")).to_contain_text("taken over")
    await expect(console.get_by_label("Microphone", exact=True)).to_have_value("remote")


async def test_it_says_why_it_cannot_work(browser, tmp_path):
    settings = tmp_path / "room.toml"
    settings.write_text('allowed_hosts = ["lectern.test"]')
    async with Classroom(browser, tmp_path, "--config", settings) as room:
        plain = await room.open(f"http://lectern.test:{room.daemon.port}/console#token={room.daemon.token}")
        await expect(plain.locator("#microphone-state")).to_contain_text("only over HTTPS")
        await expect(plain.get_by_role("button", name=START)).to_be_disabled()

        blocked = await room.console(permissions=[])
        await blocked.get_by_role("button", name=START).click()
        await expect(blocked.locator("#microphone-problem")).to_contain_text("microphone is blocked")


async def test_the_meter_advises_on_the_level(room):
    console = await room.console()
    seconds = np.arange(16_000) / 16_000
    syllables = np.sin(2 * np.pi * 200 * seconds) * np.maximum(np.sin(2 * np.pi * 3 * seconds), 0.01)
    for gain, advice in [(0.002, "Too quiet"), (3, "Too loud")]:
        pcm = (np.clip(gain * syllables, -1, 1) * 32767).astype("<i2").tobytes()
        async with asyncio.timeout(60):
            while advice not in await console.locator("#level-hint").text_content():
                await room.daemon.send(pcm)
