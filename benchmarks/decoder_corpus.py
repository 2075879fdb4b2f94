"""Saved logits, in the layout that the decoder benchmarks share. Needs only NumPy.

FOLDER/index.json        {"vocab": [...], "blank_id": N, "items": [{"key", "set", "reference"}, ...]}
FOLDER/logits/KEY.npy    float32 [frames, columns]
"""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

HOTWORDS_PER_CLIP = 5


@dataclass(frozen=True)
class Clip:
    key: str
    set: str
    reference: str
    logits: np.ndarray

    def hotwords(self, labels: list[str]) -> list[str]:
        """The longest words of the transcript, in the case of the labels."""
        letters = "".join(label for label in labels if not label.startswith(("<", "[")))
        text = self.reference
        text = text.lower() if letters.islower() else text.upper() if letters.isupper() else text
        return sorted(set(text.split()), key=lambda word: (-len(word), word))[:HOTWORDS_PER_CLIP]


def read_corpus(folder: Path) -> tuple[list[str], list[Clip]]:
    try:
        index = json.loads((folder / "index.json").read_text(encoding="utf-8"))
        clips = [
            Clip(
                item["key"],
                item.get("set", ""),
                item.get("reference") or "",
                np.load(folder / "logits" / f"{item['key']}.npy"),
            )
            for item in index["items"]
        ]
        labels = index["vocab"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise SystemExit(
            f"cannot read the logits in {folder}: {error!r}; see docs/programmers/decoder.md"
        ) from error
    if not clips:
        raise SystemExit(f"{folder / 'index.json'} lists no items")
    return labels, clips


def write_corpus(folder: Path, labels: list[str], blank_id: int, clips: list[Clip]) -> None:
    (folder / "logits").mkdir(parents=True, exist_ok=True)
    for clip in clips:
        np.save(folder / "logits" / f"{clip.key}.npy", clip.logits.astype(np.float32))
    items = [{"key": clip.key, "set": clip.set, "reference": clip.reference} for clip in clips]
    index = {"vocab": labels, "blank_id": blank_id, "items": items}
    (folder / "index.json").write_text(json.dumps(index), encoding="utf-8")
