"""Finding a phrase in a lecture, whatever its case, accents and punctuation, and across captions."""

import re
import sqlite3
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator

import msgspec

_ACCENTS = re.compile("[\u0300-\u036f]")
# These two signs tell C++ from C#.
_SEPARATORS = re.compile(r"[^\w+#]+")
# Where each caption begins in a lecture's folded text, and its number.
_Offsets = list[tuple[int, int]]


def fold(text: str) -> bytes:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return _SEPARATORS.sub(" ", unicodedata.normalize("NFC", bare)).strip().encode(errors="replace")


def index(database: sqlite3.Connection, lecture: str) -> None:
    text, offsets = _folded(database, lecture)
    database.execute(
        "REPLACE INTO search_texts VALUES (?, ?, ?)", (lecture, text, msgspec.msgpack.encode(offsets))
    )


def matches(database: sqlite3.Connection, lecture: str, phrase: bytes) -> Iterator[tuple[int, int]]:
    """Yield the numbers of the captions in which each match of a folded phrase begins and ends."""
    found = database.execute(
        "SELECT text, offsets FROM search_texts WHERE lecture = ?", (lecture,)
    ).fetchone()
    if found and phrase not in found[0]:
        return
    text, offsets = (
        (found[0], msgspec.msgpack.decode(found[1], type=_Offsets)) if found else _folded(database, lecture)
    )
    at = text.find(phrase)
    while at >= 0:
        first, last = (bisect_right(offsets, end, key=lambda o: o[0]) for end in (at, at + len(phrase) - 1))
        yield offsets[first - 1][1], offsets[last - 1][1]
        at = text.find(phrase, offsets[first][0]) if first < len(offsets) else -1


def _folded(database: sqlite3.Connection, lecture: str) -> tuple[bytes, _Offsets]:
    query = """
        SELECT seq, json_extract(event, '$.text') FROM finals
        WHERE lecture = ? AND json_extract(event, '$.kind') != 'gap' ORDER BY seq
    """
    text, offsets = bytearray(), []
    for seq, caption in database.execute(query, (lecture,)):
        if folded := fold(caption):
            offsets.append((len(text), seq))
            text += folded + b" "
    return bytes(text), offsets
