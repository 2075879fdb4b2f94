"""A full lecture hall on loopback: 1,000 viewers, some of them stalled, while recognition runs.

    python benchmarks/viewers.py [SPEECH] [--viewers 1000] [--seconds 20] [--model MODEL]

The same speech is played to a daemon with one viewer and to a daemon with the crowd. Then the crowd is cut
off and reconnects at once, the stalled viewers are sent more than they can hold, and crowds come and go.
Prints one JSON line, and exits with 1 if a target is missed. The crowd shares the daemon's cores.

delivery_p99_ms   from a message's first arrival anywhere to its arrival at each reading viewer
delay_rise_s      how much later the median viewer gets a caption than the lone viewer did (mean)
*_missing         reading viewers whose finals were not exactly 1, 2, 3 ... up to the last
growth_mb         the daemon's memory after five more crowds have come and gone, less that after the first
"""

import argparse
import asyncio
import json
import resource
import socket
import sys
import time
from collections import defaultdict

import numpy as np
import psutil
import uvloop
from running import RATE, Daemon
from speech import add_speech_argument, as_pcm, joined, read_clips
from websockets.asyncio.client import connect

STALLED_SHARE = 0.05
HANDSHAKE = (
    "GET /v1/rooms/main/captions?after={} HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\n"
    "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
)


class Viewer(asyncio.Protocol):
    """The least WebSocket client that will do, because a library's would cost more than the server does."""

    def __init__(self, stalled=False):
        self.stalled = stalled
        self.arrivals = []
        self.seqs = []

    async def join(self, port):
        self.buffer, self.upgraded, self.caught_up = b"", False, asyncio.Event()
        plug = socket.socket()
        plug.setblocking(False)
        if self.stalled:
            plug.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        loop = asyncio.get_running_loop()
        await loop.sock_connect(plug, ("127.0.0.1", port))
        self.transport, _ = await loop.create_connection(lambda: self, sock=plug)
        self.transport.write(HANDSHAKE.format(self.seqs[-1] if self.seqs else 0).encode())
        await self.caught_up.wait()
        if self.stalled:
            self.transport.pause_reading()

    def data_received(self, data):
        now, data = time.monotonic(), self.buffer + data
        if not self.upgraded:
            head, found, rest = data.partition(b"\r\n\r\n")
            self.upgraded, data = bool(found), rest if found else head
        while self.upgraded and len(data) >= 2:
            start, size = (4, int.from_bytes(data[2:4])) if data[1] == 126 else (2, data[1])
            if len(data) < start + size:
                break
            self.frame(data[0] & 15, data[start : start + size], now)
            data = data[start + size :]
        self.buffer = data

    def frame(self, opcode, payload, now):
        if opcode == 9:
            self.transport.write(bytes([0x8A, 0x80 | len(payload), 0, 0, 0, 0]) + payload)
        elif payload.startswith(b'{"type":"status"'):
            self.caught_up.set()
        elif payload.startswith((b'{"type":"final"', b'{"type":"partial"')):
            self.arrivals.append((hash(payload), now))
            if payload.startswith(b'{"type":"final"'):
                self.seqs.append(int(payload[22 : payload.index(b",", 22)]))


class Hall(Daemon):
    async def notes(self, count, size):
        """Send notes, and return once they have had time to arrive."""
        token = (self.folder / "operator-token").read_text().strip()
        url = f"ws://127.0.0.1:{self.port}/v1/rooms/main/console"
        async with connect(
            url, additional_headers={"Authorization": f"Bearer {token}"}, proxy=None
        ) as console:
            for _ in range(count):
                await console.send(json.dumps({"type": "note", "text": "x" * size}))
                while json.loads(await console.recv())["type"] != "reply":
                    pass
                await asyncio.sleep(0.03)
        await asyncio.sleep(1)

    async def viewers(self):
        lines = (await self.get("metrics")).text.splitlines()
        return next(round(float(line.split()[-1])) for line in lines if line.startswith("captiond_viewers"))

    async def incomplete(self, viewers):
        finals = (await self.get("v1/rooms/main/transcript.json")).json()["finals"]
        return sum(viewer.seqs != list(range(1, len(finals) + 1)) for viewer in viewers)

    async def left_by(self, viewers):
        """Return megabytes and descriptors once `viewers` have gone."""
        for viewer in viewers:
            viewer.transport.abort()
        while await self.viewers():
            await asyncio.sleep(0.1)
        await asyncio.sleep(0.2)
        process = psutil.Process(self.process.pid)
        return process.memory_info().rss / 2**20, process.num_fds()


async def gather(daemon, viewers):
    await asyncio.gather(*(viewer.join(daemon.port) for viewer in viewers))
    return viewers


async def listen(daemon, viewers, pcm):
    """Return, for each caption message, when each viewer got it, in seconds from the start of the speech."""
    began = await asyncio.to_thread(daemon.play, pcm)
    await asyncio.sleep(1)
    times = defaultdict(list)
    for viewer in viewers:
        for message, at in dict(reversed(viewer.arrivals)).items():
            times[message].append(at - began)
    return times


async def reconnect(daemon, readers, pcm):
    speech = asyncio.create_task(asyncio.to_thread(daemon.play, pcm))
    for viewer in readers:
        viewer.transport.abort()
    await daemon.notes(3, 20)
    await asyncio.sleep(2)
    began = time.monotonic()
    await gather(daemon, readers)
    took_s = time.monotonic() - began
    await speech
    await daemon.notes(1, 20)
    return {"reconnect_s": round(took_s, 2), "reconnect_missing": await daemon.incomplete(readers)}


async def measure(pcm, count, model):
    async with Hall.running(model) as daemon:
        alone = await listen(daemon, await gather(daemon, [Viewer()]), pcm)
    async with Hall.running(model) as daemon:
        _, descriptors = await daemon.left_by([])
        stalled = await gather(daemon, [Viewer(stalled=True) for _ in range(round(count * STALLED_SHARE))])
        readers = await gather(daemon, [Viewer() for _ in range(count - len(stalled))])
        crowd = await listen(daemon, readers, pcm)
        spread = np.concatenate([np.array(times) - min(times) for times in crowd.values()])
        rises = [np.median(crowd[message]) - alone[message][0] for message in alone.keys() & crowd.keys()]
        figures = {
            "viewers": count,
            "messages": len(crowd),
            "compared": len(rises),
            "delivery_p99_ms": round(1000 * float(np.percentile(spread, 99))),
            "delay_rise_s": round(float(np.mean(rises)), 3),
            "missing": await daemon.incomplete(readers),
        }
        figures |= await reconnect(daemon, readers, pcm[: 6 * RATE])
        await daemon.notes(120, 2000)
        figures["flood_missing"] = await daemon.incomplete(readers)
        figures["stalled_left"] = await daemon.viewers() - len(readers)
        first_mb, _ = await daemon.left_by(readers + stalled)
        for _ in range(5):
            visitors = [Viewer() for _ in range(count)]
            for visitor in visitors:
                visitor.seqs = readers[0].seqs[-1:]
            last_mb, left_open = await daemon.left_by(await gather(daemon, visitors))
    return figures | {"growth_mb": round(last_mb - first_mb, 1), "descriptors_left": left_open - descriptors}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_speech_argument(parser)
    parser.add_argument("--viewers", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--model", default="facebook/wav2vec2-base-960h")
    args = parser.parse_args()
    samples = joined(read_clips(args.speech, "clean", args.seconds)).samples
    pcm = np.resize(np.frombuffer(as_pcm(samples), "<i2"), args.seconds * RATE)
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (2 * args.viewers + 200, hard))
    figures = uvloop.run(measure(pcm, args.viewers, args.model))
    print(json.dumps(figures))
    limits = {"delivery_p99_ms": 150, "delay_rise_s": 0.1, "growth_mb": 10}
    limits |= dict.fromkeys(
        ("missing", "reconnect_missing", "flood_missing", "stalled_left", "descriptors_left"), 0
    )
    if missed := [name for name, limit in limits.items() if figures[name] > limit]:
        sys.exit(f"missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
