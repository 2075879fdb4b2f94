"""Whisper's live word errors and word times, and what a glossary recovers, fed faster than speech.

Word times are compared where the clips list theirs. Needs whisper-normalizer.
"""

import argparse
import difflib
from collections import Counter
from pathlib import Path

import jiwer
import numpy as np
from speech import RATE, WHISPER_BASE, add_speech_argument, joined, list_clips, read_clips
from whisper_normalizer.english import EnglishTextNormalizer

from captiond.protocol import Final, Word
from captiond.streaming.glossary.reading import read_glossary
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import load_recogniser
from captiond.streaming.text.word_errors import plain_words


def normalised_error_rate(said: str, heard: str) -> float:
    """In percent, with "Mr. 21" equal to "mister twenty one"."""
    return round(100 * jiwer.wer(*map(EnglishTextNormalizer(), (said, heard))), 2)


def end_errors(rows: list[dict], clips, heard: list[Word]) -> np.ndarray:
    """Seconds between each correct word's end and the listed one."""
    listed, offset = [], 0.0
    for clip in clips:
        row = next(row for row in rows if row["id"] == clip.id)
        listed += [(text, offset + end) for text, _, end, *_ in row.get("words", ())]
        offset += len(clip.samples) / RATE
    texts = (
        [" ".join(plain_words(text)) for text in each]
        for each in ([t for t, _ in listed], [w.text for w in heard])
    )
    blocks = difflib.SequenceMatcher(None, *texts, autojunk=False).get_matching_blocks()
    return np.abs([heard[b + at].end - listed[a + at][1] for a, b, size in blocks for at in range(size)])


def count_terms(terms, text: str) -> Counter:
    spaced = f" {'  '.join(plain_words(text))} "
    return Counter({term.text: spaced.count(f" {'  '.join(plain_words(term.text))} ") for term in terms})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_speech_argument(parser)
    parser.add_argument("--set", default="lecture-nptel")
    parser.add_argument("--seconds", type=float, default=np.inf)
    parser.add_argument("--model", default=WHISPER_BASE)
    parser.add_argument("--latency", default="balanced")
    parser.add_argument("--glossary", type=Path, help="caption a second time, with these terms")
    arguments = parser.parse_args()
    clips = read_clips(arguments.speech, arguments.set, arguments.seconds)
    lecture = joined(clips)
    recogniser = load_recogniser(
        RecognitionOptions(arguments.model, latency=arguments.latency, language="en")
    )

    def caption(terms) -> tuple[list[Word], str]:
        stream = recogniser.stream(terms)
        finals = [
            event for event in stream.feed(lecture.samples) + stream.finish() if isinstance(event, Final)
        ]
        text = " ".join(final.text for final in finals)
        print(f"{len(terms)} terms: wer {normalised_error_rate(lecture.text, text)}")
        return [word for final in finals for word in final.words], text

    words, plain = caption(())
    if len(errors := end_errors(list_clips(arguments.speech), clips, words)):
        print(f"word ends: median {np.median(errors):.3f} s, 90% within {np.percentile(errors, 90):.3f} s")
    if arguments.glossary:
        terms = read_glossary(arguments.glossary)
        said, before, after = (count_terms(terms, text) for text in (lecture.text, plain, caption(terms)[1]))
        missed, still_missed = said - before, said - after
        print(
            f"terms said {said.total()}, missed {missed.total()}, recovered {(missed - still_missed).total()}"
        )
        print(f"still missed: {dict(still_missed)}\nfalse hits: {dict(after - said - (before - said))}")


if __name__ == "__main__":
    main()
