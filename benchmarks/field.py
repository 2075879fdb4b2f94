"""Judges each model at each latency, and WhisperLiveKit, on the same speech; and plots errors against delay.

Each run takes as long as the speech. Results are added to --results, so the plot can be drawn again alone.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import get_args

from speech import WAV2VEC2, WHISPER_BASE, speech_folder

from captiond.models.types import Latency

HERE = Path(__file__).parent
PEER = "WhisperLiveKit"
MODELS = {"whisper-base": WHISPER_BASE, "whisper-small": "openai/whisper-small", "wav2vec2": WAV2VEC2}
COLOURS = {"whisper-base": "#0b6b62", "whisper-small": "#2b5fad", "wav2vec2": "#6b4a9b", PEER: "#a4501e"}
MARKERS = {"low": "^", "balanced": "o", "accurate": "s", "whisper-base": "D"}
RUNS = [*(f"{model}:{latency}" for model in MODELS for latency in get_args(Latency)), f"{PEER}:whisper-base"]


def judge(arguments, name: str) -> dict:
    tool = arguments.judge or arguments.speech.parent / "tools/judge.py"
    lectures = arguments.speech / "lectures.jsonl"
    judging = [sys.executable, "-B", tool, lectures, "--only", arguments.set, "--seconds", arguments.seconds]
    system, latency = name.split(":")
    with tempfile.TemporaryDirectory() as folder:
        if system == PEER:
            command = [HERE / "whisperlivekit_adapter.py", arguments.wlk, arguments.whisper]
        else:
            command = ["-m", "captiond", "serve", "--model", MODELS[system], "--latency", latency]
            command += ["--language", "en", "--data-dir", folder]
        return json.loads(subprocess.check_output([*judging, "--", sys.executable, *command]))


def plot(results: dict, path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(8.5, 4), layout="constrained")
    for name in (name for name in RUNS if name in results):
        result, (system, variant) = results[name], name.split(":")
        colour, marker = COLOURS[system], MARKERS[variant]
        delays = result["settled_p50"], result["settled_p95"]
        label = f"{system}, {variant}: {result['cpu']:.2f} cores"
        axes.plot(delays, [result["wer"]] * 2, color=colour, marker=marker, markevery=[0], label=label)
    figure.legend(loc="outside right center", frameon=False, fontsize=9)
    longest = 1.3 * max(result["settled_p95"] for result in results.values())
    ticks = [tick for tick in (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64) if tick < longest]
    axes.set(xscale="log", xlim=(0.22, longest), ylim=(0, None), ylabel="Word errors (%)")
    axes.set_xticks(ticks, labels=map(str, ticks))
    axes.set_xlabel("Seconds until a word settles: median (marker) to 95th percentile")
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=speech_folder, help="a folder of speech whose manifest has word times")
    parser.add_argument("--judge", type=Path, help="the judging program; by default SPEECH/../tools/judge.py")
    parser.add_argument("--wlk", help="WhisperLiveKit's command; see whisperlivekit_adapter.py")
    parser.add_argument("--whisper", help="the converted whisper-base")
    parser.add_argument("--only", nargs="*", choices=RUNS, default=RUNS)
    parser.add_argument("--set", default="clean", help="which speech")
    parser.add_argument("--seconds", default="300", help="about how much of it")
    parser.add_argument("--results", type=Path, default=Path("build/field.json"))
    parser.add_argument("--plot", type=Path, help="a PNG to write; needs matplotlib")
    arguments = parser.parse_args()
    if RUNS[-1] in arguments.only and not (arguments.wlk and arguments.whisper):
        parser.error(f"{PEER} needs --wlk and --whisper")
    results = json.loads(arguments.results.read_text()) if arguments.results.exists() else {}
    arguments.results.parent.mkdir(exist_ok=True)
    for name in arguments.only:
        results[name] = judge(arguments, name)
        print(name, json.dumps(results[name]), flush=True)
        arguments.results.write_text(json.dumps(results))
    if arguments.plot:
        plot(results, arguments.plot)


if __name__ == "__main__":
    main()
