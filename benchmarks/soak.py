"""Three hours of speech and room noise through the daemon, as fast as it will take them.

Every five minutes hold the same audio, so each should cost the same and give words at the same offsets.
Exits with 1 if memory grows by 20 MB after the first five, if the cost of the last half hour is over 1.2
times that of the first, if word times drift, or if a second pass skips a caption.
"""

import argparse
import asyncio
import statistics
import sys
from pathlib import Path

import numpy as np
from running import RATE, Daemon
from speech import WAV2VEC2, as_pcm

from captiond.sample import LECTURE
from captiond.streaming.audio.media import read_audio

PERIOD_S = 300


async def metric(daemon, name: str) -> float:
    lines = (await daemon.get("metrics")).text.splitlines()
    return next(float(line.split()[-1]) for line in lines if line.startswith(f"captiond_{name}"))


async def play(daemon, pcm: bytes, heard_s: float) -> None:
    """A minute at a time, so that the second pass is never so far behind that it skips."""
    for at in range(0, len(pcm), 2 * RATE * 60):
        await asyncio.to_thread(daemon.process.stdin.write, pcm[at : at + 2 * RATE * 60])
        heard_s += 60
        while (
            await metric(daemon, "audio_seconds_total") < heard_s - 1
            or await metric(daemon, "second_pass_lag") > 20
        ):
            await asyncio.sleep(0.05)


def drift_of(finals, periods) -> float:
    """How much later the first word of the last period is than that of the second."""
    starts = [next(f["start"] for f in finals if f["start"] >= n * PERIOD_S) for n in (1, periods - 1)]
    return starts[1] - starts[0] - (periods - 2) * PERIOD_S


async def soak(arguments) -> bool:
    speech = np.tile(np.concatenate(list(read_audio(arguments.speech))), arguments.repeats)
    period = np.random.default_rng(0).normal(0, 0.001, PERIOD_S * RATE)
    period[RATE : RATE + len(speech)] += speech
    pcm, periods = as_pcm(period), round(arguments.hours * 3600 / PERIOD_S)
    async with Daemon.running(arguments.model, None, "--second-pass", arguments.second_pass) as daemon:
        usages = [daemon.usage()]
        for played in range(periods):
            await play(daemon, pcm, played * PERIOD_S)
            usages.append(daemon.usage())
        finals = (await daemon.get("v1/rooms/main/transcript.json")).json()["finals"]
        corrected, skipped = [
            await metric(daemon, f"second_pass_{name}_total") for name in ("corrections", "skipped")
        ]

    cpu, memory = np.array(usages).T
    costs, span = np.diff(cpu), min(6, periods // 2)
    slowing = statistics.median(costs[-span:]) / statistics.median(costs[:span])
    growth, drift = memory[1:].max() - memory[1], drift_of(finals, periods)
    print(f"{arguments.hours:g} h, {len(speech) / len(period):.0%} speech, {len(finals)} finals: ", end="")
    print(f"memory {memory[1]:.0f} MB +{growth:.1f}; cost at the end x{slowing:.2f}; drift {drift:.2f} s")
    if arguments.second_pass != "off":
        print(f"The second pass corrected {corrected:.0f} captions, and skipped {skipped:.0f}.")
    return not skipped and growth < 20 and slowing <= 1.2 and abs(drift) <= 0.1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=WAV2VEC2)
    parser.add_argument("--second-pass", default="off", help="a model; its process counts too")
    parser.add_argument("--speech", type=Path, default=LECTURE, help="a recording that the model can hear")
    parser.add_argument("--repeats", type=int, default=1, help="of that recording, in each five minutes")
    parser.add_argument("--hours", type=float, default=3)
    sys.exit(not asyncio.run(soak(parser.parse_args())))
