"""A timetable's entries, and which course and room each is for."""

import re
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

# Outlook and timetabling systems list several places in one LOCATION, or put a building in brackets.
_BETWEEN_PLACES = re.compile(r"[,;|/()\n]| - ")


class Entry(Struct, frozen=True, array_like=True):
    """One occurrence of an event, in Unix time. `utc_offset` is that of its zone, if it names one."""

    start: int
    end: int
    summary: str
    location: str
    utc_offset: int | None


def course_title(summary: str, pattern: str | None) -> str:
    """Return the pattern's first group, or all that it matches, or else the whole summary."""
    found = re.search(pattern, summary) if pattern else None
    part = next(filter(None, found.groups()), found[0]) if found else ""
    return part.strip() or summary


def is_at(location: str, names: Sequence[str]) -> bool:
    """Tell whether a LOCATION, or one whole place in it, has one of these names. `*` stands for any text.

    Part of a name is not enough: a room called "Lab 2" must not listen to "Chemistry Lab 2".
    """
    places = [_plain(place.replace("*", "")) for place in (location, *_BETWEEN_PLACES.split(location))]
    return any(fnmatchcase(place, _plain(name)) for place in places if place for name in names)


def _plain(name: str) -> str:
    """Spaces and punctuation count only between digits, where they tell room 1.11 from 11.1."""
    words = " ".join(re.findall(r"(?:[^\W_]|\*)+", unicodedata.normalize("NFKC", name).casefold()))
    return re.sub(r"(?<!\d) | (?!\d)", "", words)
