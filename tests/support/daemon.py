"""The real daemon as a subprocess, on a free port with a private data folder.

    async with Daemon(tmp_path) as daemon, daemon.viewer() as viewer:
        await daemon.say("one two")
        assert (await viewer.next("final"))["text"] == "one two"

It reads standard input unless given `input`, and has the recogniser of scripted.py unless given a `model`.
"""

import asyncio
import json
import os
import signal
import socket
import sys
import time
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from urllib.parse import urlencode

import httpx
from prometheus_client.parser import text_string_to_metric_families
from websockets.asyncio.client import connect

from captiond.daemon.storage.store import FILE_NAME, FinalRow, LectureRow, RoomRow, Store
from captiond.protocol import Final, Lecture
from tests.support import scripted

PATIENCE_S = 60
LOAD_PATIENCE_S = 280


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


async def until(condition, patience_s=PATIENCE_S):
    """Poll `condition`, plain or async, and return its first true value."""
    async with asyncio.timeout(patience_s):
        while True:
            value = condition()
            if value := (await value if asyncio.iscoroutine(value) else value):
                return value
            await asyncio.sleep(0.02)


class Reader:
    """A WebSocket's JSON messages. `seen` has all that were read so far."""

    def __init__(self, socket):
        self.socket = socket
        self.seen = []

    async def next(self, type=None, **fields):
        """Read on to the next message that has this type and these fields."""
        wanted = fields | ({"type": type} if type else {})
        try:
            async with asyncio.timeout(PATIENCE_S):
                while True:
                    self.seen.append(json.loads(await self.socket.recv()))
                    if wanted.items() <= self.seen[-1].items():
                        return self.seen[-1]
        except TimeoutError:
            raise AssertionError(f"no {wanted} after {self.seen[-10:]}") from None

    async def closed(self):
        """Read to the end, and return the close code."""
        async with asyncio.timeout(PATIENCE_S):
            with suppress(Exception):
                async for message in self.socket:
                    self.seen.append(json.loads(message))
            await self.socket.wait_closed()
        return self.socket.close_code

    async def command(self, type, **fields):
        number = len(self.seen)
        await self.socket.send(json.dumps({"type": type, "id": number, **fields}))
        return await self.next("reply", id=number)

    @property
    def state(self):
        return next(message for message in reversed(self.seen) if message["type"] == "console")

    @property
    def finals(self):
        return [message for message in self.seen if message["type"] == "final"]

    @property
    def text(self):
        return " ".join(final["text"] for final in self.finals)


def seed_lecture(folder, texts, room="main", seconds_each=4.0):
    """Store a lecture in progress, which a `Daemon(folder)` then continues."""
    lecture = Lecture("0123456789ab", "", "2026-01-05T09:00:00Z", 1)
    finals = [
        Final(seq, text, (seq - 1) * seconds_each, seq * seconds_each, 0.9, ())
        for seq, text in enumerate(texts, 1)
    ]
    (Path(folder) / "data").mkdir(exist_ok=True)
    with closing(Store(Path(folder) / "data" / FILE_NAME)) as store:
        store.save(
            [
                RoomRow(room, len(finals), lecture.id, False),
                LectureRow(room, lecture, finals[-1].end, time.time()),
            ]
        )
        store.save(FinalRow(lecture.id, final) for final in finals)


class Daemon:
    """After `stop`, `start` runs it again on the same port and data folder. `log` is its standard error."""

    command = "serve"

    def __init__(self, folder, *flags, model=None, input="-", env=None, ready=True, max_lag=600, wrapper=()):
        self.data_dir = Path(folder) / "data"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        self.flags = [str(flag) for flag in flags]
        self.flags += ["--input", str(input)] if input else []
        self.flags += ["--model", str(model)] if model else []
        self.program = [
            *wrapper,
            sys.executable,
            *(["-m", "captiond"] if model else ["-P", scripted.__file__]),
        ]
        # By default no audio is shed, so that a busy machine changes no test's words.
        own = {"CAPTIOND_DATA_DIR": str(self.data_dir), "CAPTIOND_MAX_LAG": str(max_lag)}
        self.env = os.environ | own | {key: str(value) for key, value in (env or {}).items()}
        self.ready = ready
        self.process = None
        self.log = ""

    async def __aenter__(self):
        try:
            await self.start()
        except BaseException:
            await self.stop(signal.SIGKILL)
            raise
        return self

    async def __aexit__(self, *error):
        await self.stop()

    async def launch(self):
        command = [*self.program, self.command, "--port", str(self.port), *self.flags]
        pipe = asyncio.subprocess.PIPE
        self.process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, stderr=pipe, env=self.env
        )
        self._logging = asyncio.create_task(self._keep_log())

    async def start(self):
        """Return once the model has loaded, or with `ready=False` once the port answers."""
        await self.launch()
        await until(self.answers, LOAD_PATIENCE_S)

    async def refusal(self):
        """Start a daemon that should not run, and return its exit status and its last line."""
        await self.launch()
        try:
            await asyncio.wait_for(asyncio.shield(self._logging), PATIENCE_S)
            await asyncio.wait_for(self.process.wait(), PATIENCE_S)
        finally:
            await self.stop(signal.SIGKILL)
        assert "Traceback" not in self.log
        return self.process.returncode, self.log.splitlines()[-1]

    async def stop(self, how=signal.SIGTERM):
        """Signal the daemon, and return its exit status."""
        try:
            with suppress(ProcessLookupError):
                self.process.send_signal(how)
            await until(lambda: self.process.returncode is not None)
        finally:
            with suppress(ProcessLookupError):
                self.process.kill()
            self.process.stdin.close()
        await asyncio.wait([self._logging], timeout=5)
        return self.process.returncode

    async def send(self, pcm):
        """Write raw 16 kHz s16le to standard input, as fast as it is taken."""
        self.process.stdin.write(pcm)
        await self.process.stdin.drain()

    async def say(self, text, *, finish=True):
        await self.send(scripted.speech(text, finish=finish))

    def end_input(self):
        self.process.stdin.close()

    async def logged(self, text):
        await until(lambda: text in self.log)

    async def reload(self):
        """Send SIGHUP, and return what the daemon logs of it."""
        known = len(self.log)
        self.process.send_signal(signal.SIGHUP)
        return await until(lambda: "reloaded" in self.log[known:] and self.log[known:])

    async def metrics(self, room="main", **options):
        response = (await self.get("metrics", **options)).raise_for_status()
        families = text_string_to_metric_families(response.text)
        samples = (sample for family in families for sample in family.samples)
        return {sample.name: sample.value for sample in samples if sample.labels in ({}, {"room": room})}

    async def get(self, path, method="GET", **options):
        async with httpx.AsyncClient(trust_env=False, verify=False, timeout=PATIENCE_S) as client:
            return await client.request(method, self.url + path, **options)

    @asynccontextmanager
    async def socket(self, path, **options):
        url = "ws" + self.url.removeprefix("http") + path
        options = {"proxy": None, "max_queue": None, "open_timeout": PATIENCE_S, "close_timeout": 1} | options
        async with connect(url, **options) as socket:
            yield Reader(socket)

    @asynccontextmanager
    async def viewer(self, room="main", **query):
        """Connect a viewer, and read on until it has caught up."""
        async with self.socket(f"v1/rooms/{room}/captions?{urlencode(query)}") as viewer:
            await viewer.next("status")
            yield viewer

    @property
    def token(self):
        return (self.data_dir / "operator-token").read_text().strip()

    @property
    def as_operator(self):
        return {"Authorization": f"Bearer {self.token}"}

    @asynccontextmanager
    async def console(self, room="main"):
        """`await console.command("note", text="...")` returns the reply; `console.state` is the latest."""
        async with self.socket(f"v1/rooms/{room}/console", additional_headers=self.as_operator) as console:
            await console.next("console")
            yield console

    @asynccontextmanager
    async def sender(self, room="main", rate=16_000):
        """`await sender.socket.send(pcm)` is heard in the room."""
        path = f"v1/rooms/{room}/audio?rate={rate}"
        async with self.socket(path, additional_headers=self.as_operator) as sender:
            await sender.next("ready")
            yield sender

    async def answers(self):
        assert self.process.returncode is None, self.log
        with suppress(OSError, httpx.TransportError):
            socket.create_connection(("127.0.0.1", self.port)).close()  # Far cheaper than a failed request.
            return (await self.get("readyz" if self.ready else "healthz")).status_code == 200
        return await asyncio.sleep(0.05, False)

    async def _keep_log(self):
        while chunk := await self.process.stderr.read(65536):
            self.log += chunk.decode(errors="replace")
