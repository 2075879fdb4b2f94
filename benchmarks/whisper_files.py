"""Times `captiond transcribe` and faster-whisper in int8, as whole commands, with the same model and beam.

Exits with 1 if ours takes longer, or makes over half a point more errors. Needs whisper-normalizer.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import soundfile
from speech import RATE, WHISPER_BASE, add_speech_argument, joined, read_clips
from transcribe_speed import timed
from whisper_live import normalised_error_rate

PEER = """
import sys, faster_whisper
folder, path, beam, threads = sys.argv[1:]
model = faster_whisper.WhisperModel(folder, compute_type="int8", cpu_threads=int(threads))
print(*(segment.text for segment in model.transcribe(path, language="en", beam_size=int(beam))[0]))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_speech_argument(parser)
    parser.add_argument("--set", default="lecture-nptel")
    parser.add_argument("--model", default=WHISPER_BASE)
    parser.add_argument("--beam", type=int, default=1)
    parser.add_argument("--peer-python", required=True, help="with faster-whisper")
    parser.add_argument("--peer-model", required=True, help="made by ct2-transformers-converter")
    arguments = parser.parse_args()
    lecture = joined(read_clips(arguments.speech, arguments.set))
    with tempfile.TemporaryDirectory() as folder:
        path, first = Path(folder, "lecture.flac"), Path(folder, "first.flac")
        soundfile.write(path, lecture.samples, RATE)
        soundfile.write(first, lecture.samples[:RATE], RATE)
        command = [
            sys.executable,
            "-m",
            "captiond",
            "transcribe",
            "--model",
            arguments.model,
            "--language=en",
        ]
        command += [f"--beam-size={arguments.beam}"] if arguments.beam > 1 else []
        timed([*command, first])  # Any conversion is not timed.
        peer = [arguments.peer_python, "-c", PEER, arguments.peer_model, path, arguments.beam, os.cpu_count()]
        runs = {"captiond": timed([*command, path]), "faster-whisper": timed(list(map(str, peer)))}
    print(f"{arguments.set}, {len(lecture.samples) // RATE} s, beam {arguments.beam}")
    results = [(seconds, normalised_error_rate(lecture.text, heard)) for seconds, heard in runs.values()]
    for name, (seconds, errors) in zip(runs, results, strict=True):
        print(f"{name}: {seconds:.1f} s, wer {errors}")
    (our_seconds, our_errors), (their_seconds, their_errors) = results
    print(f"ratio {their_seconds / our_seconds:.2f}")
    sys.exit(our_seconds > their_seconds or our_errors > their_errors + 0.5)


if __name__ == "__main__":
    main()
