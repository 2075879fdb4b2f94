"""What the second model is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass

from captiond.decoder.scoring.terms import Term
from captiond.decoder.types import Floats
from captiond.streaming.text.words import TimedWord
from captiond.streaming.whisper.dereverberation import Dereverberator


@dataclass(frozen=True)
class Request:
    """`start` is the time of the first sample. `dereverberator` is that of the room's last reading."""

    start: int
    samples: Floats
    language: str | None
    terms: tuple[Term, ...]
    dereverberator: Dereverberator | None


@dataclass(frozen=True)
class Reading:
    words: Sequence[TimedWord]
    dereverberator: Dereverberator | None
