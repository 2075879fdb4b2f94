"""Reads a list of labels by pyctcdecode's conventions."""

import re
from collections import Counter
from collections.abc import Sequence

from captiond.decoder.ctc.rules import Label
from captiond.errors import UsageError

BOUNDARY = "\N{LOWER ONE EIGHTH BLOCK}"
UNKNOWN = "\N{DOUBLE QUESTION MARK}"
UNKNOWN_PIECE = BOUNDARY + UNKNOWN + BOUNDARY


def is_subword(names: Sequence[str]) -> bool:
    return any(name.startswith((BOUNDARY, "##")) for name in names)


def read_labels(names: Sequence[str]) -> list[Label]:
    """One label per column. A list without a blank gets one at its end."""
    if not all(isinstance(name, str) for name in names):
        raise UsageError("labels must be strings; give the text of each column of the logits, in order")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise UsageError(f"the label {repeated[0]!r} is a duplicate; give each column its own")
    subword = is_subword(names)
    if subword and any(" " in name for name in names):
        raise UsageError(f"these subword labels contain a space; mark word boundaries with {BOUNDARY} only")
    texts = _pieces(names) if subword else _characters(names)
    if "" not in texts:
        texts.append("")
    symbols = {text: column for column, text in enumerate(texts)}
    return [_label(text, symbols[text]) for text in texts]


def _is_marker(name: str, meaning: str) -> bool:
    return name.startswith(("<", "[")) and re.fullmatch(rf".{meaning}[>\]]", name, re.IGNORECASE) is not None


def _resolve_markers(names: Sequence[str], unknown: str) -> list[str]:
    return ["" if _is_marker(name, "pad") else unknown if _is_marker(name, "unk") else name for name in names]


def _characters(names: Sequence[str]) -> list[str]:
    texts = _resolve_markers(names, UNKNOWN)
    for stand_in, meaning in (("|", " "), ("_", "")):
        if stand_in in texts and meaning not in texts:
            texts[texts.index(stand_in)] = meaning
    return texts


def _pieces(names: Sequence[str]) -> list[str]:
    if any(name.startswith("##") for name in names):
        names = [_from_wordpiece(name) for name in names]
    return _resolve_markers(names, UNKNOWN_PIECE)


def _from_wordpiece(name: str) -> str:
    """WordPiece marks the pieces that carry a word on, where SentencePiece marks those that start one."""
    if name.startswith("##") or name in ("", BOUNDARY, UNKNOWN_PIECE) or _is_marker(name, ".+"):
        return name.removeprefix("##")
    return BOUNDARY + name


def _label(text: str, symbol: int) -> Label:
    if text == " ":
        return Label("", symbol, opens_word=True)
    if text.startswith(BOUNDARY):
        letters = text[1:].removesuffix(BOUNDARY)
        return Label(letters, symbol, opens_word=True, breaks_next=text.endswith(BOUNDARY))
    return Label(text, symbol, silent=not text)
