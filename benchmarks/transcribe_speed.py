"""Times `captiond transcribe` and transformers on one file, as whole commands. Exits with 1 below twice."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import soundfile
from speech import RATE, WAV2VEC2, add_speech_argument, error_rate, joined, read_clips

PEER = """
import sys, time, soundfile
from transformers import pipeline
recognise = pipeline("automatic-speech-recognition", sys.argv[1], chunk_length_s=20, stride_length_s=2)
began = time.perf_counter()
print(recognise(soundfile.read(sys.argv[2], dtype="float32")[0])["text"])
print(time.perf_counter() - began)
"""


def timed(command) -> tuple[float, str]:
    began = time.perf_counter()
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - began, output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_speech_argument(parser)
    parser.add_argument("--set", default="clean")
    parser.add_argument("--peer-python", required=True, help="with torch, transformers and soundfile")
    parser.add_argument("--model", default=WAV2VEC2)
    parser.add_argument("--seconds", type=float, default=300)
    arguments = parser.parse_args()
    lecture = joined(read_clips(arguments.speech, arguments.set, arguments.seconds))
    with tempfile.TemporaryDirectory() as folder:
        path, first = Path(folder, "lecture.flac"), Path(folder, "first.flac")
        soundfile.write(path, lecture.samples, RATE)
        soundfile.write(first, lecture.samples[:RATE], RATE)
        command = [sys.executable, "-m", "captiond", "transcribe", "--model", arguments.model]
        timed([*command, first])  # Any conversion is not timed.
        ours, heard = timed([*command, path])
        theirs, output = timed([arguments.peer_python, "-c", PEER, arguments.model, path])
    peer_heard, peer_recognising = output.splitlines()[-2:]
    print(f"{len(lecture.samples) // RATE} s of speech")
    print(f"captiond: {ours:.1f} s, wer {error_rate(lecture.text, heard)}")
    print(f"transformers: {theirs:.1f} s ({float(peer_recognising):.1f} s after loading), ", end="")
    print(f"wer {error_rate(lecture.text, peer_heard)}\nratio {theirs / ours:.2f}")
    sys.exit(theirs / ours < 2)


if __name__ == "__main__":
    main()
