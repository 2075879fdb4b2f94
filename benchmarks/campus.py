"""A campus on loopback: 100 rooms, through mosquitto, to one relay with 2,000 viewers.

    python benchmarks/campus.py [--rooms 100] [--viewers 2000] [--seconds 30]

The rooms are simulated: the daemon's own MQTT output, given four captions a second, every 16th a final of
twelve words. They speak first to a relay with no viewers, which tells the cost of a room from that of a
viewer. Prints one JSON line and a sizing table, and exits with 1 if a target is missed. Rooms, broker, relay
and viewers all share this computer's cores.

added_*_ms      from a room's publishing a caption to its arrival at each viewer
broker_*_ms     the same for a bare MQTT subscriber to one room, in the same run
lost            viewers whose finals were not exactly 1, 2, 3 ... up to their room's last
partials_share  partials that arrived, of those due; a room may replace one that is still waiting
*_cores         CPU seconds a second
"""

import argparse
import asyncio
import getpass
import json
import math
import multiprocessing
import random
import resource
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import aiomqtt
import msgspec
import numpy as np
import psutil
import uvloop
from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.uri import parse_uri

from captiond.daemon.feed.feed import Feed
from captiond.daemon.outputs.manager import OutputManager
from captiond.daemon.outputs.mqtt.settings import MqttSettings
from captiond.daemon.outputs.types import OutputSupervisor
from captiond.protocol import Final, Lecture, Partial, Status, Word

STEP_S = 0.25
STEPS_A_FINAL = 16
WORDS = ["entropy"] * 12
EMPTY_S = 8
CODE = "BENCH234"
CAMPUS_ROOMS, CAMPUS_VIEWERS = 500, 50_000
# A relay is one process. It is sized to this share of a core, to leave room for a crowd that reconnects.
HEADROOM = 0.5


class Room:
    delay_s = 0.0

    def __init__(self, name):
        self.feed = Feed(name)
        self.feed.set_code(CODE)
        self.feed.publish(Lecture(name, "", "2026-01-05T09:00:00Z", 1))
        self.feed.publish(Status("listening"))
        self.outputs = OutputSupervisor(self.feed)
        self.chance = random.Random(name)
        self.step = self.chance.randrange(STEPS_A_FINAL)

    async def stored(self, after, limit):
        finals = [msgspec.json.decode(final, type=Final) for final in self.feed.replay(after)[:limit]]
        return [self.feed.lecture, *finals] if finals else []

    async def catalogue(self):
        return None

    async def speak(self, seconds):
        """Every text begins with the time at which it was published. Return how many partials there were."""
        began, partials = time.monotonic() + self.chance.uniform(0, STEP_S), 0
        for number in range(round(seconds / STEP_S)):
            await asyncio.sleep(began + number * STEP_S - time.monotonic())
            self.step += 1
            said, seq = WORDS[: self.step % STEPS_A_FINAL or None], self.feed.last_seq + 1
            text = f"{time.monotonic():.6f} {' '.join(said)}"
            if self.step % STEPS_A_FINAL:
                self.feed.publish(Partial(seq, text, len(text) - 7))
                partials += 1
            else:
                words = tuple(Word(word, 61.234, 61.567, 0.987) for word in said)
                self.feed.publish(Final(seq, text, 61.234, 65.234, 0.987, words))
        return partials


def run_rooms(count, url, folder, pipe):
    """Speak for as many seconds as the pipe says, and answer with each room's last final and its partials."""

    async def run():
        rooms = [Room(f"r{number}") for number in range(count)]
        for room in rooms:
            room.manager = OutputManager(room, room.outputs, folder / f"{room.feed.room}.json")
            await room.manager.configure(MqttSettings(url=url), [], "en-US")
        while any(room.outputs.statuses[0].state != "ok" for room in rooms):
            await asyncio.sleep(0.1)
        while True:
            seconds = await asyncio.to_thread(pipe.recv)
            partials = await asyncio.gather(*(room.speak(seconds) for room in rooms))
            pipe.send([(room.feed.last_seq, sent) for room, sent in zip(rooms, partials, strict=True)])

    uvloop.run(run())


def age(payload, now):
    at = payload.index(b'"text":"') + 8
    return now - float(payload[at : payload.index(b" ", at)])


class Viewer(asyncio.Protocol):
    """A client with no task of its own, so that the crowd costs less than the relay does."""

    def __init__(self, room, port):
        self.room, self.caught_up = room, asyncio.Event()
        self.delays, self.seqs, self.partials = [], [], 0
        uri = f"ws://127.0.0.1:{port}/v1/rooms/r{room}/captions?after=0&code={CODE}"
        self.socket = ClientProtocol(parse_uri(uri))

    def connection_made(self, transport):
        self.transport = transport
        self.socket.send_request(self.socket.connect())
        transport.writelines(self.socket.data_to_send())

    def data_received(self, data):
        now = time.monotonic()
        self.socket.receive_data(data)
        for event in self.socket.events_received():
            if isinstance(event, Frame) and event.opcode is Opcode.TEXT:
                self.read(bytes(event.data), now)
        if answers := self.socket.data_to_send():
            self.transport.writelines(answers)

    def read(self, payload, now):
        final = payload.startswith(b'{"type":"final"')
        if final:
            self.seqs.append(json.loads(payload)["seq"])
        if payload.startswith(b'{"type":"status"'):
            self.caught_up.set()
        elif self.caught_up.is_set() and (final or payload.startswith(b'{"type":"partial"')):
            self.delays.append(age(payload, now))
            self.partials += not final


async def subscribe(port, delays):
    async with aiomqtt.Client("127.0.0.1", port) as client:
        await client.subscribe([("captiond/r0/final", 0), ("captiond/r0/partial", 0)])
        async for message in client.messages:
            delays.append(age(message.payload, time.monotonic()))


async def speak(pipe, seconds, processes):
    """Return what the rooms sent, and the cores that each process used meanwhile."""
    before = [sum(process.cpu_times()[:2]) for process in processes]
    began = time.monotonic()
    pipe.send(seconds)
    sent = await asyncio.to_thread(pipe.recv)
    took_s = time.monotonic() - began
    cores = [(sum(p.cpu_times()[:2]) - was) / took_s for p, was in zip(processes, before, strict=True)]
    await asyncio.sleep(1)
    return sent, cores


async def measure(args, pipe, broker, relay):
    processes = [psutil.Process(server.pid) for server in (broker, relay)]
    await speak(pipe, 2, processes)
    _, (_, empty_cores) = await speak(pipe, EMPTY_S, processes)
    empty_mb = processes[1].memory_info().rss / 2**20
    viewers = [Viewer(number % args.rooms, relay.port) for number in range(args.viewers)]

    async def join(viewer):
        await asyncio.get_running_loop().create_connection(lambda: viewer, "127.0.0.1", relay.port)
        await viewer.caught_up.wait()

    began = time.monotonic()
    await asyncio.wait_for(asyncio.gather(*map(join, viewers)), 60)
    join_s, bare = time.monotonic() - began, []
    subscriber = asyncio.create_task(subscribe(broker.port, bare))
    sent, (broker_cores, relay_cores) = await speak(pipe, args.seconds, processes)
    subscriber.cancel()
    deadline = time.monotonic() + 20  # Late is not lost.
    while time.monotonic() < deadline and any(len(v.seqs) < sent[v.room][0] for v in viewers):
        await asyncio.sleep(0.2)
    delays = np.concatenate([viewer.delays for viewer in viewers])
    figures = {"rooms": args.rooms, "viewers": args.viewers, "deliveries_per_s": len(delays) / args.seconds}
    for name, seconds in (("added", delays), ("broker", bare)):
        figures |= {f"{name}_p{rank}_ms": 1000 * np.percentile(seconds, rank) for rank in (50, 99)}
    figures |= {
        "lost": sum(viewer.seqs != list(range(1, sent[viewer.room][0] + 1)) for viewer in viewers),
        "partials_share": sum(v.partials for v in viewers) / sum(sent[v.room][1] for v in viewers),
        "join_s": join_s,
        "broker_cores": broker_cores,
        "relay_cores_no_viewers": empty_cores,
        "relay_cores": relay_cores,
        "relay_mb_no_viewers": empty_mb,
        "relay_mb": processes[1].memory_info().rss / 2**20,
    }
    return {name: round(float(value), 3) if value % 1 else int(value) for name, value in figures.items()}


def sizing(figures):
    """Costs are taken to grow in proportion. The broker's covers one message in and one out."""
    per_room = figures["relay_cores_no_viewers"] / figures["rooms"]
    per_viewer = (figures["relay_cores"] - figures["relay_cores_no_viewers"]) / figures["viewers"]
    if per_viewer <= 0 or figures["partials_share"] < 0.99:
        yield "No sizing table: this run was too small, or too starved of CPU, to tell what a viewer costs."
        return
    viewer_mb = (figures["relay_mb"] - figures["relay_mb_no_viewers"]) / figures["viewers"]
    final = Final(1, " ".join(WORDS), 61.234, 65.234, 0.987, (Word(WORDS[0], 61.234, 61.567, 0.987),) * 12)
    lecture_mb = len(msgspec.json.encode(final)) * 3600 / (STEP_S * STEPS_A_FINAL) / 2**20
    yield f"Extrapolated, not measured: {CAMPUS_ROOMS} rooms all speaking, and {CAMPUS_VIEWERS:,} viewers."
    yield f"Each relay is held to {HEADROOM:.0%} of a core, with an hour of each room's text. Add spares.\n"
    yield "| Each relay follows | Relays | Viewers on each | Memory of each | Broker, in cores |"
    yield "|---|---|---|---|---|"
    for groups in (1, 5):
        rooms = CAMPUS_ROOMS // groups
        spare = HEADROOM - rooms * per_room
        if spare <= 0:
            yield f"| {rooms} rooms | Its rooms alone take {rooms * per_room:.0%} of a core | | | |"
            continue
        each_room = math.ceil(CAMPUS_VIEWERS / groups * per_viewer / spare)
        viewers = math.ceil(CAMPUS_VIEWERS / groups / each_room)
        memory = figures["relay_mb_no_viewers"] + rooms * lecture_mb + viewers * viewer_mb
        cores = figures["broker_cores"] * CAMPUS_ROOMS / figures["rooms"] * (1 + each_room) / 2
        yield f"| {rooms} rooms | {groups * each_room} | {viewers:,} | {memory:.0f} MB | {cores:.1f} |"


@contextmanager
def server(command):
    """`command` makes the command line from a free port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(command(port), stderr=subprocess.DEVNULL) as process:
        process.port = port
        try:
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                if process.poll() is not None:
                    sys.exit(f"{process.args} did not start")
                time.sleep(0.1)
            yield process
        finally:
            process.terminate()


def mosquitto(folder, port):
    lines = [f"user {getpass.getuser()}", f"listener {port} 127.0.0.1", "allow_anonymous true"]
    (folder / "mosquitto.conf").write_text("\n".join([*lines, "set_tcp_nodelay true", ""]))
    return [shutil.which("mosquitto") or "/usr/sbin/mosquitto", "-c", folder / "mosquitto.conf"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in (("rooms", 100), ("viewers", 2000), ("seconds", 30)):
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (args.viewers + 4 * args.rooms + 200, hard))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        broker = stack.enter_context(server(lambda port: mosquitto(folder, port)))
        url = f"mqtt://127.0.0.1:{broker.port}"
        command = [sys.executable, "-m", "captiond", "relay", "--mqtt", url, "--require-code", "--port"]
        relay = stack.enter_context(server(lambda port: [*command, str(port)]))
        ours, theirs = multiprocessing.Pipe()
        rooms = multiprocessing.Process(target=run_rooms, args=(args.rooms, url, folder, theirs))
        rooms.start()
        theirs.close()
        stack.callback(rooms.kill)
        figures = uvloop.run(measure(args, ours, broker, relay))
    print(json.dumps(figures), *sizing(figures), sep="\n")
    if missed := [name for name, limit in (("lost", 0), ("added_p99_ms", 200)) if figures[name] > limit]:
        sys.exit(f"missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
