"""Word errors in sentences that each follow a quiet spell of 0 to 600 s, from a file and live.

Exits with 1 if a kind of quiet costs over 5 points more than no quiet at all.
"""

import argparse
import sys

import numpy as np
from accuracy import live
from speech import RATE, WAV2VEC2, add_speech_argument, error_rate, joined, read_clips, room_noise

from captiond import from_pretrained

LONGEST_CLIP_SECONDS = 6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_speech_argument(parser)
    parser.add_argument("--set", default="clean")
    parser.add_argument("--model", default=WAV2VEC2)
    parser.add_argument("--spells", type=int, nargs="+", default=[41, 0, 3, 10, 21, 60, 200, 600])
    arguments = parser.parse_args()
    every = read_clips(arguments.speech, arguments.set)
    short = [clip for clip in every if len(clip.samples) < LONGEST_CLIP_SECONDS * RATE] or every
    clips = [short[index * len(short) // len(arguments.spells)] for index in range(len(arguments.spells))]
    kinds = {
        "none": np.zeros(0),
        "zeros": np.zeros(1),
        "hiss": np.random.default_rng(0).normal(0, 3 / 32_768, 60 * RATE),
        "room": room_noise(arguments.speech),
    }
    model, said, rates = from_pretrained(arguments.model), joined(clips).text, {}
    for kind, quiet in kinds.items():
        if quiet is not None:
            spells = [np.resize(quiet, seconds * RATE * (kind != "none")) for seconds in arguments.spells]
            parts = [np.concatenate([spell, clip.samples]) for spell, clip in zip(spells, clips, strict=True)]
            samples = np.concatenate(parts, dtype=np.float32)
            rates[kind] = (
                error_rate(said, model.transcribe(samples).text),
                error_rate(said, live(model, samples)),
            )
            print(
                f"{kind}, {len(said.split())} words: file {rates[kind][0]}, live {rates[kind][1]}", flush=True
            )
    sys.exit(bool((np.array([*rates.values()]) > np.array(rates["none"]) + 5).any()))


if __name__ == "__main__":
    main()
