"""The delay that capture adds: from a click at a PulseAudio microphone until the room is given it.

The reference is `parec`, recording the same microphone with 5 ms of latency, which is added to the figures.
It needs Linux, as the microphone tests do. Exits with 1 if the median is over 0.08 s, or a click is lost.
"""

import argparse
import asyncio
import os
import sys
import time
from pathlib import Path

import numpy as np

from captiond.daemon.audio.sources import open_source

sys.path.append(str(Path(__file__).parents[1]))
from tests.support.pulse import PulseAudio

RATE = 16_000
REFERENCE_MS = 5
LIMIT_SECONDS = 0.08


class Clicks:
    """A sink that notes when each click arrives."""

    def __init__(self) -> None:
        self.times: list[float] = []
        self.samples = self._quiet_from = 0

    def audio(self, samples: np.ndarray, held: int = 0) -> None:
        for at in self.samples + np.flatnonzero(np.abs(samples) > 0.3):
            if at >= self._quiet_from:
                self.times.append(time.monotonic())
                self._quiet_from = at + RATE // 10
        self.samples += len(samples)

    def fault(self, reason: str) -> None:
        print(reason, file=sys.stderr)


async def record_reference(sink: Clicks) -> None:
    options = f"-d vmic.monitor --format=float32le --rate={RATE} --channels=1 --latency-msec={REFERENCE_MS}"
    recorder = await asyncio.create_subprocess_exec("parec", *options.split(), stdout=asyncio.subprocess.PIPE)
    try:
        while True:
            sink.audio(np.frombuffer(await recorder.stdout.readexactly(64), "<f4"))
    finally:
        recorder.kill()
        await recorder.wait()


async def measure(pulse: PulseAudio, count: int) -> np.ndarray:
    """Return the delay of each click, in seconds."""
    places = np.cumsum(np.random.default_rng(0).integers(RATE // 4, RATE // 2, count))
    sound = np.zeros(places[-1] + RATE)
    sound[places] = 0.9
    reference, room = Clicks(), Clicks()
    pulse.hiss()
    async with asyncio.TaskGroup() as group:
        tasks = [
            group.create_task(record_reference(reference)),
            group.create_task(open_source("vmic", 1).run(room)),
        ]
        while min(reference.samples, room.samples) < RATE:
            await asyncio.sleep(0.1)
        await asyncio.to_thread(pulse.play(sound).wait)
        for task in tasks:
            task.cancel()
    if not len(room.times) == len(reference.times) == count:
        sys.exit(
            f"of {count} clicks, captiond got {len(room.times)} and the reference {len(reference.times)}"
        )
    return np.subtract(room.times, reference.times) + REFERENCE_MS / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clicks", type=int, default=50)
    arguments = parser.parse_args()
    with PulseAudio() as pulse:
        os.environ.update(pulse.env)
        median, high, most = np.percentile(asyncio.run(measure(pulse, arguments.clicks)), [50, 95, 100])
    print(f"capture adds {median:.3f} s (median), {high:.3f} s (95%), {most:.3f} s at most")
    sys.exit(bool(median > LIMIT_SECONDS))


if __name__ == "__main__":
    main()
