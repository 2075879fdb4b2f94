"""Retake the pictures in docs/images from the product: `python -m tools.screenshots [SCENE]...`.

The scenes are demo, guides, course and translation. Each live page is held still in mid-sentence, by keeping
later messages from it. Nothing on it is staged, except that the course's earlier weeks are made up.
"""

import asyncio
import io
import json
import sys
import tempfile
import time
from contextlib import AsyncExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path

import httpx
import soundfile
from PIL import Image
from playwright.async_api import expect

from captiond.sample import LECTURE
from tests.clients.web.classroom import Lesson, screen
from tests.clients.web.courses import DAY_S, CourseLesson, TermDaemon, stored
from tests.support.browser import chromium, visit
from tests.support.daemon import LOAD_PATIENCE_S, Daemon, free_port, until
from tests.support.pulse import PulseAudio
from tests.support.scripted import silence

IMAGES = Path(__file__).parents[1] / "docs" / "images"
MODEL = "openai/whisper-base"
MOMENT_WORDS = 44  # well into the lecture, with a screenful of text
SPEECH_DB = -35
SETTINGS = """
title = "Physics Hall A"
public_url = "https://captions.example.edu/"
code = "K7M2QX9P"
"""


class Camera(AsyncExitStack):
    def __init__(self, browser):
        super().__init__()
        self.browser = browser
        self.moment = asyncio.Event()

    async def open(self, url, width, height, scale=1):
        options = {"viewport": {"width": width, "height": height}, "device_scale_factor": scale}
        page = await self.enter_async_context(visit(self.browser, "about:blank", **options))
        # The overlay would clear, and the link be taken for dead, while the other pictures are made.
        await page.add_init_script(
            "{ const set = setTimeout; setTimeout = (f, ms) => ms >= 8000 || set(f, ms); }"
        )
        await page.route_web_socket("**/v1/**", self._relay)
        await page.goto(url)
        return page

    async def wait(self):
        await asyncio.wait_for(self.moment.wait(), LOAD_PATIENCE_S)

    def _relay(self, socket):
        held, words = False, 0

        def forward(text):
            nonlocal held, words
            message = json.loads(text)
            if held:
                return
            socket.send(text)
            if message["type"] == "final":
                words += len(message["words"])
            elif message["type"] == "partial" and message["stable"] < len(message["text"]):
                held = words + len(message["text"][: message["stable"]].split()) >= MOMENT_WORDS
            elif message["type"] == "meter":
                held = self.moment.is_set() and message["level"] > SPEECH_DB
            if held:
                self.moment.set()

        socket.connect_to_server().on_message(forward)


async def save(page, name):
    if await page.locator("#state").all_text_contents() == ["Behind"]:
        raise SystemExit("Captions fell behind. Take the pictures again when the machine is less busy.")
    await asyncio.sleep(1)  # for the text to finish rolling up
    picture = Image.open(io.BytesIO(await page.screenshot())).convert("RGB")
    picture.quantize(256, dither=Image.Dither.NONE).save(IMAGES / name, optimize=True)
    print(IMAGES / name)


async def demo(camera):
    url = f"http://127.0.0.1:{(port := free_port())}/"

    def answers():
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}healthz", trust_env=False)

    command = [sys.executable, "-m", "captiond", "demo", "--port", str(port), "--model", MODEL]
    process = await asyncio.create_subprocess_exec(*command)
    try:
        await until(answers)
        page = await camera.open(url, 1100, 560)
        await camera.wait()
        await save(page, "viewer.png")
    finally:
        process.terminate()
        await process.wait()


async def guides(camera):
    folder = Path(camera.enter_context(tempfile.TemporaryDirectory()))
    (folder / "room.toml").write_text(SETTINGS)
    microphone = camera.enter_context(PulseAudio())
    microphone.hiss()
    options = {"model": MODEL, "input": "mic", "env": microphone.env}
    async with Daemon(folder, "--config", folder / "room.toml", **options) as daemon:
        link = f"{daemon.url}?code=K7M2QX9P"
        console = await camera.open(f"{daemon.url}console#token={daemon.token}", 1200, 720)
        phone = await camera.open(link, 375, 660, scale=1.5)
        overlay = await camera.open(f"{link}&mode=overlay", 900, 110)
        await console.get_by_role("button", name="New lecture").click()
        await console.keyboard.type("Heat and energy\n")
        await expect(phone.locator("h1")).to_have_text("Heat and energy")

        await console.locator("#note").fill("[The slides are chapter 4]")
        await console.keyboard.press("Enter")
        await console.locator("h1").click()
        microphone.play(soundfile.read(LECTURE, dtype="float32")[0])
        await camera.wait()

        await save(console, "console.png")
        await save(overlay, "overlay.png")
        await save(await camera.open(link.replace("?", "join?"), 900, 460), "join.png")
        await photograph_phone(phone)


async def photograph_phone(phone):
    await save(phone, "phone.png")
    await phone.get_by_role("button", name="Display").click()
    await phone.get_by_role("radio", name="Dark").check()
    await save(phone, "phone-display.png")
    await phone.get_by_role("radio", name="Contrast").check()
    await phone.get_by_role("button", name="Search").click()
    await phone.keyboard.type("first law")
    await save(phone, "phone-search.png")


async def course(camera):
    folder, title = Path(camera.enter_context(tempfile.TemporaryDirectory())), "Thermodynamics"
    (folder / "room.toml").write_text(SETTINGS)
    now, about = time.time(), {"course": "thermodynamics"}
    earlier = []
    for weeks, name in enumerate(("Ideal gases", "Temperature"), 1):
        started = f"{datetime.fromtimestamp(now - weeks * 7 * DAY_S, UTC):%Y-%m-%dT%H:%M:%SZ}"
        earlier.append(
            stored(str(weeks) * 12, [name] * (590 + 7 * weeks), name=name, started=started, **about)
        )
    daemon = TermDaemon(folder, "--config", folder / "room.toml", lectures=earlier, model=MODEL)
    next_week = (now // 3600 + 7 * 24) * 3600
    daemon.plan((title, next_week, next_week + 3000))
    async with daemon, CourseLesson(camera.browser, daemon) as hall:
        await hall.command("start-lecture", name="Heat and energy", **about)
        async with daemon.viewer(code="K7M2QX9P") as viewer:
            await daemon.send(soundfile.read(LECTURE, dtype="int16")[0].tobytes() + silence(30))
            await viewer.next("final")
        await hall.command("end-lecture")
        code = (await hall.course(**about)).code
        link = f"{daemon.url}course?course={about['course']}#code={code}"
        await save(await hall.open(link, **screen(375, 660, device_scale_factor=1.5)), "phone-course.png")
        page = await hall.lecturer(**about, **screen(1200, 720))
        await save(page, "after-class.png")
        await page.get_by_role("link", name="Heat and energy").click()
        await page.get_by_label("Find", exact=True).fill("energy")
        await page.locator("[data-seq]").nth(3).click()
        await save(page, "lecture.png")


async def translation(camera):
    folder = Path(camera.enter_context(tempfile.TemporaryDirectory()))
    (folder / "room.toml").write_text(SETTINGS)
    flags = "--config", folder / "room.toml", "--speaker", "1=Lecturer", "--translate", "de,fr,ro"
    flags += "--translation-model", "google-t5/t5-small"
    async with Daemon(folder, *flags, model=MODEL) as daemon, Lesson(camera.browser, daemon) as hall:
        await hall.command("start-lecture", name="Heat and energy")
        link = f"{daemon.url}?code=K7M2QX9P&language=de&original=true"
        phone = await hall.open(link, **screen(375, 660, device_scale_factor=1.5))
        await daemon.send(soundfile.read(LECTURE, dtype="int16")[0].tobytes())
        hall.keep_humming()
        await expect(phone.locator(".sentence").nth(5)).to_be_attached(timeout=1000 * LOAD_PATIENCE_S)
        await expect(phone.locator("#state")).to_have_text("Live", timeout=1000 * LOAD_PATIENCE_S)
        await phone.keyboard.press("Home")
        await save(phone, "phone-translation.png")
        await phone.get_by_role("button", name="Language").click()
        await save(phone, "phone-language.png")


SCENES = {"demo": demo, "guides": guides, "course": course, "translation": translation}


async def main(names):
    async with chromium("--disable-lcd-text", "--font-render-hinting=none") as browser:
        for name in names or SCENES:
            async with Camera(browser) as camera:
                await SCENES[name](camera)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
