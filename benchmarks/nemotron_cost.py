"""What streaming a 0.6B cache-aware model costs, at 560 ms in int8, beside transformers.

    python benchmarks/nemotron_cost.py FOLDER --peer-python PYTHON

PYTHON has torch and transformers. If FOLDER does not exist, it gets random weights of the real shape
(2.5 GB). They cost what real ones do, except that they say nothing, which spares the search.
"""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import psutil

from captiond.sample import LECTURE
from captiond.streaming.audio.media import read_audio
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import load_recogniser

PEER = Path(__file__).with_name("nemotron_peer.py")
RATE = 16_000
CHUNK_SAMPLES = 8960
PACKET_SAMPLES = 640
CHUNKS = 32
WARM_CHUNKS = 2
CONVERT = "import captiond, sys; captiond.from_pretrained(sys.argv[1], backend='onnx', precision='int8')"


def conversion_peak_bytes(folder):
    child = subprocess.Popen([sys.executable, "-c", CONVERT, folder])
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("the conversion failed")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def encoder_cost(model, audio):
    """CPU seconds per second of audio, from samples to the frames that the search reads."""
    encoder, marks = model.encoder("balanced"), []
    for chunk in np.split(audio, CHUNKS):
        encoder.feed(chunk)
        marks.append(time.process_time())
    return np.diff(marks[WARM_CHUNKS - 1 :]).mean() / (CHUNK_SAMPLES / RATE)


def peer_cost(python, folder, audio):
    command = [python, PEER, "stream", folder]
    return float(subprocess.run(command, input=audio.tobytes(), stdout=subprocess.PIPE, check=True).stdout)


def rooms_cost(recogniser, audio, offsets):
    """Cores used by whole streams, each fed as the daemon feeds it, from its own thread and start time."""
    start = time.monotonic()

    def room(offset):
        stream = recogniser.stream()
        stream.align_steps(-round(offset * RATE) if len(offsets) > 1 else None)
        for first in range(0, len(audio), PACKET_SAMPLES):
            time.sleep(max(0, start + offset + first / RATE - time.monotonic()))
            stream.feed(audio[first : first + PACKET_SAMPLES])

    before = time.process_time()
    with ThreadPoolExecutor(len(offsets)) as pool:
        list(pool.map(room, offsets))
    return (time.process_time() - before) / (len(audio) / RATE)


def daemon_peak_bytes(folder):
    """The daemon and its children, from their start until they have listened for eight seconds."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "captiond", "serve", "--input", LECTURE, "--port", str(port)]
    command += ["--model", folder, "--backend", "onnx", "--precision", "int8"]
    daemon = psutil.Popen(command, stdout=sys.stderr)
    peak, deadline = 0, None
    try:
        while deadline is None or time.monotonic() < deadline:
            if daemon.poll() is not None:
                sys.exit("the daemon stopped")
            with suppress(psutil.NoSuchProcess):
                processes = [daemon, *daemon.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in processes))
            if deadline is None and is_ready(port):
                deadline = time.monotonic() + 8
            time.sleep(0.1)
    finally:
        daemon.terminate()
        daemon.wait()
    return peak


def is_ready(port):
    with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/readyz", timeout=5):
        return True
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--peer-python", required=True)
    arguments = parser.parse_args()
    folder, python = arguments.folder, arguments.peer_python
    if not Path(folder).exists():
        subprocess.run([python, PEER, "make", folder], check=True)
    audio = np.concatenate(list(read_audio(LECTURE)))[: CHUNKS * CHUNK_SAMPLES]

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CAPTIOND_CACHE_DIR"] = f"{scratch}/cache"
        print(f"conversion peak        {conversion_peak_bytes(folder) / 1e9:.2f} GB (at most 6)")
        os.environ["CAPTIOND_DATA_DIR"] = f"{scratch}/data"
        print(f"daemon peak            {daemon_peak_bytes(folder) / 1e9:.2f} GB (at most 1.5)")
        recogniser = load_recogniser(RecognitionOptions(folder, backend="onnx", precision="int8"))
        ours, theirs = encoder_cost(recogniser.model, audio), peer_cost(python, folder, audio)
        print(f"encoder                {ours:.3f} CPU s per s (at most 0.35)")
        print(f"transformers' encoder  {theirs:.3f}: {theirs / ours:.2f} times ours (at least 2.5)")
        one = rooms_cost(recogniser, audio, [0])
        print(f"one room               {one:.3f} cores (at most 0.25)")
        four = rooms_cost(recogniser, audio, [0, 0.14, 0.28, 0.42])
        print(f"four rooms             {four:.3f} cores: {four / one:.2f} times one (at most 3)")


if __name__ == "__main__":
    main()
