"""Which recordings get a sound's label, how soon, and at what cost. It needs no speech model.

Each recording in `noise` is played after 3 s of quiet, from several offsets and at several levels. One whose
name holds "applause" should get that label, and one with "music", "piano" or "guitar" should get "music".
The others, and all the speech, should get none.

    python benchmarks/sounds.py SPEECH [--seconds 60]
"""

import math
import time
from argparse import ArgumentParser

import numpy as np
from speech import RATE, add_speech_argument, joined, list_clips, read_clips, read_sounds

from captiond.streaming.audio.samples import BlockBuffer
from captiond.streaming.audio.voice import SpeechLog
from captiond.streaming.sounds.detector import SoundDetector

EXPECTED = {"applause": "applause", "music": "music", "piano": "music", "guitar": "music"}
TRIALS = [(3.0, 1.0), (3.13, 0.3), (3.27, 0.1), (3.41, 0.03)]  # seconds of quiet, and gain


def listen(samples: np.ndarray) -> tuple[list[tuple[str, float]], float]:
    """Each sound with the time of its label, and the share of a core that the detector took."""
    speech, detector, found, spent = SpeechLog(), SoundDetector(), [], 0.0
    for block in BlockBuffer().feed(samples):
        speech.push(block)
        speech.forget_before(speech.heard - 5 * RATE)
        began = time.process_time()
        found += [(sound.name, sound.end / RATE) for sound in detector.feed(block, speech)]
        spent += time.process_time() - began
    return found, spent * RATE / len(samples)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add_speech_argument(parser)
    parser.add_argument("--seconds", type=float, default=math.inf, help="how much of each set of speech")
    arguments = parser.parse_args()
    folder, random = arguments.speech, np.random.default_rng(0)
    for name, samples in read_sounds(folder / "noise").items():
        expected = [sound for word, sound in EXPECTED.items() if word in name][:1]
        right, delays, costs = 0, [], []
        for quiet_s, gain in TRIALS:
            quiet = random.normal(0, samples.std() / 100, round(quiet_s * RATE)).astype(np.float32)
            found, cost = listen(gain * np.concatenate([quiet, samples, quiet]))
            right += [sound for sound, _ in found] == expected
            delays += [at - quiet_s for _, at in found]
            costs.append(cost)
        delay = f"labelled after {min(delays):.1f} to {max(delays):.1f} s" if delays else "no label"
        print(f"{name}: right in {right} of {len(TRIALS)}; {delay}; {np.mean(costs):.4f} of a core")
    for name in sorted({row["set"] for row in list_clips(folder)} - {"noise"}):
        samples = joined(read_clips(folder, name, arguments.seconds)).samples
        found, cost = listen(samples)
        print(f"{name}: {len(samples) / RATE:.0f} s, labels {found}; {cost:.4f} of a core")


if __name__ == "__main__":
    main()
