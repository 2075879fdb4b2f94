"""Word errors of live captions beside the same model's on the same audio as a file, for each set of speech.

Exits with 1 if live is worse anywhere by more than a point and more than a tenth. `Apart` is how far the two
texts differ, which shows a change sooner than the errors do. Delays leave out the time to compute.
"""

import argparse
import sys
import time
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import jiwer
import numpy as np
from conditions import CONDITIONS
from live_rules import RULES
from speech import RATE, WAV2VEC2, WHISPER_BASE, joined, list_clips, read_clips, speech_folder
from whisper_normalizer.basic import BasicTextNormalizer
from whisper_normalizer.english import EnglishTextNormalizer

from captiond.protocol import Final
from captiond.streaming.measure import Measurement, Screen
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import load_recogniser

_PACKET = 512
_COLUMNS = "Model", "Speech", "Words", "File", "Live", "Apart", "Settled", "95%", "Erasure", "Cores"


def language_of(name: str) -> str:
    return name.removeprefix("language-") if name.startswith("language-") else "en"


def words_of(text: str, language: str) -> list[str]:
    text = (EnglishTextNormalizer() if language == "en" else BasicTextNormalizer())(text)
    return list(text.replace(" ", "")) if language in ("zh", "ja", "th") else text.split()


def error_rate(said: list[str], heard: list[str]) -> float:
    return 100 * jiwer.wer(" ".join(said), " ".join(heard))


@cache
def recogniser(model: str):
    return load_recogniser(RecognitionOptions(model))


def live(stream, samples: np.ndarray) -> tuple[str, Measurement]:
    totals, texts, began = Measurement(seconds=len(samples) / RATE), [], time.process_time()
    screen = Screen(totals)
    for at in range(0, len(samples) + _PACKET, _PACKET):
        for event in stream.feed(samples[at : at + _PACKET]) if at < len(samples) else stream.finish():
            screen.show(event, (at + _PACKET) / RATE)
            texts += [event.text] if isinstance(event, Final) else []
    totals.cpu_seconds = time.process_time() - began
    return " ".join(texts), totals


def compare(arguments, model: str, folder: Path, name: str, condition: str) -> bool:
    language, clips = language_of(name), read_clips(folder, name, arguments.seconds)
    samples, said = CONDITIONS[condition](clips, folder), words_of(joined(clips).text, language)
    finals = recogniser(model).transcribe([samples], language=language)
    from_file, met = words_of(" ".join(final.text for final in finals), language), True
    for rule in [None, *arguments.without]:
        with RULES[rule] if rule else nullcontext():
            text, totals = live(recogniser(model).stream(language=language), samples)
        heard = words_of(text, language)
        rates = error_rate(said, from_file), error_rate(said, heard), error_rate(from_file, heard)
        missed = rates[1] > rates[0] + max(1, rates[0] / 10)
        met &= bool(rule) or not missed
        costs = totals.erased / max(1, len(heard)), totals.cpu_seconds / totals.seconds
        row(
            model.rpartition("/")[2] + (f" without {rule}" if rule else ""),
            f"{name}, {condition}" + " (missed)" * missed,
            str(len(said)),
            *(f"{rate:.1f}" for rate in rates),
            *(f"{figure:.2f}" for figure in (*np.percentile(totals.delays, [50, 95]), *costs)),
        )
    return met


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=speech_folder, metavar="SPEECH", help="folders of speech")
    parser.add_argument("--models", nargs="+", default=[WHISPER_BASE, WAV2VEC2])
    parser.add_argument("--sets", nargs="+", help="by default, all that the model has the language for")
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=list(CONDITIONS))
    parser.add_argument("--seconds", type=float, default=300, help="about how much of each set")
    parser.add_argument("--without", nargs="+", choices=RULES, default=[], help="also run without each")
    arguments = parser.parse_args()
    sets = {clip["set"]: folder for folder in arguments.folders for clip in list_clips(folder)}
    row(*_COLUMNS)
    row(*["---"] * len(_COLUMNS))
    met = [
        compare(arguments, model, sets[name], name, condition)
        for model in arguments.models
        for name in arguments.sets or sets
        for condition in arguments.conditions
        if language_of(name) in recogniser(model).model.languages
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
