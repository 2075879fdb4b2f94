"""Breaking text into lines, in scripts with and without spaces. Widths are in terminal cells."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from rich.cells import cell_len, chop_cells

# Thai, Lao, Myanmar, Khmer, then Chinese and Japanese with their punctuation. Korean has spaces.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u312f\u31f0-\u9fff\uf900-\ufaff\uff00-\uff9f"
    "\U00020000-\U0003ffff]"
)
# Beside closing brackets and combining marks: stops, small kana, and Thai vowels that follow a consonant.
_NEVER_FIRST = "!%,.:;?…‥、。・！％，．：；？～々ゝゞヽヾーぁぃぅぇぉっゃゅょゎァィゥェォッャュョヮะาำๅๆฯ"  # noqa: RUF001
_NEVER_LAST = "เแโใไ"


def may_break(before: str, after: str) -> bool:
    """Tell whether a line may end with `before`, and the next begin with `after`."""
    last, first = before[-1], after[0]
    if first == " " or first in _NEVER_FIRST or unicodedata.category(first) in ("Pe", "Mn", "Mc"):
        return False
    if last == " ":
        return True
    if last in _NEVER_LAST or unicodedata.category(last) in ("Ps", "Pi"):
        return False
    return unicodedata.category(first) != "Pf" and bool(_UNSPACED.search(last + first))


def width(text: str) -> int:
    """A full-width character counts double, and a combining mark or a space at the end not at all."""
    return cell_len(text.rstrip(" "))


def is_right_to_left(text: str) -> bool:
    """An Arabic sentence may begin with a name in Latin letters, so most of its letters decide."""
    directions = Counter(map(unicodedata.bidirectional, text))
    return directions["R"] + directions["AL"] > directions["L"]


def pieces(text: str, limit: int) -> list[str]:
    """Cut `text` wherever a line may break, and wherever it must. Joined, the pieces are `text` again."""
    cuts = [at for at in range(1, len(text)) if may_break(text[at - 1], text[at])]
    found = []
    for start, end in pairwise([0, *cuts, len(text)] if text else []):
        piece = text[start:end]
        bare = piece.rstrip(" ")
        *whole, rest = chop_cells(bare, limit) if width(bare) > limit else [bare]
        found += [*whole, rest + piece[len(bare) :]]
    return found


def wrap(text: str, limit: int) -> list[str]:
    """Fill lines of up to `limit` cells. Each keeps the spaces at its end."""
    lines: list[str] = []
    for piece in pieces(text, limit):
        if lines and width(lines[-1] + piece) <= limit:
            lines[-1] += piece
        else:
            lines.append(piece)
    return lines


def joined(parts: Iterable[str]) -> str:
    """Join lines or captions, with a space only where the script has spaces."""
    text = ""
    for part in filter(None, parts):
        unspaced = not text or (_UNSPACED.match(text[-1]) and _UNSPACED.match(part[0]))
        text += part if unspaced else f" {part}"
    return text
