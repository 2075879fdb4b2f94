"""What every search takes and gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from captiond.decoder.scoring.context import ScoringContext

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Alphabet:
    """The text of each token id.

    A space stands for a word boundary, however the checkpoint spells it: wav2vec2's `|` is `" "`, and
    SentencePiece's `▁the` is `" the"`. The blank, language tags and other markers are `""`.

    A tokenizer with byte fallback spells a rare character in several tokens. Their pieces are U+FFFD, and
    `partial_bytes` has each one's byte of UTF-8.
    """

    pieces: tuple[str, ...]
    blank: int
    partial_bytes: Mapping[int, int] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class Emission:
    """A token placed in time. Frames count from the first that its search was given."""

    id: int
    frame: int
    frames: int
    confidence: float


class Transducer(Protocol):
    """The predictor and joint of an RNNT or TDT head, batched over hypotheses. Holds no stream's state."""

    @property
    def durations(self) -> tuple[int, ...]:
        """The frame jumps of a TDT head; empty for RNNT."""

    @property
    def max_symbols(self) -> int:
        """The most tokens that one frame may emit."""

    @property
    def state_size(self) -> int:
        """Floats of predictor state per hypothesis. A search starts from zeros and the blank token."""

    def predict(self, tokens: NDArray[np.int32], states: Floats) -> tuple[Floats, Floats]:
        """`[n]`, `[n, state_size]` -> projected outputs `[n, width]`, next states `[n, state_size]`."""

    def join(self, frames: Floats, predictions: Floats) -> Floats:
        """`[n, width]`, `[n, width]` -> logits `[n, len(pieces) + len(durations)]`."""


class Search(Protocol):
    """A resumable search. Any split of the same frames gives the same committed emissions.

    Frames are `[n, columns]`: logits for CTC, projected encoder output for a transducer.
    """

    def advance(self, frames: Floats) -> list[Emission]:
        """Consume frames, and return the emissions that have just become certain."""

    def peek(self, lookahead: Floats) -> list[Emission]:
        """The best guess at what follows the committed emissions, read on into `lookahead` on a copy."""

    def commit(self) -> list[Emission]:
        """Settle on the best hypothesis, as at a pause or the end. The search can go on afterwards."""

    def narrow(self, narrowed: bool) -> None:
        """Search as cheaply as possible while the machine is overloaded, or at full width again."""

    def set_scoring(self, scoring: "ScoringContext | None") -> None:
        """Score with this language model and glossary from the next frame on. Greedy searches refuse one."""
