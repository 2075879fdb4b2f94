"""Keeps Chinese in one script. Whisper has one language for both, and drifts between them."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

from captiond.streaming.languages import primary

_TRADITIONAL = {"Hant", "TW", "HK", "MO"}
_AFTER_HAN = re.compile("(?<=[\u3400-\u9fff])[,?!]")
_FULL_WIDTH = {",": "\uff0c", "?": "\uff1f", "!": "\uff01"}


def in_script(texts: Sequence[str], code: str) -> list[str]:
    """The texts of a run of tokens, in the script of this language code."""
    if primary(code) not in ("zh", "cmn", "yue"):
        return list(texts)
    subtags = set(code.split("-"))
    traditional = "Hans" not in subtags and bool(subtags & {*_TRADITIONAL, "yue"})
    converter = _converter("s2t" if traditional else "t2s")
    # Converted together, since some characters depend on their neighbours. Their number stays the same.
    whole = converter.convert("".join(texts))
    whole = _AFTER_HAN.sub(lambda mark: _FULL_WIDTH[mark[0]], whole)
    return [whole[start:stop] for start, stop in pairwise([0, *accumulate(map(len, texts))])]


@cache
def _converter(direction: str) -> Any:
    from opencc import OpenCC

    return OpenCC(direction)
