"""Times `captiond transcribe`, faster-whisper and whisper.cpp as whole commands, with one model and beam.

Exits with 1 unless ours is 1.5 times as fast as the faster of faster-whisper's two modes, with at most half a
point more errors.
"""

import argparse
import math
import os
import re
import sys
import tempfile
from pathlib import Path

import soundfile
from speech import RATE, WHISPER_BASE, add_speech_argument, joined, read_clips
from transcribe_speed import timed
from whisper_live import normalised_error_rate

PEER = """
import sys, faster_whisper
folder, path, beam, threads, mode = sys.argv[1:]
model = faster_whisper.WhisperModel(folder, compute_type="int8", cpu_threads=int(threads))
model = faster_whisper.BatchedInferencePipeline(model) if mode == "batched" else model
print(*(segment.text for segment in model.transcribe(path, language="en", beam_size=int(beam))[0]))
"""


def commands(arguments, path: Path) -> dict[str, list]:
    beam, threads = arguments.beam, os.cpu_count()
    ours = [sys.executable, "-m", "captiond", "transcribe", path, "--model", arguments.model, "--language=en"]
    runs = {"captiond": ours + [f"--beam-size={beam}"] * (beam > 1)}
    for mode in ("plain", "batched"):
        peer = [arguments.peer_python, "-c", PEER, arguments.peer_model]
        runs[f"faster-whisper, {mode}"] = [*peer, path, beam, threads, mode]
    if arguments.whisper_cpp:
        program, model = arguments.whisper_cpp
        search = ["--beam-size", beam, "--best-of", 1]  # It skips text without its timestamps.
        runs["whisper.cpp"] = [program, "--model", model, "--threads", threads, *search, path]
    return {name: list(map(str, command)) for name, command in runs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_speech_argument(parser)
    parser.add_argument("--set", default="lecture-nptel")
    parser.add_argument("--seconds", type=float, default=math.inf, help="about how much of it")
    parser.add_argument("--model", default=WHISPER_BASE)
    parser.add_argument("--beam", type=int, default=1)
    parser.add_argument("--peer-python", required=True, help="with faster-whisper")
    parser.add_argument("--peer-model", required=True, help="made by ct2-transformers-converter")
    parser.add_argument("--whisper-cpp", nargs=2, metavar=("WHISPER_CLI", "GGML_MODEL"))
    arguments = parser.parse_args()
    lecture, results = joined(read_clips(arguments.speech, arguments.set, arguments.seconds)), {}
    print(f"{arguments.set}, {len(lecture.samples) // RATE} s, beam {arguments.beam}")
    with tempfile.TemporaryDirectory() as folder:
        path, first = Path(folder, "lecture.wav"), Path(folder, "first.wav")
        soundfile.write(path, lecture.samples, RATE)
        soundfile.write(first, lecture.samples[:RATE], RATE)
        for name in ("captiond", "faster-whisper, plain"):  # Neither a conversion nor a cold disk is timed.
            timed(commands(arguments, first)[name])
        for name, command in commands(arguments, path).items():
            seconds, heard = timed(command)
            heard = re.sub(r"(?m)^\[.*?\]", "", heard)  # whisper.cpp's timestamps
            results[name] = seconds, normalised_error_rate(lecture.text, heard)
            print(f"{name}: {seconds:.1f} s, wer {results[name][1]}", flush=True)
    our_seconds, our_errors = results["captiond"]
    their_seconds, their_errors = min(results[name] for name in results if name.startswith("faster"))
    print(f"ratio {their_seconds / our_seconds:.2f}")
    sys.exit(1.5 * our_seconds > their_seconds or our_errors > their_errors + 0.5)


if __name__ == "__main__":
    main()
