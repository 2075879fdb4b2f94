import asyncio
import sys

import pytest

from tests.support.mosquitto import Mosquitto
from tests.support.pulse import PulseAudio


@pytest.fixture
def export(tmp_path):
    """Run `captiond export` on the data folder of a `Daemon(tmp_path)`; return status, output and errors."""

    async def run(*arguments):
        command = [sys.executable, "-m", "captiond", "export", "--data-dir", tmp_path / "data", *arguments]
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(*command, stdout=pipe, stderr=pipe)
        output, errors = await process.communicate()
        return process.returncode, output.decode(), errors.decode()

    return run


@pytest.fixture
def on_disk(tmp_path):
    """Return every byte in that data folder."""
    return lambda: b"".join(file.read_bytes() for file in (tmp_path / "data").rglob("*") if file.is_file())


@pytest.fixture
def config(tmp_path):
    """Write a settings file, and return the flags that name it."""

    def write(text):
        (tmp_path / "my settings.toml").write_text(text)
        return "--config", tmp_path / "my settings.toml"

    return write


@pytest.fixture
def pulse(monkeypatch):
    """A sound server that this process, and so any that it starts, will use."""
    with PulseAudio() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
async def broker(tmp_path):
    async with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def settings_file(tmp_path):
    """Write settings, and return the flags that name them."""

    def write(text):
        path = tmp_path / "outputs.toml"
        path.write_text(text)
        return "--config", path

    return write


@pytest.fixture
def shown():
    """Read a console on to an output that has these fields, and return it."""

    async def find(console, **fields):
        while True:
            for output in console.state["outputs"]:
                if fields.items() <= output.items():
                    return output
            await console.next("console")

    return find
