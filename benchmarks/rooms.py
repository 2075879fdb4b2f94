"""What several rooms cost in one daemon, against one. Each room plays other speech, at its own pace.

Exits with 1 if any room falls behind, or four cost more than three times one.
"""

import argparse
import asyncio
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from running import Daemon
from speech import RATE, WHISPER_BASE, add_speech_argument, joined, read_clips
from websockets.asyncio.client import connect

WARM_S = 6
LATEST_S = 2.0  # for a caption, after its last word, in the median


async def watch(port: int, room: str, delays: list[float], gaps: list[str]) -> None:
    async with connect(f"ws://127.0.0.1:{port}/v1/rooms/{room}/captions", proxy=None) as feed:
        began = None
        async for event in feed:
            event = json.loads(event)
            if began is None and event.get("state") == "listening":
                began = time.monotonic()
            if began and event["type"] == "final":
                delays.append(time.monotonic() - began - event["end"])
                gaps += [room] * (event["kind"] == "gap")


async def measure(model: str, parts: list[np.ndarray], seconds: float) -> tuple[float, bool]:
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "rooms.toml")
        for number, part in enumerate(parts):
            soundfile.write(Path(folder, f"{number}.wav"), part, RATE)
        config.write_text("".join(f'[rooms.r{n}]\ninput = "{n}.wav"\n' for n in range(len(parts))))
        async with Daemon.running(model, None, "--config", config, "--language=en", piped=False) as daemon:
            delays, gaps = [[] for _ in parts], []
            watchers = [
                asyncio.create_task(watch(daemon.port, f"r{n}", d, gaps)) for n, d in enumerate(delays)
            ]
            await asyncio.sleep(WARM_S)
            before = daemon.usage()[0]
            await asyncio.sleep(seconds)
            used, memory = daemon.usage()
            for watcher in watchers:
                watcher.cancel()
    cores, medians = (used - before) / seconds, [float(np.median(each)) for each in delays]
    late = ", ".join(f"{median:.2f}" for median in medians)
    print(f"{len(parts)}: {cores:.2f} cores, {memory:.0f} MB, {len(gaps)} gaps, finals after {late} s")
    return cores, not gaps and max(medians) <= LATEST_S


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_speech_argument(parser)
    parser.add_argument("--set", default="lecture-nptel")
    parser.add_argument("--model", default=WHISPER_BASE)
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    speech, length = (
        joined(read_clips(arguments.speech, arguments.set)).samples,
        arguments.seconds + 3 * WARM_S,
    )
    parts = [np.resize(np.roll(speech, -n * len(speech) // 4), int(length * RATE)) for n in range(4)]
    one, _ = await measure(arguments.model, parts[:1], arguments.seconds)
    four, live = await measure(arguments.model, parts, arguments.seconds)
    print(f"ratio {four / one:.2f}")
    sys.exit(not live or four > 3 * one)


if __name__ == "__main__":
    asyncio.run(main())
