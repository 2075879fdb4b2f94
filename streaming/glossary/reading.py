"""Reads glossaries, whether they were typed or saved by a spreadsheet."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from captiond.decoder.scoring.terms import Term
from captiond.errors import UsageError
from captiond.streaming.glossary.lines import MAX_TERM_LETTERS, is_comment, parse_line, visible
from captiond.streaming.glossary.table import TERM_HEADING, Table, find_table
from captiond.text_encoding import Decoded, ambiguity_notice, decode_text

logger = logging.getLogger("captiond")

MAX_TERMS = 20_000
MAX_BYTES = 1_000_000

_DOCUMENT_MAGIC = (b"%PDF", b"{\\rtf", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_CONTROL = re.compile("[\x01-\x08\x0e-\x19\x1b-\x1f]")
_MOST_QUOTED = 3


class ParsedGlossary(NamedTuple):
    """The terms, and sentences that tell the user what may not have been read as they meant it."""

    terms: tuple[Term, ...]
    notices: tuple[str, ...]


def read_glossary(path: Path) -> tuple[Term, ...]:
    """The terms of a file, with any notices logged. Raises UsageError as `glossary_text` and `parse` do."""
    text, ambiguous = glossary_text(path)
    try:
        glossary = parse(text, ambiguous=ambiguous)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    for notice in glossary.notices:
        logger.warning("%s: %s", path, notice)
    return glossary.terms


def glossary_text(path: Path) -> Decoded:
    """Raises UsageError if the file cannot be read, is not text, or is too large."""
    try:
        if path.exists() and not path.is_file():
            raise UsageError(f"the glossary {path} is not a file; give a text file with a term on each line")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read the glossary {path}: {error.strerror}; check the path") from error
    if len(data) > MAX_BYTES:
        raise UsageError(f"the glossary {path} is over {MAX_BYTES:,} bytes; keep only this course's terms")
    with suppress(ValueError):
        text, ambiguous = decode_text(data)
        # A stray zero byte does no harm. Among other control characters, it means that this is not text.
        if not data.startswith(_DOCUMENT_MAGIC) and not ("\0" in text and _CONTROL.search(text)):
            return Decoded(text.replace("\0", ""), ambiguous)
    raise UsageError(
        f"the glossary {path} is not plain text in an encoding that captiond reads; "
        "save it as UTF-8, or draft one with `captiond glossary`"
    )


def parse_glossary(text: str) -> tuple[Term, ...]:
    """The terms alone. Raises UsageError as `parse` does."""
    return parse(text).terms


def parse(text: str, *, ambiguous: bool = False) -> ParsedGlossary:
    """Read the terms, in order and without exact repeats. `ambiguous` is as `decode_text` gives it.

    Raises:
        UsageError: A line is wrong, or there are too many terms.
    """
    if len(text) > MAX_BYTES:
        raise UsageError(f"the glossary is over {MAX_BYTES:,} characters; keep only this course's terms")
    lines = [visible(line) for line in text.splitlines()]
    if table := find_table(lines):
        terms, notices = _collect(table.rows(lines), table.parse_row), [*_table_notices(table, lines)]
    else:
        terms, notices = _collect(_below_heading(lines), parse_line), []
    forms = (form for term in terms for form in (term.text, *term.sounds_like))
    if ambiguous and (notice := ambiguity_notice(forms)):
        notices.insert(0, notice)
    return ParsedGlossary(terms, (*notices, *_sound_notices(terms)))


def with_term(text: str, term: str) -> str:
    """Add a line that reads as exactly this term, and changes no other.

    Raises:
        UsageError: There is no such line, or the text is not a glossary.
    """
    term = " ".join(visible(term).split())
    if len(term) > MAX_TERM_LETTERS:
        raise UsageError(f"A term can have at most {MAX_TERM_LETTERS} characters.")
    before = parse_glossary(text)
    if any(known.text == term for known in before):
        return text
    if len(before) == MAX_TERMS:
        raise UsageError(f"The glossary already has {MAX_TERMS:,} terms; remove some first.")
    newline = "\r\n" if "\r\n" in text else "\n"
    start = text if not text or text.endswith("\n") else text + newline
    for line in (term, '"{}"'.format(term.replace('"', '""')), f"`{term}`"):
        with suppress(UsageError):
            if parse_glossary(longer := start + line + newline) == (*before, Term(term)):
                return longer
    raise UsageError(f"{term!r} cannot be written in a glossary; leave out its punctuation.")


def _below_heading(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip() and not is_comment(line))
    for order, (number, line) in enumerate(filled):
        if order or not TERM_HEADING.fullmatch(line.strip(' \t,;"')):
            yield number, line


def _collect(rows: Iterable[tuple[int, str]], parse_row: Callable[[str], list[Term]]) -> tuple[Term, ...]:
    terms: dict[Term, None] = {}
    for number, row in rows:
        try:
            terms.update(dict.fromkeys(parse_row(row)))
        except UsageError as error:
            raise UsageError(f"line {number}: {error}") from None
        if len(terms) > MAX_TERMS:
            raise UsageError(f"the glossary has over {MAX_TERMS:,} terms; keep only this course's")
    return tuple(terms)


def _table_notices(table: Table, lines: Sequence[str]) -> Iterator[str]:
    """A list of terms about language can look like a table, so what is passed over is named."""
    if any(line.strip(" \t,;") and not is_comment(line) for line in lines[: table.heading_line]):
        yield f"Line {table.heading_line + 1} was read as the headings, and the lines above it as a title."
    used = (table.term, table.weight, table.sounds, *table.translations)
    if unused := [name for column, name in enumerate(table.headings) if name and column not in used]:
        yield f"These columns are not used: {_some(unused)}."


def _sound_notices(terms: Sequence[Term]) -> Iterator[str]:
    """Sound cannot tell a name from the word that it sounds like. A form of several words is seldom one."""
    changes = [
        f'every "{form}" is shown as "{term.text}"'
        for term in terms
        for form in term.sounds_like
        if " " not in form and form.casefold() != term.text.casefold()
    ]
    if changes:
        yield f"Whatever was meant, {_some(changes)}. Remove any that the lecture uses as an ordinary word."


def _some(items: Sequence[str]) -> str:
    more = f" and {len(items) - _MOST_QUOTED} more" if len(items) > _MOST_QUOTED else ""
    return ", ".join(items[:_MOST_QUOTED]) + more
