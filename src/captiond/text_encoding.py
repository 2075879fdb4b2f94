"""Turns the bytes of a file that a person saved into text."""

from collections.abc import Iterable
from typing import NamedTuple

from charset_normalizer import from_bytes

LEGACY_ENCODING = "cp1252"
# Left to guess among all encodings, the library garbles short lists of names.
_ENCODINGS = ["utf_8", "utf_16", LEGACY_ENCODING]


class Decoded(NamedTuple):
    """A file's text, without its byte order mark.

    Attributes:
        ambiguous: The file is not Unicode. It was read as Windows-1252, but any other old encoding would
            have passed for that, so its letters may be wrong.
    """

    text: str
    ambiguous: bool


def decode_text(data: bytes) -> Decoded:
    """Read UTF-8, UTF-16 with a byte order mark, or Windows-1252.

    Raises:
        ValueError: It is none of these. The message names the remedy.
    """
    # The high threshold accepts text that looks like noise, as a list of symbols does.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False)
    # The library's own ranking can take a few UTF-8 symbols for Windows-1252.
    match = min(matches, key=lambda match: match.encoding == LEGACY_ENCODING, default=None)
    if match is None:
        raise ValueError("it is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8")
    return Decoded(str(match), ambiguous=match.encoding == LEGACY_ENCODING and not data.isascii())


def ambiguity_notice(words: Iterable[str]) -> str:
    """Quote the first word of an ambiguous file that may have been misread; "" if there is none."""
    example = next((word for word in words if not word.isascii()), None)
    if example is None:
        return ""
    return (
        f'The file is not Unicode, so it was read as Windows-1252, which gives "{example[:80]}". '
        "If that is wrong, save the file as UTF-8."
    )
