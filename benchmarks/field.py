"""Judges captiond at each latency, and WhisperLiveKit, on the same speech; and plots errors against delay.

Each run takes as long as the speech. Results are added to --results, so the plot can be drawn again alone.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from speech import WAV2VEC2, speech_folder

HERE = Path(__file__).parent
PEER = "WhisperLiveKit"
STYLES = {
    "low": ("#2b5fad", "^"),
    "balanced": ("#0b6b62", "o"),
    "accurate": ("#6b4a9b", "s"),
    PEER: ("#a4501e", "D"),
}
RUNS = tuple(STYLES)


def judge(arguments, name: str) -> dict:
    tool = arguments.judge or arguments.speech.parent / "tools/judge.py"
    lectures = arguments.speech / "lectures.jsonl"
    judging = [sys.executable, "-B", tool, lectures, "--only", arguments.set, "--seconds", arguments.seconds]
    with tempfile.TemporaryDirectory() as folder:
        if name == PEER:
            command = [HERE / "whisperlivekit_adapter.py", arguments.wlk, arguments.whisper]
        else:
            command = ["-m", "captiond", "serve", "--model", WAV2VEC2, "--latency", name]
            command += ["--data-dir", folder]
        return json.loads(subprocess.check_output([*judging, "--", sys.executable, *command]))


def plot(results: dict, path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(7, 3.6), layout="constrained")
    for name in (name for name in RUNS if name in results):
        result = results[name]
        colour, marker = STYLES[name]
        delays = result["settled_p50"], result["settled_p95"]
        label = f"{name if name == PEER else f'captiond {name}'}, {result['cpu']:.2f} cores"
        axes.plot(delays, [result["wer"]] * 2, color=colour, marker=marker, markevery=[0], label=label)
    axes.legend(loc="lower right", frameon=False)
    ticks = [0.25, 0.5, 1, 2, 4, 8, 16, 32, 64]
    axes.set(xscale="log", xlim=(0.22, 100), ylim=(0, 10), ylabel="Word errors (%)")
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
    parser.add_argument("--whisper", help="the converted whisper-tiny")
    parser.add_argument("--only", nargs="*", choices=RUNS, default=RUNS)
    parser.add_argument("--set", default="clean", help="which speech")
    parser.add_argument("--seconds", default="300", help="about how much of it")
    parser.add_argument("--results", type=Path, default=Path("build/field.json"))
    parser.add_argument("--plot", type=Path, help="a PNG to write; needs matplotlib")
    arguments = parser.parse_args()
    if PEER in arguments.only and not (arguments.wlk and arguments.whisper):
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
