"""Debian's mosquitto on a free loopback port, a subscriber to it, and relays.

async with Mosquitto(tmp_path) as broker, broker.subscriber() as seen, Daemon(tmp_path, *broker.flags):
    await seen.next("captiond/main/status", state="listening")
"""

import asyncio
import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import aiomqtt

from tests.support.daemon import PATIENCE_S, Daemon, free_port, until


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin")
    assert found, f"these tests need {name}"
    return found


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def write_passwords(path, passwords):
    path.write_text("".join(f"{name}:{password}\n" for name, password in passwords.items()))
    subprocess.run([program("mosquitto_passwd"), "-U", path], check=True, capture_output=True)
    return path


class Mosquitto:
    """It keeps nothing across `stop` and `start`. `lines` go in its settings, after the listener's."""

    def __init__(self, folder, *lines, running=True):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.flags = ("--mqtt", self.url)
        self.config = Path(folder) / f"mosquitto-{self.port}.conf"
        self.configure(*lines)
        self._running = running
        self.process = None

    def configure(self, *lines):
        first = [f"user {getpass.getuser()}", "set_tcp_nodelay true", f"listener {self.port} 127.0.0.1"]
        self.config.write_text("\n".join([*first, *(lines or ["allow_anonymous true"]), ""]))

    async def __aenter__(self):
        if self._running:
            await self.start()
        return self

    async def __aexit__(self, *error):
        self.stop()

    async def start(self):
        with self.config.with_suffix(".log").open("ab") as log:
            self.process = subprocess.Popen([program("mosquitto"), "-c", self.config], stderr=log, stdout=log)
        await until(lambda: self.process.poll() is not None or listening(self.port))
        assert self.process.poll() is None, self.config.with_suffix(".log").read_text()

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    @asynccontextmanager
    async def subscriber(self, topic="#", **login):
        async with aiomqtt.Client(
            "127.0.0.1", self.port, protocol=aiomqtt.ProtocolVersion.V5, **login
        ) as client:
            await client.subscribe(topic, qos=1)
            yield Subscriber(client)


class Subscriber:
    """`seen` has the messages read so far, each with topic, payload, body (its JSON), qos and retained."""

    def __init__(self, client):
        self.client = client
        self.seen = []

    async def next(self, topic, **fields):
        try:
            async with asyncio.timeout(PATIENCE_S):
                async for message in self.client.messages:
                    body = {}
                    with suppress(ValueError):
                        body = json.loads(message.payload)
                    about = {"payload": message.payload, "qos": message.qos, "retained": message.retain}
                    about["properties"] = dict(getattr(message.properties, "UserProperty", ()))
                    self.seen.append(SimpleNamespace(topic=message.topic.value, body=body, **about))
                    if message.topic.matches(topic) and fields.items() <= body.items():
                        return self.seen[-1]
        except TimeoutError:
            raise AssertionError(f"no {topic} {fields} after {self.seen[-10:]}") from None

    async def publish(self, topic, payload, retain=False):
        payload = json.dumps(payload) if isinstance(payload, dict) else payload
        await self.client.publish(topic, payload, qos=1, retain=retain)

    def bodies(self, kind):
        return [message.body for message in self.seen if message.topic.endswith(f"/{kind}")]


class Relay(Daemon):
    """`captiond relay`, with the viewers, `get`, `log`, `stop` and `start` of a `Daemon`."""

    command = "relay"

    def __init__(self, folder, *flags, env=None, ready=True, python=()):
        super().__init__(folder, *flags, input=None, env=env, ready=ready)
        self.program = [sys.executable, *python, "-m", "captiond"]
