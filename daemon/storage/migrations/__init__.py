"""The schema, as numbered SQL files. A database's `user_version` counts those that it has had."""

import sqlite3
from importlib.resources import files

STEPS = [
    script.read_text("utf-8")
    for script in sorted(files(__name__).iterdir(), key=lambda script: script.name)
    if script.name.endswith(".sql")
]


def migrate(database: sqlite3.Connection, version: int) -> None:
    """Apply every step after `version`, or none."""
    steps = "".join(STEPS[version:])
    with database:
        database.executescript(f"BEGIN IMMEDIATE;\n{steps}\nPRAGMA user_version = {len(STEPS)};")
