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
