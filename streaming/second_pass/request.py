"""What the second model is asked. It is apart from the reading, so that asking imports no model."""

from dataclasses import dataclass

from captiond.decoder.scoring.terms import Term
from captiond.decoder.types import Floats


@dataclass(frozen=True)
class Request:
    """`start` is the time of the first sample. The `room`'s echo is learnt anew in each `session`."""

    room: str
    session: int
    start: int
    samples: Floats
    language: str | None
    terms: tuple[Term, ...]
