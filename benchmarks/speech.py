"""Reads a folder of speech, for every benchmark. docs/programmers/benchmarks.md describes the format."""

import json
import math
import sys
from argparse import ArgumentParser
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from captiond.errors import AudioError
from captiond.sample import LECTURE
from captiond.streaming.audio.media import read_audio
from captiond.streaming.text.word_errors import plain_words, word_errors
from captiond.text_encoding import decode_text

RATE = 16_000
WAV2VEC2 = "facebook/wav2vec2-base-960h"
WHISPER_BASE = "openai/whisper-base"
SOUND_SUFFIXES = {".aac", ".aiff", ".flac", ".m4a", ".mkv", ".mp3", ".mp4", ".ogg", ".opus", ".wav", ".webm"}


@dataclass
class Clip:
    samples: np.ndarray
    text: str
    id: str = ""


def speech_folder(name: str | Path) -> Path:
    """The folder of that name, or the one called `speech` inside it."""
    folder = Path(name)
    if not folder.is_dir():
        sys.exit(f"{folder} is not a folder; name a folder of speech")
    return folder / "speech" if (folder / "speech").is_dir() else folder


def add_speech_argument(parser: ArgumentParser, flag: str = "speech") -> None:
    """Add the folder, as a positional argument or as a flag."""
    parser.add_argument(
        flag,
        nargs=None if flag.startswith("-") else "?",
        type=speech_folder,
        default=LECTURE.parent,
        help="a folder of speech; by default, the short lecture that comes with captiond",
    )


def list_clips(folder: Path) -> list[dict]:
    """Each clip's `id`, `set`, `path` and `text`, and whatever else its manifest says, in playing order."""
    manifests = sorted(folder.glob("*.jsonl"))
    if manifests:
        rows = [row for manifest in manifests for row in _read_manifest(manifest)]
    else:
        rows = [
            {"path": str(path.relative_to(folder)), "text": " ".join(_read_text(transcript).split())}
            for path in sorted(folder.rglob("*"))
            if path.suffix.lower() in SOUND_SUFFIXES and (transcript := path.with_suffix(".txt")).exists()
        ]
    paths = (folder.absolute() / row["path"] for row in rows)
    return [{"id": path.stem, "set": path.parent.name} | row for path, row in zip(paths, rows, strict=True)]


def read_clips(folder: Path, name: str, seconds: float = math.inf) -> list[Clip]:
    """The clips of one set, in order, up to about `seconds`. A folder with only one set gives that."""
    folder = speech_folder(folder)
    rows = list_clips(folder)
    sets = sorted({row["set"] for row in rows})
    if not sets:
        sys.exit(f"{folder} has no speech; put NAME.txt beside each recording, or list them in a .jsonl file")
    if len(sets) > 1 and name not in sets:
        sys.exit(f"{folder} has no set {name!r}; its sets are {', '.join(sets)}")
    clips, total = [], 0.0
    for row in rows:
        if (len(sets) == 1 or row["set"] == name) and total < seconds:
            clips.append(Clip(read_samples(folder / row["path"]), row["text"], row["id"]))
            total += len(clips[-1].samples) / RATE
    return clips


def read_sounds(folder: Path) -> dict[str, np.ndarray]:
    """The recordings without words in a folder, by name; none if there is no such folder."""
    paths = (path for path in sorted(folder.glob("*")) if path.suffix.lower() in SOUND_SUFFIXES)
    return {path.stem: read_samples(path) for path in paths}


def room_noise(folder: Path) -> np.ndarray | None:
    """The recording in `noise` with "room" in its name, or else the first."""
    sounds = read_sounds(folder / "noise")
    return sounds[min(sounds, key=lambda name: "room" not in name)] if sounds else None


def read_samples(path: Path) -> np.ndarray:
    try:
        return np.concatenate(list(read_audio(path)))
    except AudioError as error:
        sys.exit(str(error))


def _read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes()).text
    except (OSError, ValueError) as error:
        sys.exit(f"cannot read {path}: {error}")


def _read_manifest(path: Path) -> list[dict]:
    rows = []
    for number, line in enumerate(_read_text(path).split("\n"), 1):
        try:
            if line.strip():
                row = json.loads(line)
                rows.append(row | {"path": row["path"], "text": row["text"]})
        except (ValueError, KeyError, TypeError):
            sys.exit(f'{path}, line {number}: write a clip as {{"path": "a.flac", "text": "its words"}}')
    return rows


def joined(clips: list[Clip]) -> Clip:
    return Clip(np.concatenate([clip.samples for clip in clips]), " ".join(clip.text for clip in clips))


def error_rate(said: str, heard: str) -> float:
    """In percent."""
    return round(100 * word_errors(plain_words(said), plain_words(heard)) / len(plain_words(said)), 2)


def as_pcm(samples: np.ndarray) -> bytes:
    return (np.clip(samples, -1, 1) * 32_767).astype("<i2").tobytes()
