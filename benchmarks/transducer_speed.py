"""Transducer beam search against parakeet-mlx's, and what it adds to the whole pipeline.

python benchmarks/transducer_speed.py --peer-python PYTHON --encoder FOLDER

PYTHON has parakeet-mlx. FOLDER is a cache-aware checkpoint of the 0.6B shape, real or from
`nemotron_peer.py make`. Either may be left out. Figures are CPU milliseconds per second of audio.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from transducer_widen import widen

from captiond.decoder.config import Beam, Greedy
from captiond.decoder.factory import open_search
from captiond.models.types import SAMPLE_RATE
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import load_recogniser
from captiond.streaming.stream import Stream
from captiond.streaming.word_reader import SearchSetup

HERE = Path(__file__).parent
TINY = HERE.parent / "tests" / "fixtures" / "tiny"
SECONDS = 10
NOISE_DB = -14  # Makes the tiny models about as unsure as a large one is of a lecture.
FRAME_SECONDS = 0.08


def load(folder, **options):
    return load_recogniser(RecognitionOptions(str(folder), **options)).model


def speech():
    """The test sentences with their pauses cut short, in noise."""
    samples, _ = soundfile.read(TINY / "lecture.opus", dtype="float32")
    sentences = json.loads((TINY / "lecture.json").read_text())
    spans = [(int(each["start"] * SAMPLE_RATE), int((each["end"] + 0.4) * SAMPLE_RATE)) for each in sentences]
    samples = np.concatenate([samples[start:end] for start, end in spans])[: SECONDS * SAMPLE_RATE]
    noise = np.random.default_rng(0).standard_normal(len(samples), np.float32)
    return samples + noise * samples.std() * 10 ** (NOISE_DB / 20)


def cost(work, repeats):
    """The least of several runs, and the last one's result."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return 1000 * min(seconds) / SECONDS, result


def search_cost(model, decoding, frames, repeats):
    def decode(frames):
        search = open_search(
            model.alphabet, decoding, frame_seconds=FRAME_SECONDS, transducer=model.transducer
        )
        return [emission.id for emission in search.advance(frames) + search.commit()]

    decode(frames[:2])
    return cost(lambda: decode(frames), repeats)


def compare_searches(folder, samples, peer):
    model = load(folder, backend="onnx", precision="float32")
    encoder = model.encoder("file")
    frames = np.concatenate([step.settled for step in encoder.feed(samples) + encoder.finish()])
    quantised = load(folder, backend="onnx", precision="int8")
    rows = {
        "greedy, ONNX int8": search_cost(quantised, Greedy(), frames, 3),
        "beam 5, ONNX int8": search_cost(quantised, Beam(), frames, 3),
        "beam 5, ONNX float32": search_cost(model, Beam(), frames, 2),
    }
    if peer:
        rows["beam 5, MLX float32"] = search_cost(
            load(folder, backend="mlx", precision="float32"), Beam(), frames, 1
        )
        np.save(folder / "frames.npy", frames)
        command = [peer, HERE / "transducer_peer.py", folder, folder / "frames.npy"]
        seconds, tokens = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        rows["parakeet-mlx beam 5"] = 1000 * seconds / SECONDS, tokens
    print(f"\n{folder.name.upper()} search alone")
    for name, (milliseconds, tokens) in rows.items():
        ratio = f"{rows['parakeet-mlx beam 5'][0] / milliseconds:6.1f} times as fast" if peer else ""
        print(f"  {name:22}{milliseconds:8.1f} {ratio}  {len(tokens) / SECONDS:.1f} tokens/s")
        print(f"    {''.join(model.alphabet.pieces[token] for token in tokens)}")


@dataclass
class Burdened:
    """An encoder, or its model, that also runs a large one and throws its frames away."""

    hearing: object
    burden: object

    def __getattr__(self, name):
        return getattr(self.hearing, name)

    def encoder(self, pace, language=None):
        return Burdened(self.hearing.encoder(pace), self.burden.encoder(pace))

    def feed(self, samples):
        self.burden.feed(samples)
        return self.hearing.feed(samples)


def compare_pipelines(folder, large, samples):
    model = Burdened(load(folder), large)

    def caption(decoding):
        stream = Stream(SearchSetup(model, decoding), "balanced")
        for packet in np.split(samples, SECONDS * 10):
            stream.feed(packet)
        stream.finish()

    # Taking turns spreads any drift in the machine's speed over both.
    turns = [[cost(lambda each=each: caption(each), 1)[0] for each in (Greedy(), Beam())] for _ in range(3)]
    greedy, beam = np.min(turns, axis=0)
    print(f"\nLive RNNT pipeline: greedy {greedy:.0f}, beam 5 {beam:.0f}: {beam / greedy:.2f} times the cost")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peer-python", type=Path)
    parser.add_argument("--encoder", type=Path)
    arguments = parser.parse_args()
    samples = speech()
    large = arguments.encoder and load(arguments.encoder)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CAPTIOND_CACHE_DIR"] = scratch  # Conversions of the widened models go when they do.
        for head in ("tdt", "rnnt"):
            widen(TINY / head, Path(scratch, head))
            compare_searches(Path(scratch, head), samples, arguments.peer_python)
        if large:
            compare_pipelines(Path(scratch, "rnnt"), large, samples)


if __name__ == "__main__":
    main()
