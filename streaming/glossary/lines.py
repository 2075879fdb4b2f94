"""The lines of a glossary.

`TERM [= SOUNDS LIKE, ...] [: WEIGHT] [| LANGUAGE: TRANSLATION]...`, or terms with commas between them.
"""

import csv
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from captiond.decoder.scoring.terms import Term
from captiond.errors import UsageError
from captiond.streaming.languages import normalise

MAX_TERM_LETTERS = 200
LANGUAGE = r"(?i:[a-z]{2,3}(?:[-_][a-z]{4})?(?:[-_](?:[a-z]{2}|[0-9]{3}))?)"

_NUMBER = r"[-+]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
# What spreadsheets and scripts write where they have no number: n/a, NaN, #DIV/0!, Err:502.
_NO_NUMBER = r"(?i:n/a|nan|#[\w/]+[!?]?|err:\d+)"
# Between digits, a colon or comma belongs to the term: "John 3:16", "1,3-butadiene".
_WEIGHT = re.compile(rf"(?:(?<!\d)[:,]|[:,]\s|[;\t])\s*(\"?)({_NUMBER}|{_NO_NUMBER})\1$")
_SEPARATOR = re.compile(r"[;\t]|(?<!\d),|,(?!\d)")
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_LITERAL = re.compile(r"`([^`]+)`\s*(?:=(.*))?")
# Other bars belong to the term: "P(A | B)", "a | bc: 2".
_TRANSLATION = re.compile(rf"\|\s*({LANGUAGE}|\*)\s*:(?!\s*{_NUMBER}$)([^|`]*)$", re.ASCII)
_BULLET = re.compile(r"^(?:[-*\N{BULLET}\N{EN DASH}]|\d{1,5}[.)])\s+")


def visible(line: str) -> str:
    """Drop byte order marks and control characters. Joiners stay, because some scripts spell with them."""
    line = unicodedata.normalize("NFC", line)
    if line.isprintable():
        return line
    return "".join(
        c if c.isprintable() or c in "\t\u200c\u200d" else " " if c.isspace() else "" for c in line
    )


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", '"#', "sep=", "```"))


def read_weight(cell: str) -> float | None:
    """The weight that a cell gives, which is 1 if it marks a missing number; None if it holds other text."""
    cell = unicodedata.normalize("NFKC", cell)  # East Asian keyboards type digits of their own.
    if re.fullmatch(_NUMBER, cell):
        return float(cell.replace(",", "."))
    return 1.0 if re.fullmatch(_NO_NUMBER, cell) else None


def parse_line(line: str) -> list[Term]:
    """The terms on a `visible` line. Raises UsageError if it is wrong."""
    if len(line) > 10 * MAX_TERM_LETTERS:
        raise UsageError("it is too long; put one term on each line")
    line = _BULLET.sub("", line.strip(" \t,;"))
    if not line or is_comment(line):
        return []
    line, translations = take_translations(line)
    if translations:
        return [with_translations(parse_entry(line), translations)]
    rest, weight = _take_weight(line)
    if _QUOTED.fullmatch(rest):  # One cell of a spreadsheet: its commas are the term's own.
        return [parse_entry(_unquote(rest), weight)]
    if weight is not None or "=" in line or _LITERAL.fullmatch(line):
        return [parse_entry(rest, weight)] if rest else []
    cells = split_cells(line)
    words = [cell for cell in cells if not re.fullmatch(_NUMBER, cell)]
    if 0 < len(words) < len(cells):  # A spreadsheet's row, whose weight is not in the last column.
        return [parse_entry(words[0], read_weight(next(cell for cell in cells if cell not in words)))]
    return [_term(cell) for cell in cells]


def parse_entry(entry: str, weight: float | None = None, sounds: str = "") -> Term:
    """One term, with any weight and sounds that stand beside it. Raises UsageError if it is wrong."""
    if weight is None:
        entry, weight = _take_weight(entry)
    if literal := _LITERAL.fullmatch(entry):
        name, own_sounds = literal.groups("")
    else:
        name, _, own_sounds = entry.partition("=")
        name = _unquote(name.strip())
    return _term(name, 1.0 if weight is None else weight, f"{own_sounds};{sounds}")


def take_translations(line: str) -> tuple[str, list[tuple[str, str]]]:
    """The line without the translations at its end, and those."""
    entry = _unquote(line)
    found: list[tuple[str, str]] = []
    while match := _TRANSLATION.search(entry):
        found.insert(0, (match[1], match[2]))
        entry = entry[: match.start()].rstrip()
    return (entry if found else line), found


def with_translations(term: Term, translations: Iterable[tuple[str, str]]) -> Term:
    """Raises UsageError if one is empty or too long."""
    given = dict(term.translations)
    for code, text in translations:
        if not 0 < len(text := " ".join(text.split())) <= MAX_TERM_LETTERS:
            raise UsageError(
                f"the translation after {code!r} is empty or over {MAX_TERM_LETTERS} characters; "
                "write it as: entropy | de: Entropie"
            )
        given[code if code == "*" else normalise(code)] = text
    return replace(term, translations=tuple(given.items()))


def split_cells(line: str) -> list[str]:
    cells = next(csv.reader([_SEPARATOR.sub("\t", line)], delimiter="\t", skipinitialspace=True), [])
    return [cell.replace("\t", ",").strip() for cell in cells if cell.strip()]


def _take_weight(line: str) -> tuple[str, float | None]:
    match = _WEIGHT.search(line)
    if match is None:
        return line, None
    return line[: match.start()].rstrip(" \t,;"), read_weight(match[2])


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if _QUOTED.fullmatch(cell) else cell


def _term(name: str, weight: float = 1.0, sounds: str = "") -> Term:
    name, *forms = (" ".join(form.split()) for form in (name, *split_cells(sounds.replace("=", ";"))))
    if not name:
        raise UsageError("there is no term; write it as: H2O = h two o")
    if max(map(len, (name, *forms))) > MAX_TERM_LETTERS:
        raise UsageError(f"a term is over {MAX_TERM_LETTERS} characters; put one term on each line")
    return Term(name, weight, tuple(forms))
