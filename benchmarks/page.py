"""What the reader's page costs with three hours of text, against one minute: `python -m benchmarks.page`.

Times are CPU time of the page's main thread in headless Chromium, at a phone's size. A frame has 16.7 ms.
"""

import asyncio
import json
import tempfile

from playwright.async_api import expect

from tests.clients.web.classroom import Classroom, lines, settle
from tests.support.browser import chromium

SENTENCE = "Heat flows from a hot body to a cold one and never back"
CAPTION_S = 4
UPDATES = 96


async def measure(browser, minutes):
    stored = [SENTENCE] * (minutes * 60 // CAPTION_S)
    with tempfile.TemporaryDirectory() as folder:
        async with Classroom(browser, folder, stored=stored) as room:
            page = await room.open("about:blank", viewport={"width": 390, "height": 780})
            probe = await page.context.new_cdp_session(page)
            await probe.send("Performance.enable", {"timeDomain": "threadTicks"})

            async def spent_ms():
                await settle(page)
                metrics = (await probe.send("Performance.getMetrics"))["metrics"]
                return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

            await page.goto(await room.link())
            await page.wait_for_function("""() => document.querySelector('[data-seq="1"]')""", polling=500)
            joined = await spent_ms()
            for index in range(UPDATES):
                await room.say("entropy", finish=index % 8 == 7)
                await asyncio.sleep(0.1)
            read = await spent_ms()
            await expect(lines(page)).to_have_count(len(stored) + UPDATES // 8)
            return {"join_ms": round(joined), "word_ms": round((read - joined) / UPDATES, 2)}


async def main():
    async with chromium() as browser:
        short, long = await measure(browser, 1), await measure(browser, 180)
    ratio = round(long["word_ms"] / short["word_ms"], 2)
    print(json.dumps({"1 minute": short, "3 hours": long, "word_ratio": ratio}))


if __name__ == "__main__":
    asyncio.run(main())
