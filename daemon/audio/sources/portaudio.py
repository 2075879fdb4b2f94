"""The child process that talks to PortAudio.

A frozen sound server hangs PortAudio beyond recall, and its list of devices never changes once loaded. A
process can be killed and started afresh. To start fast, this file runs as a script and imports nothing else
of captiond, nor NumPy.

    portaudio.py                 lists the input devices
    portaudio.py NAME CHANNEL    captures; CHANNEL is the one that must be there, or 0

It writes records to standard output: a HEADER of kind and length, then the payload. It exits when standard
input closes, as happens however its parent dies.
"""

import json
import os
import queue
import re
import struct
import sys
import threading
import time
from typing import Any, NoReturn

HEADER = struct.Struct("<cI")
DEVICES = b"D"  # JSON: a list of devices
OPENED = b"O"  # JSON: the device, as it was opened
AUDIO = b"A"  # interleaved float32
OVERRUN = b"X"  # the driver lost some audio
FAILED = b"F"  # one line of text; nothing follows

_BLOCK_SECONDS = 0.03
# A longer buffer delays every caption. A shorter one overflows when the computer is busy.
_BUFFER_SECONDS = 0.09
_BACKLOG_BLOCKS = 1000
_CARD_NUMBER = re.compile(r"(?<=\(hw:)\d+")
_NO_SOUND_SERVER = (
    "; a system service cannot reach a user's PulseAudio or PipeWire, so name a hardware device, "
    "or use `captiond service install` without --system"
)


class CaptureError(Exception):
    """One line for the user."""


def find(name: str, devices: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the device that a name, or part of one, means. A card may come back under another number."""

    def plain(text: str) -> str:
        return _CARD_NUMBER.sub("", text).casefold()

    if name == "mic":
        found = [device for device in devices if device["default"]] or devices[:1]
        if not found:
            raise CaptureError("no microphone was found; plug one in, and see `captiond devices`" + _hint())
        return found[0]
    found = (
        [device for device in devices if device["name"] == name][:1]
        or [device for device in devices if plain(device["name"]) == plain(name)]
        or [device for device in devices if plain(name) in plain(device["name"])]
    )
    if not found:
        remedy = "plug it in, or take a name from `captiond devices`"
        raise CaptureError(f"the microphone {name!r} is missing or in use; {remedy}{_hint()}")
    if len(found) > 1:
        names = " and ".join(repr(device["name"]) for device in found)
        raise CaptureError(f"{name!r} matches {names}; give a whole name from `captiond devices`")
    return found[0]


def _hint() -> str:
    in_system_service = "INVOCATION_ID" in os.environ and "XDG_RUNTIME_DIR" not in os.environ
    return _NO_SOUND_SERVER if in_system_service else ""


def _load() -> Any:
    try:
        import sounddevice
    except OSError:
        command = "brew install portaudio" if sys.platform == "darwin" else "sudo apt install libportaudio2"
        raise CaptureError(f"the PortAudio library is missing; install it with `{command}`") from None
    except Exception as error:  # noqa: BLE001 - its own error class is out of reach when the import fails
        raise CaptureError(f"the sound system did not start ({error}); restart it{_hint()}") from None
    return sounddevice


def _inputs(sounddevice: Any) -> list[dict[str, Any]]:
    inputs = []
    for device in sounddevice.query_devices():
        channels, rate = device["max_input_channels"], round(device["default_samplerate"])
        # ALSA's plugins for sound servers claim any format at all; behind them is 48 kHz stereo, as a rule.
        virtual = sys.platform == "linux" and channels >= 32 and not _CARD_NUMBER.search(device["name"])
        if channels:
            inputs.append(
                {
                    "name": device["name"],
                    "index": device["index"],
                    "channels": 2 if virtual else channels,
                    "rate": 48_000 if virtual else rate,
                    "default": device["index"] == sounddevice.default.device[0],
                    "virtual": virtual,
                }
            )
    return inputs


class _Capture:
    def __init__(self, sounddevice: Any, device: dict[str, Any]) -> None:
        self._sounddevice = sounddevice
        self._device = device
        self._format = {
            "device": device["index"],
            "samplerate": device["rate"],
            "channels": device["channels"],
            "dtype": "float32",
        }
        self._records: queue.SimpleQueue[tuple[bytes, bytes]] = queue.SimpleQueue()
        self._started = time.monotonic()
        self._frames = 0

    def start(self) -> queue.SimpleQueue[tuple[bytes, bytes]]:
        self._records.put((OPENED, json.dumps(self._device).encode()))
        try:
            self._stream = self._sounddevice.RawInputStream(
                **self._format,
                blocksize=round(self._device["rate"] * _BLOCK_SECONDS),
                latency=_BUFFER_SECONDS if sys.platform == "linux" else 2 * _BLOCK_SECONDS,
                callback=self._take,
                finished_callback=lambda: self._fail(
                    "has gone; plug it in again, or restart the sound server"
                ),
            )
            self._stream.start()
        except self._sounddevice.PortAudioError as error:
            cause = error.args[2][2] if len(error.args) > 2 else error.args[0].rpartition(": ")[2]
            remedy = "check that it is plugged in and free, or choose another from `captiond devices`"
            name = self._device["name"]
            raise CaptureError(f"cannot open the microphone {name!r} ({cause}); {remedy}{_hint()}") from None
        if self._device["virtual"] and self._device["name"] not in ("default", "pulse", "pipewire"):
            threading.Thread(target=self._watch_source, daemon=True).start()
        return self._records

    def _take(self, data: Any, frames: int, _time: Any, status: Any) -> None:
        self._frames += frames
        if self._frames / self._device["rate"] > 2 * (time.monotonic() - self._started) + 2:
            self._fail("is not a real one: it outruns the clock; choose another from `captiond devices`")
            raise self._sounddevice.CallbackAbort
        if status.input_overflow:
            self._records.put((OVERRUN, b""))
        if self._records.qsize() > _BACKLOG_BLOCKS:
            self._fail("was not read in time; give captiond more of this computer")
            raise self._sounddevice.CallbackAbort
        self._records.put((AUDIO, bytes(data)))

    def _watch_source(self) -> None:
        """A sound server quietly moves a stream to another microphone when its own goes.

        Only a new request shows it. A device that cannot be opened twice fails at once, and is not watched.
        """
        if not self._still_opens():
            return
        while self._still_opens():
            time.sleep(1)
        self._fail("has gone; plug it in again, or restart the sound server")

    def _still_opens(self) -> bool:
        try:
            self._sounddevice.check_input_settings(**self._format)
        except self._sounddevice.PortAudioError:
            return False
        return True

    def _fail(self, what: str) -> None:
        self._records.put((FAILED, f"the microphone {self._device['name']!r} {what}".encode()))


def _exit_with_parent() -> NoReturn:
    os.read(0, 1)
    os._exit(0)


def _main(arguments: list[str]) -> NoReturn:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # drivers print

    def send(kind: bytes, payload: bytes) -> None:
        output.write(HEADER.pack(kind, len(payload)) + payload)
        output.flush()

    try:
        sounddevice = _load()
        devices = _inputs(sounddevice)
        if not arguments:
            send(DEVICES, json.dumps(devices).encode())
            os._exit(0)
        device = find(arguments[0], devices)
        if device["virtual"]:
            device["channels"] = max(device["channels"], int(arguments[1]))
        records = _Capture(sounddevice, device).start()
        while True:
            send(*records.get())
    except CaptureError as error:
        send(FAILED, str(error).encode(errors="replace"))
    os._exit(1)  # a normal exit would call PortAudio, which may hang


if __name__ == "__main__":
    _main(sys.argv[1:])
