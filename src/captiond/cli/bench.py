"""`captiond bench`: how well live captions would run on this computer."""

import resource
import sys
from json import dumps
from pathlib import Path
from typing import Annotated

import numpy as np
from charset_normalizer import from_path
from cyclopts import Parameter

from captiond.errors import CaptiondError
from captiond.progress import progress
from captiond.sample import LECTURE
from captiond.streaming.audio.media import duration_seconds, read_audio
from captiond.streaming.glossary.reading import read_glossary
from captiond.streaming.measure import Measurement
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import load_recogniser

_MEANINGS = {
    "audio_s": "seconds of audio",
    "wer": "word errors, in percent",
    "settled_p50": "seconds from a word's end until it stops changing: median",
    "settled_p95": "the same, 95th percentile",
    "erasure": "words taken back from the screen, per word",
    "cpu": "cores in use",
    "rss_mb": "peak memory, in megabytes",
}


def bench(
    files: list[Path] | None = None,
    /,
    *,
    json: bool = False,
    recognition: Annotated[RecognitionOptions | None, Parameter(name="*")] = None,
) -> None:
    """Measure word errors, delay, flicker, CPU and memory of live captions on this computer.

    Args:
        files: Recordings; by default the bundled lecture. Word errors are counted against NAME.txt, if that
            lies beside the recording.
        json: Print one JSON object.
    """
    options = recognition or RecognitionOptions()
    recordings = [(file, _transcript_of(file)) for file in files or [LECTURE]]
    terms = read_glossary(options.glossary) if options.glossary else ()
    recogniser = load_recogniser(options)
    totals = Measurement()
    for file, transcript in recordings:
        with progress(f"Captioning {file.name}"):
            totals.add(recogniser.stream(terms), read_audio(file), transcript)

    figures = _figures(totals)
    if json:
        print(dumps({"model": recogniser.description} | figures))
        return
    print(recogniser.description)
    for name, value in figures.items():
        print(f"{name:12}{'-' if value is None else f'{value:g}':>8}  {_MEANINGS[name]}")


def _transcript_of(recording: Path) -> str | None:
    duration_seconds(recording)  # A bad file should not wait for a model to load.
    path = recording.with_suffix(".txt")
    if not path.exists():
        print(f"There is no {path}, so word errors are not counted for {recording.name}.", file=sys.stderr)
        return None
    try:
        return str(from_path(path).best() or "")
    except OSError as error:
        raise CaptiondError(f"cannot read {path}: {error.strerror}; check its permissions") from None


def _figures(totals: Measurement) -> dict[str, float | None]:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    heard = len(totals.delays)
    median, late = np.percentile(totals.delays, [50, 95]).round(2).tolist() if heard else (None, None)
    return {
        "audio_s": round(totals.seconds),
        "wer": round(100 * totals.errors / totals.words_said, 2) if totals.words_said else None,
        "settled_p50": median,
        "settled_p95": late,
        "erasure": round(totals.erased / heard, 2) if heard else None,
        "cpu": round(totals.cpu_seconds / totals.seconds, 2),
        "rss_mb": round(peak),
    }
