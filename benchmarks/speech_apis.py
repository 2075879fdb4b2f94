"""What the speech APIs cost, beside the same speech in one room.

`meeting`: 30 Vosk sockets, as each product drives them. They take turns to speak, and meanwhile carry the
room noise of the speech folder, or else hiss. It fails above 1.5 times the room's CPU time.

`upload`: a long WAV file is recognised while a room listens. It fails if words show more than 0.15 s later
(median), or if memory passes that during a short upload by more than the file and 30 MB.
"""

import argparse
import asyncio
import io
import json
import secrets
import statistics
import sys
import time
from collections import defaultdict
from contextlib import asynccontextmanager

import numpy as np
import soundfile
import soxr
from running import RATE, Daemon
from speech import WHISPER_BASE, add_speech_argument, as_pcm, error_rate, joined, read_clips, room_noise
from websockets.asyncio.client import connect

KEY = secrets.token_hex(16)
# The rate, the length of a message, and the subprotocols.
PRODUCTS = {
    "jigasi": (48_000, 0.5, None),
    "bigbluebutton": (16_000, 0.02, ["audio.drachtio.org"]),
    "nextcloud": (48_000, 0.4, None),
}
MOST_COST, MOST_DELAY_S, MOST_GROWTH_MB = 1.5, 0.15, 30


def running(model):
    return Daemon.running(model, None, "--api-key", KEY, "--language", "en")


@asynccontextmanager
async def viewing(daemon):
    """Yield a list that fills with the room's events, each with its time."""
    events = []

    async def read():
        async for message in socket:
            events.append((time.monotonic(), json.loads(message)))

    async with connect(f"ws://127.0.0.1:{daemon.port}/v1/rooms/main/captions", proxy=None) as socket:
        reading = asyncio.create_task(read())
        yield events
        reading.cancel()


async def play(daemon, samples):
    return await asyncio.to_thread(daemon.play, np.frombuffer(as_pcm(samples), "<i2"))


def word_delays(events, began):
    """From the end of each word until its place on the screen was first filled."""
    shown, delays = defaultdict(list), []
    for at, event in events:
        if event["type"] in ("partial", "final"):
            times = shown[event["seq"]]
            times += [at] * (len(event["text"].split()) - len(times))
            delays += (
                at - began - word["end"] for at, word in zip(times, event.get("words", ()), strict=False)
            )
    return delays


async def participant(daemon, product, pcm, began, finals):
    rate, message_s, subprotocols = PRODUCTS[product]
    url, size = f"ws://127.0.0.1:{daemon.port}/vosk?token={KEY}", 2 * round(rate * message_s)

    async def read():
        async for message in socket:
            if (reply := json.loads(message)).get("text"):
                finals.append((reply["result"][0]["start"], reply["text"]))

    async with connect(url, subprotocols=subprotocols, proxy=None) as socket:
        reading = asyncio.create_task(read())
        await socket.send(json.dumps({"config": {"sample_rate": rate}}))
        for number, start in enumerate(range(0, len(pcm), size), 1):
            await asyncio.sleep(began + number * message_s - time.monotonic())
            await socket.send(pcm[start : start + size])
        await socket.send('{"eof":1}')
        await reading


async def meeting(arguments, clips, noise) -> bool:
    said, rng = joined(clips), np.random.default_rng(0)
    seconds = len(said.samples) / RATE
    starts = np.cumsum([0, *(len(clip.samples) for clip in clips)])

    def track(who, rate):
        samples = np.resize(np.roll(noise, rng.integers(len(noise))), len(said.samples))
        for turn in range(who, len(clips), arguments.sockets):
            samples[starts[turn] : starts[turn + 1]] += clips[turn].samples
        return as_pcm(soxr.resample(samples, RATE, rate))

    async with running(arguments.model) as daemon, viewing(daemon) as events:
        before = daemon.usage()[0]
        await play(daemon, said.samples + np.resize(noise, len(said.samples)))
        daemon.process.stdin.close()
        while not any(event.get("state") == "ended" for _, event in events):
            await asyncio.sleep(0.1)
        room = (daemon.usage()[0] - before) / seconds
        heard = " ".join(event["text"] for _, event in events if event["type"] == "final")
        print(f"one room, {seconds:.0f} s: {room:.3f} cores, {error_rate(said.text, heard):.1f}% word errors")
        costs = []
        for product in arguments.products:
            tracks, finals = [track(who, PRODUCTS[product][0]) for who in range(arguments.sockets)], []
            before, began = daemon.usage()[0], time.monotonic() + 1
            await asyncio.gather(
                *(participant(daemon, product, pcm, began + rng.uniform(0, 0.5), finals) for pcm in tracks)
            )
            cpu, memory = daemon.usage()
            costs.append((cpu - before) / seconds / room)
            errors = error_rate(said.text, " ".join(text for _, text in sorted(finals)))
            print(f"{len(tracks)} sockets as {product}: {costs[-1]:.2f} times the room; ", end="")
            print(f"{errors:.1f}% word errors; {memory:.0f} MB")
    return max(costs) <= MOST_COST


def as_wav(samples, seconds):
    file = io.BytesIO()
    pcm = np.resize(np.frombuffer(as_pcm(samples), "<i2"), round(seconds * RATE))
    soundfile.write(file, pcm, RATE, format="WAV")
    return file.getvalue()


async def send(daemon, wav):
    url = f"http://127.0.0.1:{daemon.port}/v1/audio/transcriptions?token={KEY}"
    response = await daemon.client.post(url, files={"file": io.BytesIO(wav)}, timeout=None)
    return response.raise_for_status().json()["text"]


async def upload(arguments, clips, _) -> bool:
    speech = np.pad(joined(clips).samples, (0, 3 * RATE))
    wav, memory = as_wav(speech, 60 * arguments.upload_minutes), []

    async def delays(daemon, events):
        """Play the speech once. Its words' times go on from those of the last."""
        known, played = len(events), len(plays) * len(speech) / RATE
        plays.append(await play(daemon, speech))
        return word_delays(events[known:], plays[-1] - played)

    async def watch_memory(daemon):
        while True:
            memory.append(daemon.usage()[1])
            await asyncio.sleep(0.5)

    async with running(arguments.model) as daemon, viewing(daemon) as events:
        plays = []
        alone, beside = await delays(daemon, events), []
        idle, watching = daemon.usage()[1], asyncio.create_task(watch_memory(daemon))
        short = asyncio.create_task(send(daemon, as_wav(speech, 90)))  # It takes what any file needs.
        while not short.done():
            await delays(daemon, events)
        usual, began = max(memory), time.monotonic()
        memory.clear()
        sending = asyncio.create_task(send(daemon, wav))
        took = []
        sending.add_done_callback(lambda _: (watching.cancel(), took.append(time.monotonic() - began)))
        while not sending.done():
            latest = await delays(daemon, events)
            beside += latest if not (beside and sending.done()) else []  # The upload ended during it.
        words, after = len(sending.result().split()), daemon.usage()[1]
    size, added = len(wav) / 2**20, statistics.median(beside) - statistics.median(alone)
    for name, values in (("alone", alone), ("beside the upload", beside)):
        print(f"{name}, words show after {np.median(values):.2f} s; 95%: {np.percentile(values, 95):.2f} s")
    print(f"{arguments.upload_minutes:g} minutes, {size:.0f} MB, {words} words, in {took[0]:.0f} s")
    quarters = ", ".join(f"{part.max() - usual - size:+.0f}" for part in np.array_split(memory, 4))
    print(f"memory: {idle:.0f} MB before, {usual:.0f} during a short upload, and {after:.0f} afterwards")
    print(f"beyond the short upload's and the file's own, in each quarter: {quarters}")
    return added <= MOST_DELAY_S and max(memory) - usual - size <= MOST_GROWTH_MB


async def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_speech_argument(parser)
    parser.add_argument("--model", default=WHISPER_BASE)
    parser.add_argument("--set", default="clean")
    parser.add_argument("--only", choices=("meeting", "upload"))
    parser.add_argument("--seconds", type=float, default=60, help="of speech in the room or the meeting")
    parser.add_argument("--sockets", type=int, default=30)
    parser.add_argument("--products", nargs="+", choices=PRODUCTS, default=list(PRODUCTS))
    parser.add_argument("--hiss", action="store_true", help="in place of the folder's room noise")
    parser.add_argument("--upload-minutes", type=float, default=60)
    arguments = parser.parse_args()
    clips = read_clips(arguments.speech, arguments.set, arguments.seconds)
    if arguments.hiss or (noise := room_noise(arguments.speech)) is None:
        noise = np.random.default_rng(0).normal(0, 0.001, 20 * RATE).astype(np.float32)
    parts = [part for part in (meeting, upload) if arguments.only in (None, part.__name__)]
    return all([await part(arguments, clips, noise) for part in parts])


if __name__ == "__main__":
    sys.exit(not asyncio.run(main()))
