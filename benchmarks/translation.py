"""A lecture translated live: how late, at what cost, and whether a crowd of readers adds to it.

    python benchmarks/translation.py [SPEECH] [--set lecture-nptel] [--seconds 150] [--readers 500]

The speech is played at its own pace to a daemon with one reader, and then to one with the crowd. Prints a
JSON line for each, and exits with 1 if a target is missed.

delay_p95_s   from a sentence's last final to its translation
wait_max_s    the same from its first final
cores         seconds in the translation model, per second of speech; no less than its CPU time
model_mb      the daemon's memory with the language read, less that of a daemon that offers none
"""

import argparse
import asyncio
import json
import resource
import sys
import time

import numpy as np
from prometheus_client.parser import text_string_to_metric_families
from running import RATE, Daemon
from speech import WHISPER_BASE, add_speech_argument, as_pcm, joined, read_clips
from websockets.asyncio.client import connect

from captiond.streaming.translation.translator import Translators

WARM_UP_S = 20


async def read(socket, arrivals=None):
    """Return how many translations came before the end."""
    count = 0
    async for message in socket:
        count += message.startswith('{"type":"translation"')
        if arrivals is not None:
            arrivals.append((time.monotonic(), json.loads(message)))
        if '"state":"ended"' in message:
            break
    return count


async def model_time(daemon):
    """Sentences so far, and their seconds."""
    families = text_string_to_metric_families((await daemon.get("metrics")).text)
    found = {sample.name: sample.value for family in families for sample in family.samples}
    return [found[f"captiond_translation_seconds_{name}"] for name in ("count", "sum")]


async def play(arguments, pcm, readers):
    flags = (
        "--language",
        "en",
        "--translate",
        arguments.into,
        "--translation-model",
        arguments.translation_model,
    )
    async with Daemon.running(arguments.model, None, *flags) as daemon:
        url = f"ws://127.0.0.1:{daemon.port}/v1/rooms/main/captions?language={arguments.into}"
        sockets, arrivals = [await connect(url, proxy=None) for _ in range(readers)], []
        reading = asyncio.gather(read(sockets[0], arrivals), *map(read, sockets[1:]))
        await asyncio.sleep(5)  # The model loads.
        await asyncio.to_thread(daemon.play, pcm[: WARM_UP_S * RATE])
        early_mb = daemon.usage()[1]
        await asyncio.to_thread(daemon.play, pcm[WARM_UP_S * RATE :])
        daemon.process.stdin.close()
        counts = await reading
        sentences, seconds = await model_time(daemon)
    finals = {event["seq"]: at for at, event in arrivals if event["type"] == "final"}
    first = [
        (at, event) for at, event in arrivals if event["type"] == "translation" and not event["revision"]
    ]
    delays = [at - finals[event["seq"]] for at, event in first]
    return {
        "readers": readers,
        "finals": len(finals),
        "sentences": int(sentences),
        "readers_missing": sum(count != counts[0] for count in counts),
        "delay_p50_s": round(float(np.median(delays)), 2),
        "delay_p95_s": round(float(np.percentile(delays, 95)), 2),
        "wait_max_s": round(max(at - finals[event["first_seq"]] for at, event in first), 2),
        "cores": round(seconds * RATE / len(pcm), 3),
        "rss_mb": round(early_mb),
    }


async def plain_mb(arguments, pcm):
    async with Daemon.running(arguments.model, None, "--language", "en") as daemon:
        await asyncio.to_thread(daemon.play, pcm[: WARM_UP_S * RATE])
        return daemon.usage()[1]


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_speech_argument(parser)
    parser.add_argument("--set", default="lecture-nptel")
    parser.add_argument("--seconds", type=float, default=150)
    parser.add_argument("--readers", type=int, default=500)
    parser.add_argument("--model", default=WHISPER_BASE)
    parser.add_argument("--translation-model", default="google-t5/t5-small")
    parser.add_argument("--into", default="de")
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    samples = joined(read_clips(arguments.speech, arguments.set, arguments.seconds)).samples
    pcm = np.frombuffer(as_pcm(samples[: round(arguments.seconds * RATE)]), "<i2")
    Translators(arguments.translation_model).load("en", arguments.into)  # It may need converting.
    without_mb = await plain_mb(arguments, pcm)
    one = await play(arguments, pcm, 1)
    one["model_mb"] = round(one["rss_mb"] - without_mb)
    print(json.dumps(one), flush=True)
    crowd = await play(arguments, pcm, arguments.readers)
    print(json.dumps(crowd))
    # Where a sentence ends depends a little on timing.
    same_work = crowd["sentences"] <= 1.1 * one["sentences"] + 1 and not crowd["readers_missing"]
    return one["delay_p95_s"] <= 1.5 and one["cores"] <= 0.12 and one["model_mb"] <= 200 and same_work


if __name__ == "__main__":
    sys.exit(not asyncio.run(main()))
