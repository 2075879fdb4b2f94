"""A glossary that a spreadsheet saved, whose row of headings says what each column holds."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from captiond.decoder.scoring.terms import Term
from captiond.errors import UsageError
from captiond.streaming.glossary.lines import (
    LANGUAGE,
    is_comment,
    parse_entry,
    parse_line,
    read_weight,
    split_cells,
    take_translations,
    with_translations,
)

TERM_HEADING = re.compile(
    r"(?:(?:key|glossary|technical) ?)?(?:term|word|phrase)s?|glossary|vocabulary"
    r"|(?:fach)?begriffe?|termes?|términos?|termos?|termine|термин|术语|用語",
    re.IGNORECASE,
)
_WEIGHT_HEADING = re.compile(r"weights?|boost|gewicht(?:ung)?|poids|peso|вес", re.IGNORECASE)
_SOUND_HEADING = re.compile(
    r"sounds?(?: ?like)?|pronunciation|pronounced(?: as)?|spoken(?: as)?"
    r"|aussprache|prononciation|pronunciación|произношение",
    re.IGNORECASE,
)
# Never a code alone, since "id" and "no" head other columns.
_TRANSLATION_HEADING = re.compile(rf"translation[ :(_-]+({LANGUAGE})\)?", re.IGNORECASE | re.ASCII)
# With a capital only, since "sum" and "total" can be terms.
_TOTAL = re.compile(r"(?=[A-Z])(?i:(?:grand |sub)?totals?|sum|summe|gesamt):?")
_UNIT = re.compile(r"[(\[][^)\]]*[)\]]|\W*")
_NO_VALUE = re.compile(r"\W*|n/?a|null|none", re.IGNORECASE)
_MOST_TITLE_LINES = 8


@dataclass(frozen=True)
class Table:
    """The position of the headings among the lines, and of each column among the headings."""

    heading_line: int
    delimiter: str
    headings: tuple[str, ...]
    term: int
    weight: int | None
    sounds: int | None

    @cached_property
    def translations(self) -> dict[int, str]:
        """The language of each column that holds translations."""
        found = enumerate(map(_TRANSLATION_HEADING.fullmatch, self.headings))
        return {column: heading[1] for column, heading in found if heading}

    def rows(self, lines: Sequence[str]) -> Iterator[tuple[int, str]]:
        """Yield the number of each row's first line, and its text: a quoted cell may hold line breaks."""
        body = ["" if self._is_aside(line) else f"{line}\n" for line in lines[self.heading_line + 1 :]]
        reader, first = csv.reader(body, delimiter=self.delimiter, skipinitialspace=True), 0
        try:
            for _ in reader:
                row = "".join(body[first : reader.line_num]).removesuffix("\n")
                if "\n" in row and row.count('"') % 2:
                    raise csv.Error
                yield self.heading_line + first + 2, row
                first = reader.line_num
        except csv.Error:
            line = self.heading_line + first + 2
            raise UsageError(f"line {line}: a quotation mark is never closed; remove it") from None

    def parse_row(self, row: str) -> list[Term]:
        """A row's term, if it has one. A line that was typed below the table is read as any other."""
        cells = _cells(row, self.delimiter)
        if len(self.headings) == 1 or len(cells) < 2 or row.startswith("`"):
            return parse_line(row)
        entry, weight, sounds = (
            cells[column] if column is not None and column < len(cells) else ""
            for column in (self.term, self.weight, self.sounds)
        )
        if _UNIT.fullmatch(entry) or entry == self.headings[self.term] or _is_total(cells):
            return []
        value = read_weight(weight)
        if value is None and not _NO_VALUE.fullmatch(weight):
            if "=" in cells[0] or "|" in cells[0] or len(split_cells(row)) == 1:
                return parse_line(row)
            raise UsageError(f"the weight {weight[:40]!r} is not a number; use 0 to 5, or leave it empty")
        entry, translations = take_translations(entry)
        given = ((code, cells[column]) for column, code in self.translations.items() if column < len(cells))
        translations += [(code, text) for code, text in given if text.strip(" -")]
        return [
            with_translations(
                parse_entry(entry, value, "" if _NO_VALUE.fullmatch(sounds) else sounds), translations
            )
        ]

    def _is_aside(self, line: str) -> bool:
        """A comment, unless it is a row that begins with a spreadsheet's error, such as #DIV/0!."""
        return is_comment(line) and (self.term == 0 or self.delimiter not in line)


def find_table(lines: Sequence[str]) -> Table | None:
    """Look for headings among the first lines. A list of terms about language may hold the same words."""
    top = [line[:2000] for line in lines[: _MOST_TITLE_LINES + 1]]
    tables = [table for number, line in enumerate(top) if (table := _as_headings(number, line))]
    for table in tables:
        # Spreadsheets put no space after a comma; people who list terms do.
        typed = ", " in top[table.heading_line] and table.headings[table.term].islower()
        if len(table.headings) > 1 and (not typed or (table.weight, table.sounds) != (None, None)):
            return table
    for table in tables:
        above = [line for line in top[: table.heading_line] if line.strip() and not is_comment(line)]
        if len(above) <= 1 and table.headings in (("Term",), ("Terms",), ("TERM",), ("TERMS",)):
            return table
    return None


def _as_headings(number: int, line: str) -> Table | None:
    delimiter = max("\t;,", key=line.count)
    headings = tuple(_cells(line.rstrip(f"{delimiter} "), delimiter))
    term = _column(headings, TERM_HEADING)
    if term is None or is_comment(line) or any(read_weight(cell) is not None for cell in headings):
        return None
    weight, sounds = _column(headings, _WEIGHT_HEADING), _column(headings, _SOUND_HEADING)
    return Table(number, delimiter, headings, term, weight, sounds)


def _is_total(cells: Sequence[str]) -> bool:
    words = [cell for cell in cells if cell and read_weight(cell) is None]
    return len(words) == 1 and _TOTAL.fullmatch(words[0]) is not None


def _column(headings: Sequence[str], name: re.Pattern[str]) -> int | None:
    plain = (re.sub(r"\(.*|[:_-]", " ", heading).strip() for heading in headings)
    return next((column for column, heading in enumerate(plain) if name.fullmatch(heading)), None)


def _cells(row: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([row], delimiter=delimiter, skipinitialspace=True), [])
    return [" ".join(cell.split()) for cell in cells]
