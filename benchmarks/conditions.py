"""Changes to recorded speech, seeded, that make it less like the speech on which settings were chosen."""

import zlib
from pathlib import Path

import numpy as np
import soxr
from speech import RATE, Clip, room_noise


def varied(clips: list[Clip], folder: Path) -> np.ndarray:
    """Every third clip or so changes level and speed; each follows a pause; room noise lies under all."""
    random = np.random.default_rng(zlib.crc32(clips[0].id.encode()))
    parts = [np.zeros(random.integers(RATE), np.float32)]
    gain = speed = 1.0
    for clip in clips:
        if random.random() < 1 / 3:
            gain, speed = 10 ** (random.uniform(-12, 0) / 20), random.uniform(0.9, 1.12)
        pause = np.zeros(int(RATE * random.choice([0, 0, 0.3, 1, 3])), np.float32)
        parts += [gain * soxr.resample(clip.samples, RATE * speed, RATE), pause]
    samples = np.concatenate(parts)
    if (noise := room_noise(folder)) is not None:
        samples += np.resize(noise, len(samples)) * samples.std() / noise.std() * 10 ** (-25 / 20)
    return samples


def plain(clips: list[Clip], _folder: Path) -> np.ndarray:
    return np.concatenate([clip.samples for clip in clips])


CONDITIONS = {"plain": plain, "varied": varied}
