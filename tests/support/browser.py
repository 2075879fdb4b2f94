"""Headless Chromium for tests: the system's own, driven by Playwright."""

import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright, expect

PATIENCE_MS = 60_000  # the machine may be busy with a recogniser

# Otherwise each window also renders an address bar that nobody sees, which doubles the cost of a test.
LEAN = (
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,HttpsUpgrades",
)

# To a browser, NAME.test is then another computer, reached over plain HTTP.
TEST_HOSTS = ("--host-resolver-rules=MAP *.test 127.0.0.1", "--no-proxy-server")

expect.set_options(timeout=PATIENCE_MS)


def _executable():
    for name in ("chromium", "chromium-browser", "google-chrome"):
        if path := shutil.which(name):
            return path
    if path := shutil.which("/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"):
        return path
    raise RuntimeError("The browser tests need Chromium: sudo apt-get install chromium")


@asynccontextmanager
async def chromium(*flags):
    """Yield a Playwright browser, started with these extra command-line flags."""
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=_executable(), args=[*LEAN, *flags])
        try:
            yield browser
        finally:
            await browser.close()


@asynccontextmanager
async def visit(browser, url, **options):
    """Yield a page at `url` in a fresh profile. A script error or a breach of the page's policy fails."""
    async with await browser.new_context(**options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = await context.new_page()
        faults = []
        page.on("pageerror", lambda error: faults.append(error.stack or error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        await page.goto(url)
        yield page
        assert not faults


async def finals(page):
    """The text of each finished caption on a reader's page or a console."""
    return await page.locator(".caption[data-seq]").all_text_contents()


async def wait_for_state(page, label):
    """Wait until the page shows "Live", "Paused", "Ended" and so on."""
    await expect(page.locator("#state")).to_have_text(label)
