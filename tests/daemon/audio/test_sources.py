import asyncio
import os
import pty
import signal
import subprocess
import sys
from contextlib import asynccontextmanager

import numpy as np
import psutil
import pytest
import soundfile

from captiond.daemon.audio.sources import is_file, open_source
from captiond.daemon.audio.sources.capture import Device
from captiond.daemon.audio.sources.pipe import Pipe
from captiond.daemon.audio.sources.portaudio import CaptureError, find
from captiond.errors import AudioError, UsageError
from tests.support import tiny
from tests.support.daemon import Daemon, until
from tests.support.pulse import capture_processes

PCM = np.random.default_rng(0).integers(-32768, 32768, 20_000).astype("<i2")


class Sink:
    spare_s = 0.001

    def __init__(self, *width):
        self.width = width
        self.blocks, self.faults = [], []
        self.space = asyncio.Event()
        self.space.set()
        self.waiting = False

    def audio(self, samples, *, held=0):
        assert samples.dtype == np.float32 and samples.shape[1:] == self.width
        self.blocks.append(samples)

    def fault(self, reason):
        self.faults.append(reason)

    async def has_room(self):
        self.waiting = True
        await self.space.wait()

    @property
    def samples(self):
        return np.concatenate([np.empty(0, np.float32), *self.blocks])


@asynccontextmanager
async def running(source, sink):
    task = asyncio.create_task(source.run(sink))
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


async def test_a_pipe_may_split_samples_anywhere_and_stall():
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    sink, data = Sink(), PCM.tobytes()
    async with running(Pipe(descriptor=reader), sink) as task:
        os.write(writer, data[:333])
        await until(lambda: sink.faults)
        assert len(sink.samples) == 166 and "standard input" in sink.faults[0]
        os.write(writer, data[333:] + b"\x01")
        os.close(writer)
        await task
    os.close(reader)
    np.testing.assert_array_equal(sink.samples * 32768, PCM)


async def test_a_redirected_file_waits_for_room(tmp_path):
    PCM.tofile(path := tmp_path / "raw")
    sink = Sink()
    sink.space.clear()
    with path.open("rb") as file:
        async with running(Pipe(descriptor=file.fileno()), sink) as task:
            await until(lambda: sink.waiting)
            assert not sink.blocks and file.tell() < PCM.nbytes
            sink.space.set()
            await task
    np.testing.assert_array_equal(sink.samples * 32768, PCM)


def test_an_idle_pipe_does_not_block_exit():
    program = (
        "import asyncio; from captiond.daemon.audio.sources import open_source\n"
        "try: asyncio.run(asyncio.wait_for(open_source('-').run(None), 0.2))\n"
        "except TimeoutError: pass"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE) as process:
        assert process.wait(60) == 0


def test_a_terminal_is_not_audio():
    descriptors = pty.openpty()
    with pytest.raises(UsageError, match="pipe audio into it"):
        Pipe(descriptor=descriptors[1])
    for descriptor in descriptors:
        os.close(descriptor)


async def test_a_file_plays_no_faster_than_speech(tmp_path):
    soundfile.write(path := tmp_path / "talk.flac", PCM, 16_000)
    sink, clock = Sink(), asyncio.get_running_loop().time
    started = clock()
    await open_source(str(path)).run(sink)
    assert clock() - started > len(PCM) / 16_000 - 0.01
    np.testing.assert_array_equal(sink.samples * 32768, PCM)


async def test_a_truncated_file_plays_and_then_fails(tmp_path):
    soundfile.write(path := tmp_path / "talk.wav", PCM, 16_000)
    os.truncate(path, 44 + 2 * 5000)
    with pytest.raises(AudioError, match="cut short"):
        await open_source(str(path)).run(sink := Sink())
    assert len(sink.samples) == 5000


def test_a_bad_file_fails_when_it_is_opened(tmp_path):
    (tmp_path / "notes").write_text("Week 1\n")
    for name in ("notes", "absent.mp3", "absent"):
        with pytest.raises(AudioError, match=name):
            open_source(str(tmp_path / name))


@pytest.mark.parametrize(("name", "message"), [(tiny.SENTENCE, "no sound track 2"), ("-", "only a file")])
async def test_the_daemon_refuses_a_track_that_its_input_lacks(tmp_path, name, message):
    status, line = await Daemon(tmp_path, "--track", "2", input=name).refusal()
    assert status == 2 and message in line


def test_names_of_devices_are_not_taken_for_files():
    assert not any(map(is_file, ["mic", "-", "Mic/Line In", "USB Audio 2.0", "Yeti: USB Audio (hw:1,0)"]))
    assert all(map(is_file, ["talk.m4a", "./talk", "~/talk", "week 1/talk.opus"]))


def test_a_device_is_found_by_name_whatever_its_number():
    names = ["HDA: Analog (hw:0,0)", "HDA: Analog (hw:0,2)", "Yeti: USB (hw:3,0)", "sysdefault", "default"]
    devices = [{"name": name, "default": name == "default"} for name in names]
    for asked, index in [("mic", 4), ("default", 4), ("yeti", 2), ("Yeti: USB (hw:1,0)", 2), (names[1], 1)]:
        assert find(asked, devices) is devices[index]
    with pytest.raises(CaptureError, match=r"matches .*hw:0,0.* and .*hw:0,2"):
        find("analog", devices)
    with pytest.raises(CaptureError, match="captiond devices"):
        find("Scarlett", devices)


def test_a_system_service_is_told_why_it_hears_nothing(monkeypatch):
    monkeypatch.setenv("INVOCATION_ID", "1")
    monkeypatch.delenv("XDG_RUNTIME_DIR", raising=False)
    with pytest.raises(CaptureError, match="`captiond service install` without --system"):
        find("mic", [])


async def test_a_named_channel_of_a_microphone_arrives_at_its_own_pitch_and_level(pulse):
    seconds = np.arange(16_000 * 60) / 16_000
    pulse.play(np.stack([0.5 * np.sin(2 * np.pi * 300 * seconds), 0.1 * np.sin(2000 * np.pi * seconds)], 1))
    async with running(open_source("vmic", 2), sink := Sink()):
        await until(lambda: np.count_nonzero(sink.samples) > 24_000)
    second = sink.samples[-16_000:]
    assert np.abs(np.fft.rfft(second)).argmax() == pytest.approx(1000, abs=3)
    assert np.percentile(np.abs(second), 95) == pytest.approx(0.1, abs=0.005)
    assert not capture_processes()


async def test_a_channel_that_the_microphone_lacks_is_a_fault(monkeypatch):
    assert await faults_from(monkeypatch, [0.1], channel=2) == ["the input has no channel 2"]


async def test_nan_from_a_microphone_is_a_fault_until_it_passes(monkeypatch):
    faults = await faults_from(monkeypatch, [0.1, np.nan, np.inf, 0.1, np.nan])
    assert faults == ["the microphone 'desk' gives NaN or infinite samples"] * 2 + ["gone"]


@pytest.mark.parametrize(("second_pause", "warnings"), [(8, 1), (12, 2)])
async def test_a_noise_gate_earns_longer_pauses(monkeypatch, second_pause, warnings):
    faults = await faults_from(monkeypatch, [0.1, *[0] * 8, 0.1, *[0] * second_pause, 0.1])
    assert faults == ["the microphone 'desk' gives only silence"] * warnings + ["gone"]


async def faults_from(monkeypatch, levels, channel=None):
    """The causes reported for a scripted mono device that holds each level for half a second."""
    blocks = [np.full(8000, level, np.float32) for level in levels]
    finished = asyncio.Event()

    class Child:
        async def opened(self):
            return Device("desk", 1, 16_000, True)

        async def block(self):
            if not blocks:
                raise AudioError("gone")
            return blocks.pop(0)

    @asynccontextmanager
    async def capture(*_):
        try:
            yield Child()
        finally:
            finished.set()

    monkeypatch.setattr("captiond.daemon.audio.sources.microphone.capture", capture)
    async with running(open_source("desk", channel), sink := Sink()):
        await finished.wait()
    assert np.isfinite(sink.samples).all()
    return [fault.partition(";")[0] for fault in sink.faults]


@pytest.mark.linux
async def test_a_missing_library_names_its_package(tmp_path, monkeypatch):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    async with running(open_source("mic"), sink := Sink()):
        await until(lambda: any("apt install libportaudio2" in fault for fault in sink.faults))
    assert not sink.blocks


async def test_capture_ignores_ctrl_c_and_dies_with_its_parent_even_when_frozen(pulse):
    program = (
        "import asyncio, signal; from captiond.daemon.audio.sources.capture import capture\n"
        "signal.signal(signal.SIGINT, lambda *_: None)\n"
        "async def main():\n"
        "    async with capture('vmic') as child:\n"
        "        await child.opened()\n"
        "        while True: await child.block(); print(flush=True)\n"
        "asyncio.run(main())"
    )
    parent = subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, process_group=0)
    with parent:
        try:
            assert parent.stdout.readline()
            [child] = psutil.Process(parent.pid).children()
            os.killpg(parent.pid, signal.SIGINT)
            assert all(parent.stdout.readline() for _ in range(20))
            pulse.freeze()
        finally:
            parent.kill()
    await until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)


def test_devices_lists_the_microphones(pulse):
    lines = python("-m", "captiond", "devices").stdout.splitlines()
    assert "vmic 2 channels, 48000 Hz" in [" ".join(line.split()) for line in lines]
    assert sum("--input mic" in line for line in lines) == 1


def test_the_probe_accepts_a_microphone_but_not_a_null_device(pulse):
    assert python("-m", "captiond.daemon.audio.sources.probe").returncode == 0
    pulse.configure_alsa("pcm.!default { type null }\npcm.!pulse { type null }")
    pulse.kill()
    result = python("-m", "captiond.daemon.audio.sources.probe")
    assert result.returncode == 1 and "not a real one" in result.stderr
