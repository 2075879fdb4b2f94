"""A daemon on loopback that reads its standard input."""

import asyncio
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import httpx
import psutil

RATE = 16_000
BLOCK = 320


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Daemon:
    def __init__(self, process, port, folder):
        self.process, self.port, self.folder = process, port, Path(folder)
        self.client = httpx.AsyncClient(trust_env=False)

    @classmethod
    @asynccontextmanager
    async def running(cls, model, data_dir=None, *more_flags, piped=True):
        """`start_s` is how long it took to be ready. By default, the data folder is a new one."""
        port = free_port()
        with tempfile.TemporaryDirectory() as empty:
            folder = str(data_dir or empty)
            flags = ["--port", str(port), "--data-dir", folder, "--model", str(model)]
            flags += ["--input", "-"] if piped else []
            began = time.monotonic()
            process = subprocess.Popen(
                [sys.executable, "-m", "captiond", "serve", *flags, *map(str, more_flags)],
                stdin=subprocess.PIPE,
            )
            daemon = cls(process, port, folder)
            try:
                await daemon.until_ready()
                daemon.start_s = time.monotonic() - began
                yield daemon
            finally:
                process.terminate()
                process.wait()
                await daemon.client.aclose()

    async def until_ready(self):
        while self.process.poll() is None:
            with suppress(httpx.TransportError):
                if (await self.get("readyz")).is_success:
                    return
            await asyncio.sleep(0.05)
        sys.exit("the daemon did not start")

    async def get(self, path):
        return await self.client.get(f"http://127.0.0.1:{self.port}/{path}")

    def play(self, pcm):
        """Write int16 samples at the pace of speech, and return when that began."""
        began = time.monotonic()
        for at in range(0, len(pcm), BLOCK):
            time.sleep(max(0, began + (at + BLOCK) / RATE - time.monotonic()))
            os.write(self.process.stdin.fileno(), pcm[at : at + BLOCK].tobytes())
        return began

    def usage(self):
        """CPU seconds so far, and resident megabytes, with the daemon's children."""
        process = psutil.Process(self.process.pid)
        family = [process, *process.children(recursive=True)]
        return sum(sum(each.cpu_times()[:4]) for each in family), sum(
            each.memory_info().rss for each in family
        ) / 2**20
