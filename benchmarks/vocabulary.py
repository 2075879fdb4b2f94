"""Measures what a language model and a glossary do to word errors, on real speech, from files and live.

The glossary is the rare words of the transcripts: longer than four letters, and with a unigram log10
probability below -6.3 or none. The irrelevant terms are other words as rare, drawn from the language model.
The encoder runs once, and its steps are replayed for each search.
"""

import argparse
import pickle
import random
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import jiwer
from speech import WAV2VEC2, Clip, add_speech_argument, joined, plain_words, read_clips

from captiond.decoder.scoring.language_model import LanguageModel
from captiond.decoder.scoring.terms import Term
from captiond.protocol import Final
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import load_recogniser
from captiond.streaming.recording import read_words
from captiond.streaming.stream import Stream
from captiond.streaming.text.words import join_words

RARE_LOG10 = -6.3
IRRELEVANT_TERMS = 500


class Replay:
    """A model whose encoder gives the steps on `tape`, and records them first if the tape is empty."""

    def __init__(self, model, tape: list) -> None:
        self.alphabet, self.frame_samples, self.transducer = (
            model.alphabet,
            model.frame_samples,
            model.transducer,
        )
        self._model, self._tape = model, tape

    def encoder(self, pace, language=None):
        self._encoder = None if self._tape else self._model.encoder(pace)
        self._playing = iter(self._tape)
        return self

    def feed(self, samples):
        return self._call("feed", samples)

    def settle(self):
        return self._call("settle")

    def finish(self):
        return self._call("finish")

    def _call(self, name, *samples):
        signature = (name, *(float(block.sum()) for block in samples))
        if self._encoder:
            self._tape.append((signature, getattr(self._encoder, name)(*samples)))
            return self._tape[-1][1]
        recorded, steps = next(self._playing)
        if recorded != signature:
            raise SystemExit("the stream asks for other audio than was recorded; delete the --tapes file")
        return steps


@dataclass(frozen=True)
class Recording:
    """A clip to transcribe as a file, or all the clips of a set, end to end, to caption live."""

    key: str
    clip: Clip
    live: bool

    def heard(self, setup, tapes: dict) -> str:
        audio = self.clip.samples
        setup = replace(setup, model=Replay(setup.model, tapes.setdefault(self.key, [])))
        if not self.live:
            return join_words(read_words(setup, [audio]))
        stream = Stream(setup, "balanced")
        return " ".join(
            event.text for event in stream.feed(audio) + stream.finish() if isinstance(event, Final)
        )


def recordings(name: str, clips: list[Clip], *, live: bool) -> list[Recording]:
    if live:
        return [Recording(name, joined(clips), live)]
    return [Recording(f"{name} {index}", clip, live) for index, clip in enumerate(clips)]


def glossaries(arpa: Path, clips: list[Clip]) -> tuple[list[str], list[str]]:
    with arpa.open() as file:
        lines = [line.split() for line in iter(file.readline, "\\2-grams:\n") if line.startswith("-")]
    log10 = {line[1].lower(): float(line[0]) for line in lines}
    spoken = {word for clip in clips for word in plain_words(clip.text)}
    rare = {word for word in spoken | set(log10) if len(word) > 4 and log10.get(word, -99) < RARE_LOG10}
    unspoken = sorted(word for word in rare - spoken if word.isalpha())
    return sorted(rare & spoken), random.Random(0).sample(unspoken, IRRELEVANT_TERMS)


def tally(reference: str, heard: str, terms: list[str]) -> Counter:
    """A term is recalled where it aligns with itself, and is a false hit anywhere else."""
    said, shown = plain_words(reference), plain_words(heard)
    result = jiwer.process_words(" ".join(said), " ".join(shown))
    matches = [chunk for chunk in result.alignments[0] if chunk.type == "equal"]
    recalled = sum(
        word in terms for chunk in matches for word in said[chunk.ref_start_idx : chunk.ref_end_idx]
    )
    return Counter(
        words=len(said),
        errors=result.substitutions + result.deletions + result.insertions,
        spoken=sum(word in terms for word in said),
        recalled=recalled,
        false=sum(word in terms for word in shown) - recalled,
    )


def searches(greedy, language_model, rare: list[str], irrelevant: list[str]) -> dict:
    beam = replace(greedy, decoding=greedy.spare_beam)
    trigram = replace(beam, language_model=language_model)
    return {
        "greedy": (greedy, []),
        "beam": (beam, []),
        "rare words": (beam, rare),
        "irrelevant terms": (beam, irrelevant),
        "trigram": (trigram, []),
        "trigram, rare words": (trigram, rare),
        "trigram, irrelevant terms": (trigram, irrelevant),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lm", type=Path, help="the Sphinx trigram, as an ARPA file")
    add_speech_argument(parser, "--speech")
    parser.add_argument("--sets", nargs="+", default=["clean", "other"])
    parser.add_argument("--model", default=WAV2VEC2)
    parser.add_argument("--precision", default="auto", choices=["auto", "float32", "int8"])
    parser.add_argument("--tapes", type=Path, help="keep the encoder's steps in this file between runs")
    args = parser.parse_args()

    sets = {name: read_clips(args.speech, name) for name in args.sets}
    rare, irrelevant = glossaries(args.lm, [clip for clips in sets.values() for clip in clips])
    tapes = pickle.loads(args.tapes.read_bytes()) if args.tapes and args.tapes.exists() else {}
    trigram = LanguageModel(args.lm)
    for live in (True, False):
        greedy = load_recogniser(RecognitionOptions(args.model, precision=args.precision), live=live).setup()
        for label, (setup, terms) in searches(greedy, trigram, rare, irrelevant).items():
            setup, counts = (
                setup.with_terms([Term(term) for term in terms]),
                {name: Counter() for name in args.sets},
            )
            for name in args.sets:
                for recording in recordings(name, sets[name], live=live):
                    counts[name] += tally(recording.clip.text, recording.heard(setup, tapes), terms or rare)
            total = sum(counts.values(), Counter())
            print(
                f"{'live' if live else 'file'} {label:26}",
                *(f"{name} {100 * count['errors'] / count['words']:5.2f}%" for name, count in counts.items()),
                f"recalled {total['recalled']}/{total['spoken']}, false hits {total['false']}",
                sep="  ",
                flush=True,
            )
            if args.tapes:
                args.tapes.write_bytes(pickle.dumps(tapes))


if __name__ == "__main__":
    main()
