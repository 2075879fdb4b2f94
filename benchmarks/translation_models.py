"""Checks Marian and T5 against transformers, int8 against float32, and what a language costs on a lecture.

Marian has seeded weights of the published size, and is made to write as many tokens as t5-small did.
Exits with 1 if a target is missed. Needs sacrebleu.
"""

import argparse
import json
import multiprocessing
import os
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from sacrebleu import corpus_chrf
from speech import add_speech_argument, list_clips

from captiond.models.decoder_tree import ROOT
from captiond.models.hub import open_checkpoint
from captiond.models.published import T5_SMALL
from captiond.models.translation.steps import TextTree
from captiond.streaming.translation.translator import Translators

sys.path.append(str(Path(__file__).parents[1]))
from tests.support import translation as support

MOST_CHRF_LOST, MOST_CORES, MOST_MB = 1.0, 0.12, 200
SENTENCE_WORDS = 20  # The lecture's transcript has no punctuation.


def t5_parity() -> bool:
    model, rows, same = support.load(T5_SMALL), support.t5_sentences(), 0
    for row in rows:
        tokens, _ = model.generate(*map(model.tokenizer.encode, (row["prefix"], row["text"])))
        same += model.tokenizer.decode(tokens) == row["translation"]
    print(f"t5-small, float32: {same} of {len(rows)} translations are transformers'")
    return same == len(rows)


def marian_parity(folder: Path) -> bool:
    expected, errors = np.load(support.FIXTURES / "marian.npz"), []
    for backend in ("onnx", "mlx"):
        logits = support.forced_logits(support.load(folder, backend), support.SOURCE, support.TARGET)
        errors.append(np.abs(logits[:, support.COLUMNS] - expected["logits"]).max())
        print(f"Marian at full size, {backend}: logits within {errors[-1]:.1e} of transformers'")
    return max(errors) < 1e-3


def int8_loss(pairs: list[dict]) -> bool:
    """The German has neither capitals nor punctuation, so neither counts."""

    def plain(text: str) -> str:
        return " ".join(re.findall(r"\w+", text.lower()))

    scores = {}
    for precision in ("float32", "int8"):
        translator = Translators(T5_SMALL, precision=precision).load("en", "de")
        written = [plain(translator.translate(pair["translation"])) for pair in pairs]
        scores[precision] = corpus_chrf(written, [[plain(pair["text"]) for pair in pairs]]).score
    print(f"chrF on {len(pairs)} pairs:", ", ".join(f"{name} {score:.2f}" for name, score in scores.items()))
    return scores["float32"] - scores["int8"] <= MOST_CHRF_LOST


def cost(name: str, sentences: list[str], lengths: list[int] | None) -> dict:
    """In a process of its own, which has the libraries that live captions would have loaded."""
    import captiond.models.backends.onnx.runtime
    import captiond.models.download  # noqa: F401

    process = psutil.Process()
    before = process.memory_info().rss
    if lengths is None:
        translator = Translators(name).load("en", "de")
    else:
        model = support.load(name, precision="int8")
    seconds, written = [], []
    for index, sentence in enumerate(sentences):
        began = time.process_time()
        if lengths is None:
            written.append(translator.translate(sentence))
        else:
            write_tokens(model, sentence, lengths[index])
        seconds.append(time.process_time() - began)
    return {"seconds": seconds, "written": written, "mb": (process.memory_info().rss - before) / 1e6}


def write_tokens(model, sentence: str, count: int) -> None:
    tree, node = TextTree(model.steps, model.tokenizer.encode(sentence)), ROOT
    for token in np.random.default_rng(list(sentence.encode())).integers(65_000, size=count + 1).tolist():
        (node,) = tree.extend([node], [token])
        tree.logits([node])


def report_cost(label: str, duration_s: float, *arguments) -> tuple[bool, list[str]]:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        result = pool.apply(cost, arguments)
    cores, slow = sum(result["seconds"]) / duration_s, np.percentile(result["seconds"], 95)
    print(
        f"{label}: {cores:.3f} of a core, {result['mb']:.0f} MB, 95% of sentences in {slow:.2f} CPU seconds"
    )
    return cores <= MOST_CORES and result["mb"] <= MOST_MB, result["written"]


def full_size_marian(folder: Path) -> Path:
    """With a tokenizer of the published size, made from T5's."""
    import sentencepiece

    support.write_random_marian(folder, support.MARIAN)
    original = open_checkpoint(T5_SMALL).folder / "spiece.model"
    for name in ("source.spm", "target.spm"):
        shutil.copyfile(original, folder / name)
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(original)).id_to_piece(list(range(32_000)))
    vocabulary = {piece + mark: 2 * id_ + len(mark) for id_, piece in enumerate(pieces) for mark in ("", "~")}
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_speech_argument(parser)
    parser.add_argument(
        "--only", nargs="+", choices=["parity", "int8", "cost"], default=["parity", "int8", "cost"]
    )
    parser.add_argument("--clips", type=int, default=3, help="how many of the lecture's passages")
    arguments = parser.parse_args()
    rows, passed = list_clips(arguments.speech), []
    pairs = [row for row in rows if row["set"] == "language-de"]
    lecture = [row for row in rows if row["set"] == "lecture-nptel"][: arguments.clips]
    if not (pairs and lecture) and arguments.only != ["parity"]:
        sys.exit(f"{arguments.speech} lacks the sets language-de and lecture-nptel; use --only parity")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CAPTIOND_CACHE_DIR"] = f"{scratch}/cache"
        marian = str(full_size_marian(Path(scratch).resolve()))
        if "parity" in arguments.only:
            passed += [t5_parity(), marian_parity(marian)]
        if "int8" in arguments.only:
            passed.append(int8_loss(pairs))
        if "cost" in arguments.only:
            shutil.rmtree(f"{scratch}/cache", ignore_errors=True)  # A conversion leaves some memory in use.
            words = " ".join(row["text"] for row in lecture).split()
            sentences = [
                " ".join(words[at : at + SENTENCE_WORDS]) for at in range(0, len(words), SENTENCE_WORDS)
            ]
            duration_s = sum(row["seconds"] for row in lecture)
            for label in ("t5-small, just converted", "t5-small"):
                within, written = report_cost(label, duration_s, T5_SMALL, sentences, None)
                passed.append(within)
            tokenizer = support.load(T5_SMALL, precision="int8").tokenizer
            lengths = [len(tokenizer.encode(text)) for text in written]
            for label in ("Marian, just converted", "Marian"):
                passed.append(report_cost(label, duration_s, marian, sentences, lengths)[0])
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
