"""Time and peak memory of a default NVIDIA model at full size, with random weights.

    python -m benchmarks.default_models nvidia/nemotron-speech-streaming-en-0.6b

It needs 3.2 GB of temporary disk. The weights say nothing, which spares the search's predictor.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.published import LAYERS, PIECES

WRITE = """
import pathlib, sys
from tests.support.published import write_checkpoint
write_checkpoint(sys.argv[2], pathlib.Path(sys.argv[1]), int(sys.argv[3]), silent=True)
"""
RUN = """
import sys, time, numpy, captiond
from captiond.sample import LECTURE
from captiond.streaming.audio.media import read_audio
model = captiond.from_pretrained(sys.argv[1], backend=sys.argv[2])
if seconds := float(sys.argv[4]):
    speech, began = numpy.concatenate(list(read_audio(LECTURE)))[: int(seconds * 16_000)], time.process_time()
    if sys.argv[3] == "live":
        stream = model.stream()
        stream.feed(speech), stream.finish()
    else:
        model.transcribe(speech)
    print(f"{(time.process_time() - began) / seconds:.2f} CPU s per s of speech")
"""
# The back end, the use, and the seconds of speech. MLX is very slow on a CPU.
RUNS = {
    "conversion": ("onnx", "file", 0),
    "start": ("onnx", "file", 0),
    "file": ("onnx", "file", 20),
    "live": ("onnx", "live", 6),
    "file, MLX": ("mlx", "file", 0.4),
    "live, MLX": ("mlx", "live", 0.5),
}


def measure(script, *arguments):
    began = time.monotonic()
    command = [sys.executable, "-c", script, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        output = child.stdout.read().strip()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("the run failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    cpu = usage.ru_utime + usage.ru_stime
    return f"{time.monotonic() - began:5.1f} s, {cpu:5.1f} CPU s, {peak:.2f} GB  {output}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", choices=PIECES)
    name = parser.parse_args().model
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CAPTIOND_CACHE_DIR"], folder = scratch, Path(scratch, "model")
        measure(WRITE, folder, name, LAYERS)
        print(f"{name}: {(folder / 'model.safetensors').stat().st_size:,} bytes")
        for label, arguments in RUNS.items():
            print(f"{label:11}", measure(RUN, folder, *arguments), flush=True)


if __name__ == "__main__":
    main()
