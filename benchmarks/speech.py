"""Reads a folder of speech: FLAC clips, listed with their words in lectures.jsonl."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from captiond.streaming.text.word_errors import plain_words, word_errors

RATE = 16_000
WAV2VEC2 = "facebook/wav2vec2-base-960h"


@dataclass
class Clip:
    samples: np.ndarray
    text: str


def read_clips(shared: Path, name: str, seconds: float = math.inf) -> list[Clip]:
    return read_folder(shared / "speech", name, seconds)


def read_folder(folder: Path, name: str, seconds: float = math.inf) -> list[Clip]:
    """The clips of one set, in order, up to about `seconds`."""
    clips, total = [], 0.0
    for entry in map(json.loads, (folder / "lectures.jsonl").read_text().splitlines()):
        if entry["set"] == name and total < seconds:
            clips.append(Clip(soundfile.read(folder / entry["path"], dtype="float32")[0], entry["text"]))
            total += len(clips[-1].samples) / RATE
    return clips


def joined(clips: list[Clip]) -> Clip:
    return Clip(np.concatenate([clip.samples for clip in clips]), " ".join(clip.text for clip in clips))


def error_rate(said: str, heard: str) -> float:
    """In percent."""
    return round(100 * word_errors(plain_words(said), plain_words(heard)) / len(plain_words(said)), 2)


def as_pcm(samples: np.ndarray) -> bytes:
    return (np.clip(samples, -1, 1) * 32_767).astype("<i2").tobytes()
