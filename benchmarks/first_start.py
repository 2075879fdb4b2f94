"""Rehearses `--model auto`'s first start, and its mishaps, against a stand-in for the hub.

    python -m benchmarks.first_start

The stand-in serves Nemotron at full size with random weights, which fail the self-check, and the real
whisper-base. The starts share one home, one after another. It needs 9 GB of temporary disk.
"""

import json
import resource
import tempfile
import time
from functools import partial
from pathlib import Path

from captiond.models.hub import open_checkpoint
from captiond.models.published import NEMOTRON_ENGLISH, WHISPER_BASE
from captiond.models.resources import describe_bytes, folder_bytes
from tests.support.hub import digest, serving
from tests.support.published import LAYERS, write_checkpoint

# What befalls the requests for Nemotron's weights, and a limit on the process.
STARTS = {
    "The hub answers 503": ([503] * 3, None),
    "The disk fills up half way": ([], (resource.RLIMIT_FSIZE, 10**9)),
    "There is too little memory": ([], (resource.RLIMIT_AS, 3_500_000_000)),
    "The download stalls, and captiond is killed": (["stall"], None),
    "The download resumes, and the self-check fails": ([], None),
    "A later start": ([], None),
}


def start(hub, limit):
    """Print the log of `captiond bench`, which captions the bundled lecture, without its repeated lines."""
    restrict = limit and partial(resource.setrlimit, limit[0], (limit[1], limit[1]))
    began = spoke = time.monotonic()
    silence = 0.0
    with hub.start("bench", "--json", preexec_fn=restrict) as process:
        for line in process.stderr:
            silence, spoke = max(silence, time.monotonic() - spoke), time.monotonic()
            if not line.endswith("so far\n"):
                print(f"  {spoke - began:5.1f}  {line}", end="")
            if hub.stalled.is_set():
                process.kill()
        figures = json.loads(process.stdout.read() or "{}")
        print("  captions from {model}, {wer}% word errors".format(**figures) if figures else "  no captions")
    hub.stalled.clear()
    print(f"  longest silence {silence:.1f} s; {describe_bytes(folder_bytes(hub.home))} on disk", flush=True)


def main():
    with tempfile.TemporaryDirectory() as scratch, serving(Path(scratch, "home")) as hub:
        hub.folders[WHISPER_BASE] = open_checkpoint(WHISPER_BASE).folder
        hub.folders[NEMOTRON_ENGLISH] = write_checkpoint(
            NEMOTRON_ENGLISH, Path(scratch, "n"), LAYERS, silent=True
        )
        for folder in hub.folders.values():
            digest(folder / "model.safetensors")  # which is too slow to do while a request waits
        for title, (faults, limit) in STARTS.items():
            print(title)
            hub.faults[NEMOTRON_ENGLISH] = list(faults)
            start(hub, limit)
        print(hub.run("models")[1])


if __name__ == "__main__":
    main()
