"""A running daemon, and the people around it: readers, a lecturer, and a network that can fail."""

import asyncio
import re
from contextlib import AsyncExitStack, closing, suppress
from urllib.parse import urlencode

from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

from tests.support import scripted
from tests.support.browser import visit
from tests.support.daemon import Daemon, seed_lecture


def screen(width, height, **options):
    return {"viewport": {"width": width, "height": height}, **options}


PHONE = screen(320, 568)
MARKUP = '<img src=x onerror="alert(1)"> & </p><script>alert(2)</script>'

RULES = {"rules": {"target-size": {"enabled": True}}, "resultTypes": ["violations"]}

SET_THEME = """async (theme) => (await import("./static/shared/preferences.js")).prefer("theme", theme)"""
STICKING_OUT = """() => [...document.querySelectorAll("body *")]
    .filter((node) => node.checkVisibility() && !node.closest(".unseen, .tools span"))
    .filter((node) => {
        const { left, right } = node.getBoundingClientRect();
        return left < -0.5 || right > innerWidth + 0.5;
    })
    .map((node) => node.outerHTML.slice(0, 80))"""
TOO_SMALL = """() => [...document.querySelectorAll("button, .button, select, summary, .check")]
    .filter((node) => node.checkVisibility() && Math.min(node.offsetWidth, node.offsetHeight) < 44)
    .map((node) => node.outerHTML.slice(0, 80))"""


class Lesson(AsyncExitStack):
    """The pages that one test opens on a running daemon. Its sound comes from `say`."""

    def __init__(self, browser, daemon):
        super().__init__()
        self.browser = browser
        self.daemon = daemon

    async def link(self, room="main"):
        about = await self.daemon.get(f"v1/rooms/{room}", headers=self.daemon.as_operator)
        return about.json()["link"]

    async def open(self, url, **options):
        return await self.enter_async_context(visit(self.browser, url, **options))

    async def reader(self, query=None, **options):
        page = await self.open(f"{await self.link()}&{urlencode(query or {})}", **options)
        await expect(page.locator("body[data-state]")).to_be_attached()
        return page

    async def console(self, **options):
        page = await self.open(f"{self.daemon.url}console?room=main#token={self.daemon.token}", **options)
        await expect(page.locator("#lecture-began")).not_to_be_empty()
        return page

    async def command(self, type, **fields):
        async with self.daemon.console() as console:
            reply = await console.command(type, **fields)
        assert reply["ok"], reply
        return reply["result"]

    async def say(self, *captions, finish=True):
        for caption in captions:
            await self.daemon.say(caption, finish=finish)

    def keep_humming(self):
        """Send the sound of a quiet room from now on; a pipe with nothing in it counts as a fault."""

        async def hum():
            with suppress(OSError):
                while True:
                    await self.daemon.send(scripted.silence(0.1))
                    await asyncio.sleep(0.1)

        self.callback(asyncio.create_task(hum()).cancel)


class Classroom(Lesson):
    """A lesson with a daemon of its own. `stored` is the text of a lecture that is already under way."""

    def __init__(self, browser, folder, *flags, stored=(), **options):
        super().__init__(browser, Daemon(folder, "--require-code", *flags, **options))
        if stored:
            seed_lecture(folder, stored)

    async def __aenter__(self):
        await self.enter_async_context(self.daemon)
        return self


def lines(page):
    """The finished captions that show, without the gap that marks each restart."""
    return page.locator(".caption[data-seq]:not([hidden], [data-kind=gap])")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def press(page, name):
    await button(page, name).click()


async def confirm(page, name):
    await page.get_by_role("dialog").get_by_role("button", name=name).click()


async def downloaded(page, name):
    """Press the button with `name` in its name, and return the file's name and its text."""
    async with page.expect_download() as pending:
        await page.get_by_role("button", name=name).first.click()
    download = await pending.value
    return download.suggested_filename, (await download.path()).read_text()


async def audit(page, themes=("light", "dark", "contrast")):
    for theme in themes:
        await page.evaluate(SET_THEME, theme)
        await expect(page.locator("html")).to_have_attribute("data-theme", theme)
        results = await Axe().run(page, options=RULES)
        assert results.violations_count == 0, f"{theme}: {results.generate_report()}"
    assert await page.evaluate(STICKING_OUT) == []
    assert await page.evaluate(TOO_SMALL) == []


async def uncovered(locator):
    """Tell whether all of a control, or of the last row of some text, is on the screen and under nothing."""
    return await locator.evaluate("""(node) => {
        const { left, right, top, bottom } = [...node.getClientRects()].at(-1);
        const feet = [...document.querySelectorAll(".foot .notice")];
        for (const foot of feet) foot.style.pointerEvents = "auto";
        const hits = [top + 3, bottom - 3].map((y) => document.elementFromPoint((left + right) / 2, y));
        for (const foot of feet) foot.style.pointerEvents = "";
        return hits.every((hit) => node.contains(hit));
    }""")


async def settle(page):
    """Wait until the page has drawn what it has, and any scrolling has come to rest."""
    await page.evaluate("""async () => {
        const scroller = document.getElementById("scroller");
        await document.fonts.ready;
        for (let still = 0, last; still < 8; last = scroller.scrollTop) {
            await new Promise(requestAnimationFrame);
            still = scroller.scrollTop === last ? still + 1 : 0;
        }
    }""")


class Network:
    """A reverse proxy that serves the daemon under /captions/. When `cut`, it swallows every byte."""

    def __init__(self, daemon):
        self.cut = False
        self._port = daemon.port
        self._writers = []

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}/captions/"
        return self

    async def __aexit__(self, *error):
        self._server.close()
        for writer in self._writers:
            writer.close()
        await self._server.wait_closed()

    async def _serve(self, reader, writer):
        self._writers.append(writer)
        with closing(writer), suppress(OSError):
            if self.cut:
                return
            upstream_reader, upstream = await asyncio.open_connection("127.0.0.1", self._port)
            self._writers.append(upstream)
            await asyncio.gather(self._pump(reader, upstream), self._pump(upstream_reader, writer))

    async def _pump(self, reader, writer):
        lost = False
        while data := await reader.read(65536):
            if not (lost := lost or self.cut):
                writer.write(_without_prefix(data))
        if not lost:
            writer.close()


def _without_prefix(data):
    """A request that lacks the prefix is sent where nothing is, so that an absolute URL in a page fails."""
    return re.sub(rb"^GET /(captions/)?", lambda found: b"GET /" if found[1] else b"GET /nowhere/", data)
