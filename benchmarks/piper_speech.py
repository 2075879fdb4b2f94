"""Writes a folder of speech: three Piper voices take turns at a short lecture that a model wrote."""

import argparse
from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice
from speech import RATE

VOICES = (
    "en/en_US/john/medium/en_US-john-medium.onnx",
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "en/en_GB/cori/high/en_GB-cori-high.onnx",
)
PARAGRAPHS = """
Last week we followed a river from its source to the sea. Today I want to ask why it never runs straight for
long. Suppose that one bank is a little softer than the other. The water wears it away, and a slight bend
appears. Now the current is faster on the outside of that bend, so it cuts deeper there, while sand settles on
the inside. The bend grows because it is a bend. Keep that idea in mind, since we shall meet it again.

Prices can behave in much the same way. When people expect bread to cost more next month, they buy flour now,
and the shelves begin to empty. The baker sees the queue and raises her price, which seems to prove everybody
right. Nobody has been foolish here. Each choice made good sense to the person who made it. Are there any
questions so far? Then let us look at what a central bank can do, and at what it cannot.

Your body has the opposite habit. If the blood grows too warm, vessels near the skin open, and you begin to
sweat. If it cools, they close, and your muscles shiver. The response always pushes against the change that
caused it. Engineers borrowed this trick for the steam engine, long before doctors had a name for it. For
Friday, please find one example of each kind from your own kitchen, and write half a page about it.
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for turn, (name, paragraph) in enumerate(zip(VOICES, PARAGRAPHS.strip().split("\n\n"), strict=True)):
        voice = PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", n) for n in (name, f"{name}.json")))
        for number, sentence in enumerate(" ".join(paragraph.split()).split(". ")):
            chunks = list(voice.synthesize(sentence.rstrip(".") + "."))
            samples = np.concatenate([chunk.audio_float_array for chunk in chunks])
            path = folder / f"{turn}-{number}.flac"
            soundfile.write(
                path, np.pad(soxr.resample(samples / 2, chunks[0].sample_rate, RATE), RATE // 6), RATE
            )
            path.with_suffix(".txt").write_text(sentence)


if __name__ == "__main__":
    main()
