"""Joining three hours into a lecture over a slow line: `python -m benchmarks.late_join`.

Headless Chromium, at a phone's size and with an empty cache, loads the reader's page through a proxy on which
all its connections share 2 Mbit/s. Times are seconds from the start of the navigation.
"""

import asyncio
import json
import random
import statistics
import tempfile
import time
from contextlib import closing, suppress
from urllib.parse import urlsplit

from tests.clients.web.classroom import Classroom, screen
from tests.support import scripted
from tests.support.browser import chromium, visit

BITS_PER_S = 2_000_000
ROUND_TRIP_S = 0.04
PACKET_BYTES = 1400
CAPTIONS = 2700  # one every 4 s
WORDS_EACH = 11
RUNS = 5

# Each time is that of the frame after the one that first had the text.
WATCH = """
window.times = {};
(function look() {
    const shown = (selector) => document.querySelector(selector)?.checkVisibility();
    for (const [name, selector] of [["live", ".partial"], ["whole", '[data-seq="1"]']]) {
        if (shown(selector)) requestAnimationFrame(() => (times[name] ??= performance.now() / 1000));
    }
    requestAnimationFrame(look);
})();
"""


class SlowLine:
    """Connections take turns to send a packet down it. A new one first spends a round trip, as TCP does."""

    def __init__(self, port):
        self.bytes = 0
        self._port = port
        self._turn = asyncio.Lock()
        self._free_at = 0.0

    async def serve(self, reader, writer):
        await asyncio.sleep(ROUND_TRIP_S)
        upstream_reader, upstream = await asyncio.open_connection("127.0.0.1", self._port)
        with closing(writer), closing(upstream), suppress(OSError, asyncio.CancelledError):
            await asyncio.gather(
                self._carry(reader, upstream), self._carry(upstream_reader, writer, down=True)
            )

    async def _carry(self, reader, writer, *, down=False):
        loop = asyncio.get_running_loop()
        while packet := await reader.read(PACKET_BYTES):
            if down:
                async with self._turn:
                    self.bytes += len(packet)
                    self._free_at = (
                        max(self._free_at, time.monotonic() - 0.002) + 8 * len(packet) / BITS_PER_S
                    )
                    await asyncio.sleep(self._free_at - time.monotonic())
            loop.call_later(
                ROUND_TRIP_S / 2, lambda packet=packet: writer.is_closing() or writer.write(packet)
            )
        loop.call_later(ROUND_TRIP_S, writer.close)


async def join(browser, room):
    line = SlowLine(room.daemon.port)
    server = await asyncio.start_server(line.serve, "127.0.0.1", 0)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/?{urlsplit(await room.link()).query}"
    with closing(server):
        async with visit(browser, "about:blank", **screen(390, 780)) as page:
            await page.add_init_script(WATCH)
            await page.goto(url, wait_until="commit")
            await page.wait_for_function("() => times.live && times.whole", polling=500)
            return await page.evaluate("times") | {"kilobytes": line.bytes / 1000}


async def main():
    choose = random.Random(1).choices
    with tempfile.TemporaryDirectory() as folder:
        async with chromium() as browser, Classroom(browser, folder, env={"SCRIPTED_STALL_S": 600}) as room:
            path, operator = "v1/rooms/main/captions", room.daemon.as_operator
            viewer = await room.enter_async_context(room.daemon.socket(path, additional_headers=operator))
            await room.say(*(" ".join(choose(scripted.WORDS[:10], k=WORDS_EACH)) for _ in range(CAPTIONS)))
            await room.say("entropy entropy", finish=False)
            await viewer.next("partial", text="entropy entropy", seq=CAPTIONS + 1)
            runs = [await join(browser, room) for _ in range(RUNS)]
    for name in runs[0]:
        values = [run[name] for run in runs]
        print(json.dumps({name: round(statistics.median(values), 2), "worst": round(max(values), 2)}))


if __name__ == "__main__":
    asyncio.run(main())
