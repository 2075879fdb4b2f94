"""Word errors in the conditions of real rooms, live against each clip decoded whole; and what int8 costs.

Exits with 1 if live is worse than whole by more than 15% or 1 point, if more than four words of clean speech
are lost in a row, if music or noise gives a word, or if int8 costs more than 0.3 points.
"""

import argparse
import sys
from pathlib import Path

import jiwer
import numpy as np
from speech import (
    RATE,
    WAV2VEC2,
    add_speech_argument,
    error_rate,
    joined,
    plain_words,
    read_clips,
    read_sounds,
    room_noise,
)

from captiond import from_pretrained
from captiond.protocol import Final

# The folder of other sounds that a check needs.
NEEDS = {"reverberant": "rir", "noisy": "noise", "sounds": "noise"}


def degrade(samples: np.ndarray, condition: str, speech: Path) -> np.ndarray:
    if condition == "reverberant":
        response, *_ = read_sounds(speech / "rir").values()
        response = response[max(0, np.abs(response).argmax() - 16) :]
        size = 1 << (len(samples) + len(response)).bit_length()
        wet = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(response, size))[: len(samples)]
        samples = wet * samples.std() / wet.std()
    elif condition == "noisy":
        noise = np.resize(room_noise(speech), len(samples))
        samples = samples + noise * samples.std() / noise.std() * 10 ** (-10 / 20)
    elif condition == "quiet":
        samples = samples * 10 ** (-35 / 20)
    elif condition == "clipped":
        samples = samples * 10
    return (np.clip(samples, -1, 1) * 32_767).round().astype(np.int16)


def live(model, samples: np.ndarray) -> str:
    stream = model.stream()
    return " ".join(e.text for e in stream.feed(samples) + stream.finish() if isinstance(e, Final))


def longest_loss(said: str, heard: str) -> int:
    (runs,) = jiwer.process_words(" ".join(plain_words(said)), " ".join(plain_words(heard))).alignments
    return max((run.ref_end_idx - run.ref_start_idx for run in runs if run.type == "delete"), default=0)


def room(arguments, condition: str) -> bool:
    model = from_pretrained(arguments.model)
    clips = read_clips(arguments.speech, arguments.set, arguments.seconds)
    lecture = joined(clips)
    samples = degrade(lecture.samples, condition, arguments.speech)
    parts = np.split(samples, np.cumsum([len(clip.samples) for clip in clips])[:-1])
    whole = error_rate(lecture.text, " ".join(model.transcribe(part).text for part in parts))
    heard = live(model, samples)
    streamed, lost = error_rate(lecture.text, heard), longest_loss(lecture.text, heard)
    print(f"{condition}, {len(samples) // RATE} s: whole {whole}, live {streamed}, most lost in a row {lost}")
    return streamed <= whole + max(1, 0.15 * whole) and (condition != "clean" or lost <= 4)


def no_speech(arguments) -> bool:
    model = from_pretrained(arguments.model)
    sounds = read_sounds(arguments.speech / "noise")
    words = {name: len(f"{live(model, x)} {model.transcribe(x).text}".split()) for name, x in sounds.items()}
    print(f"words from sounds, live and whole: {words}")
    return not any(words.values())


def precision(arguments) -> bool:
    clips, rates = read_clips(arguments.speech, arguments.set), {}
    for name in ("float32", "int8"):
        model = from_pretrained(arguments.model, backend="onnx", precision=name)
        heard = " ".join(model.transcribe(clip.samples).text for clip in clips)
        rates[name] = error_rate(joined(clips).text, heard)
    print(f"all of {arguments.set}, whole: {rates}")
    return rates["int8"] - rates["float32"] <= 0.3


def main() -> None:
    rooms, others = (
        ("clean", "reverberant", "noisy", "quiet", "clipped"),
        {"sounds": no_speech, "int8": precision},
    )
    parser = argparse.ArgumentParser(description=__doc__)
    add_speech_argument(parser)
    parser.add_argument("--set", default="clean")
    parser.add_argument("--model", default=WAV2VEC2)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--only", nargs="+", choices=[*rooms, *others], default=[*rooms, *others])
    arguments = parser.parse_args()
    met = []
    for name in arguments.only:
        if name in NEEDS and not read_sounds(arguments.speech / NEEDS[name]):
            print(f"{name}: not measured, since there are no recordings in {arguments.speech / NEEDS[name]}")
        else:
            met.append(others[name](arguments) if name in others else room(arguments, name))
    sys.exit(not (met and all(met)))


if __name__ == "__main__":
    main()
