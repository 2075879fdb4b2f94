"""Runs one CTC decoder package for the other benchmarks, under an interpreter that need not have captiond.

It takes a JSON request on each line of standard input, and answers on a line of standard output.
"""

import importlib.util
import json
import logging
import subprocess
import sys
import time
from pathlib import Path

from decoder_corpus import read_corpus

# The weights of the language model in every comparison.
ALPHA, BETA = 0.5, 1.0


class Peer:
    """A decoder in a process of its own, with a corpus and perhaps a language model loaded."""

    def __init__(self, python: str, package: str, corpus: Path, lm: Path | None) -> None:
        command = [python, __file__, package, str(corpus), *([str(lm)] if lm else [])]
        self._package = package
        try:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
        except OSError as error:
            raise SystemExit(
                f"cannot run {python}: {error.strerror}; see docs/programmers/decoder.md"
            ) from error

    def __enter__(self) -> "Peer":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        self._process.wait()

    def ask(self, **request: object):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        if not answer:
            raise SystemExit(f"{self._package} failed; its error is above")
        return json.loads(answer)


class AscendingSet(set):
    """Makes pyctcdecode try a frame's tokens in order, where it otherwise follows their hashes."""

    def __or__(self, other):
        return sorted(set.__or__(self, other))


def answers(decoder, logits, hotwords):
    beams = decoder.decode_beams(logits, hotwords=hotwords)
    return {
        "text": decoder.decode(logits, hotwords=hotwords),
        "beams": [
            [text, words, float(acoustic), float(combined)] for text, _, words, acoustic, combined in beams
        ],
    }


def cpu_seconds(decoder, method, inputs):
    start = time.process_time()
    for logits in inputs:
        getattr(decoder, method)(logits, beam_width=100)
    return time.process_time() - start


def serve(package: str, corpus: str, lm: str | None = None) -> None:
    logging.disable(logging.WARNING)
    labels, clips = read_corpus(Path(corpus))
    if importlib.util.find_spec(package) is None:
        sys.exit(f"{sys.executable} lacks {package}; see docs/programmers/decoder.md")
    decoder = importlib.import_module(package).build_ctcdecoder(labels, lm, alpha=ALPHA, beta=BETA)
    for request in map(json.loads, sys.stdin):
        if "method" in request:
            answer = cpu_seconds(decoder, request["method"], [clips[i].logits for i in request["clips"]])
        else:
            if package == "pyctcdecode":
                sys.modules["pyctcdecode.decoder"].set = AscendingSet if request.get("ascending") else set
            clip = clips[request["clip"]]
            answer = answers(decoder, clip.logits, clip.hotwords(labels) if request["hotwords"] else None)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
