"""Seeded cases for the pyctcdecode interface, and the recorder of pyctcdecode's answers to them.

pyctcdecode needs NumPy 1, so run this file under a Python that has it and KenLM to record the answers again.
"""

import itertools
import json
import logging
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

ANSWERS = Path(__file__).with_name("parity_answers.json")
NGRAMS = Path(__file__).parents[2] / "fixtures" / "ngrams"
LETTERS = "aehstw"
RUNS = ["".join(run) for size in (1, 2, 3, 4) for run in itertools.product(LETTERS, repeat=size)]
SENTENCE = "we see the sea heats the wet sheet thesewaste a tea that east"

VOCABULARIES = {
    "characters": [*LETTERS, "'", " "],
    "wav2vec2": ["<pad>", "<s>", "</s>", "<unk>", "|", *LETTERS],
    "underscore": [" ", *LETTERS, "_"],
    "two-blanks": ["", " ", *LETTERS, "[PAD]"],
    "sentencepiece": ["<unk>", "▁", *RUNS[:12], *("▁" + run for run in RUNS[:12]), "▁the", "_"],
    "wordpiece": ["[PAD]", "[UNK]", "[CLS]", *RUNS[:12], "the", *("##" + run for run in RUNS[:12])],
    "1024-pieces": ["<unk>", "▁", *RUNS[:511], *("▁" + run for run in RUNS[:511])],
}
ARPA = {"kenlm_model_path": str(NGRAMS / "lecture.arpa")}
HOTWORDS = {"hotwords": ["sheet", "she", "wet sea", "thesewaste", " "], "hotword_weight": 4.0}
# What to build the decoder with, and what to decode with.
SETTINGS = {
    "plain": ({}, {}),
    "hotwords": ({}, HOTWORDS),
    "arpa": (ARPA, {}),
    "arpa-hotwords": (ARPA, HOTWORDS),
    "tight": ({}, {"beam_width": 3, "beam_prune_logp": -2.5, "token_min_logp": -0.7}),
    "history": (ARPA | {"unk_score_offset": -1.0}, {"prune_history": True, "beam_width": 30}),
    "weights": (ARPA | {"alpha": 1.3, "beta": 4.0, "unk_score_offset": -2.0, "lm_score_boundary": False}, {}),
    "unigrams": (ARPA | {"unigrams": ["the", "tea", "sheet", "absent"], "unk_score_offset": -2.0}, {}),
    "binary": ({"kenlm_model_path": str(NGRAMS / "lecture.probing"), "unk_score_offset": -2.0}, {}),
}
BEAMS_RECORDED = 4


@dataclass(frozen=True)
class Case:
    name: str
    seed: int
    labels: list = field(repr=False)
    build: dict
    decode: dict

    def logits(self):
        """Noise, with a few words of the sentence standing out of it."""
        random = np.random.RandomState(self.seed)  # Unlike Generator, it is the same in every NumPy.
        blanks = [label for label in ("", "<pad>", "[PAD]") if label in self.labels]
        if "_" in self.labels and "▁" not in self.labels:
            blanks.append("_")
        labels = self.labels if blanks else [*self.labels, ""]
        path = []
        for word in SENTENCE.split()[self.seed % 10 :][:4]:
            for label in self._spell(word):
                path += [label] * random.randint(1, 3) + [(blanks or [""])[0]] * random.randint(2)
        path = path[: len(path) - self.seed % 3]
        logits = random.normal(0, 1.5, (len(path), len(labels)))
        logits[range(len(path)), [labels.index(label) for label in path]] += 1.5 * np.log(len(labels)) + 1
        return logits.astype(np.float32)

    def _spell(self, word):
        if "▁" in self.labels:
            return ["▁" + word[0], *word[1:]] if len(word) % 2 else ["▁", *word]
        if "##a" in self.labels:
            return [word[0], *("##" + letter for letter in word[1:])]
        return [*word, " " if " " in self.labels else "|"]

    def answer(self, build_ctcdecoder):
        decoder, logits = build_ctcdecoder(self.labels, **self.build), self.logits()
        beams = decoder.decode_beams(logits, **self.decode)
        return {
            "text": decoder.decode(logits, **{k: v for k, v in self.decode.items() if k != "prune_history"}),
            "count": len(beams),
            "beams": [
                [text, [[word, *frames] for word, frames in words], round(float(a), 6), round(float(b), 6)]
                for text, _, words, a, b in beams[: BEAMS_RECORDED - 1] + beams[-1:]
            ],
        }


CASES = [
    Case(f"{vocabulary}/{setting}", seed, VOCABULARIES[vocabulary], *SETTINGS[setting])
    for seed, (vocabulary, setting) in enumerate(itertools.product(VOCABULARIES, SETTINGS))
]


class AscendingSet(set):
    """Makes pyctcdecode try a frame's tokens in order, where it otherwise follows their hashes."""

    def __or__(self, other):
        return sorted(set.__or__(self, other))


def record():
    import pyctcdecode

    logging.disable(logging.WARNING)
    native = {case.name: case.answer(pyctcdecode.build_ctcdecoder) for case in CASES}
    sys.modules["pyctcdecode.decoder"].set = AscendingSet
    ascending = {case.name: case.answer(pyctcdecode.build_ctcdecoder) for case in CASES}
    ties = [name for name in native if native[name] != ascending[name]]
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(answer)}" for name, answer in ascending.items())
    ANSWERS.write_text(
        f'{{"version": 1, "token_order_ties": {json.dumps(ties)}, "answers": {{\n{lines}\n}}}}\n'
    )
    print(f"recorded {len(CASES)} cases, of which {len(ties)} depend on token order")


if __name__ == "__main__":
    record()
