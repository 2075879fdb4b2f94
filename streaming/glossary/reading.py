"""Reads glossaries: `TERM [= SOUNDS LIKE, ...] [: WEIGHT]` on each line, typed or saved by a spreadsheet."""

import csv
import re
import unicodedata
from pathlib import Path

from captiond.decoder.scoring.terms import Term
from captiond.errors import UsageError

MAX_TERMS = 20_000
MAX_TERM_LETTERS = 100
MAX_BYTES = 1_000_000

DOCUMENT_MAGIC = (b"%PDF", b"{\\rtf", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
HEADINGS = {"glossary", "phrase", "phrases", "term", "terms", "vocabulary", "weight", "word", "words"}
NUMBER = r"[-+]?(?:\d+(?:[.,]\d+)?|\.\d+)"
# Between digits, a colon or comma belongs to the term: "John 3:16", "1,3-butadiene".
WEIGHT = re.compile(rf"(?:(?<!\d)[:,]|[:,]\s|[;\t])\s*(\"?)({NUMBER})\1$")
SEPARATOR = re.compile(r"[;\t]|(?<!\d),|,(?!\d)")
QUOTED = re.compile(r'"(?:[^"]|"")*"')
BULLET = re.compile(r"^(?:[-*\N{BULLET}\N{EN DASH}]|\d{1,5}[.)])\s+")


def read_glossary(path: Path) -> tuple[Term, ...]:
    """The terms of a file. Raises UsageError as `glossary_text` and `parse_glossary` do."""
    text = glossary_text(path)
    try:
        return parse_glossary(text)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def glossary_text(path: Path) -> str:
    """Read a glossary in whatever encoding it was saved.

    Raises:
        UsageError: The file cannot be read, is not text, or is too large.
    """
    from charset_normalizer import from_bytes

    try:
        if path.exists() and not path.is_file():
            raise UsageError(f"the glossary {path} is not a file; give a text file with a term on each line")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read the glossary {path}: {error.strerror}; check the path") from error
    if len(data) > MAX_BYTES:
        raise UsageError(f"the glossary {path} is over {MAX_BYTES:,} bytes; keep only this course's terms")
    # A list of odd names is too little to guess from freely, and looks like noise in any encoding.
    encodings = ["utf_16", "utf_16_le", "utf_16_be"] if b"\0" in data else ["utf_8", "utf_16", "cp1252"]
    text = from_bytes(data, cp_isolation=encodings, threshold=10).best()
    if text is None or "\0" in str(text) or data.startswith(DOCUMENT_MAGIC):
        raise UsageError(
            f"the glossary {path} is not plain text; save it as UTF-8, or draft one with `captiond glossary`"
        )
    return str(text)


def parse_glossary(text: str) -> tuple[Term, ...]:
    """The terms, in order and without exact repeats.

    Raises:
        UsageError: A line is wrong, or there are too many terms.
    """
    if len(text) > MAX_BYTES:
        raise UsageError(f"the glossary is over {MAX_BYTES:,} characters; keep only this course's terms")
    terms: dict[Term, None] = {}
    for number, line in enumerate(text.splitlines(), 1):
        try:
            found = _parse_line(line)
        except UsageError as error:
            raise UsageError(f"line {number}: {error}") from None
        if terms or not all(term.text.casefold() in HEADINGS for term in found):
            terms.update(dict.fromkeys(found))
        if len(terms) > MAX_TERMS:
            raise UsageError(f"the glossary has over {MAX_TERMS:,} terms; keep only this course's")
    return tuple(terms)


def _parse_line(line: str) -> list[Term]:
    if len(line) > 10 * MAX_TERM_LETTERS:
        raise UsageError("it is too long; put one term on each line")
    line = BULLET.sub("", _visible(line).strip(" \t,;"))
    if not line or line.startswith(("#", '"#', "sep=", "```")):
        return []
    line, weight = _take_weight(line)
    if QUOTED.fullmatch(line):  # One cell of a spreadsheet: its commas are the term's own.
        line, inner_weight = _take_weight(_unquote(line))
        weight = weight if inner_weight is None else inner_weight
    elif weight is None and "=" not in line:
        cells = _cells(line)
        if len(cells) > 1 and any(re.fullmatch(NUMBER, cell.strip()) for cell in cells):
            raise UsageError("it has a number among its terms; put the term first and its weight last")
        return [_term(cell) for cell in cells]
    name, _, sounds = line.partition("=")
    return [_term(_unquote(name.strip()), 1.0 if weight is None else weight, sounds)] if line else []


def _visible(line: str) -> str:
    """Drop byte order marks and control characters. Joiners stay, because some scripts spell with them."""
    line = unicodedata.normalize("NFC", line)
    return "".join(
        c if c.isprintable() or c in "\t\u200c\u200d" else " " if c.isspace() else "" for c in line
    )


def _take_weight(line: str) -> tuple[str, float | None]:
    match = WEIGHT.search(line)
    if match is None:
        return line, None
    return line[: match.start()].rstrip(" \t,;"), float(match[2].replace(",", "."))


def _cells(line: str) -> list[str]:
    cells = next(csv.reader([SEPARATOR.sub("\t", line)], delimiter="\t", skipinitialspace=True), [])
    return [cell.replace("\t", ",") for cell in cells if cell.strip()]


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if QUOTED.fullmatch(cell) else cell


def _term(name: str, weight: float = 1.0, sounds: str = "") -> Term:
    name, *forms = (" ".join(form.split()) for form in (name, *_cells(sounds.replace("=", ";"))))
    if not name:
        raise UsageError("there is no term before the = sign; write it as: Nguyen = win")
    if max(map(len, (name, *forms))) > MAX_TERM_LETTERS:
        raise UsageError(f"a term is over {MAX_TERM_LETTERS} characters; put one term on each line")
    return Term(name, weight, tuple(forms))
