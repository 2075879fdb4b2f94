"""A checkpoint's pieces as text."""

import re
from collections.abc import Sequence

from captiond.decoder._types import Alphabet

# Such as <unk>, <en-US>, <|nospeech|> and <EOU>, which the model may emit but nobody said.
_MARKER = re.compile(r"<[^<>\s]+>")


def make_alphabet(pieces: Sequence[str], blank: int) -> Alphabet:
    texts = ["" if _MARKER.fullmatch(piece) else piece.replace("▁", " ") for piece in pieces]
    texts[blank] = ""
    return Alphabet(tuple(texts), blank)
