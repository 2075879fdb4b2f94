"""The table of translations."""

import sqlite3

from msgspec.structs import astuple

from captiond.protocol import Translation

_FIELDS = "seq, language, text, revision, first_seq"


def read(database: sqlite3.Connection, lecture: str) -> list[Translation]:
    query = f"SELECT {_FIELDS} FROM translations WHERE lecture = ? ORDER BY seq, language"
    return [Translation(*row) for row in database.execute(query, (lecture,))]


def write(database: sqlite3.Connection, lecture: str, translation: Translation) -> None:
    query = f"REPLACE INTO translations (lecture, {_FIELDS}) VALUES (?, ?, ?, ?, ?, ?)"
    database.execute(query, (lecture, *astuple(translation)))


def source(database: sqlite3.Connection, lecture: str, translation: Translation) -> tuple[str, ...]:
    """Return the text that each of its finals now has."""
    query = """
        SELECT json_extract(event, '$.text') FROM finals
        WHERE lecture = ? AND seq BETWEEN ? AND ? ORDER BY seq
    """
    return tuple(
        text for (text,) in database.execute(query, (lecture, translation.first_seq, translation.seq))
    )
