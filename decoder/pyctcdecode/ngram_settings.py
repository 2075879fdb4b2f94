"""A language model with pyctcdecode's parameters."""

import logging
import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

from captiond.decoder.scoring.ngram_file import NgramFile
from captiond.decoder.scoring.ngrams import Ngrams
from captiond.decoder.scoring.trie import Lexicon
from captiond.errors import UsageError

if TYPE_CHECKING:
    import kenlm

logger = logging.getLogger("captiond.decoder")


@dataclass(frozen=True)
class NgramSettings:
    file: NgramFile
    lexicon: Lexicon
    has_unigrams: bool
    alpha: float
    beta: float
    unk_score_offset: float
    lm_score_boundary: bool

    def __post_init__(self) -> None:
        for name in ("alpha", "beta", "unk_score_offset"):
            require_finite(name, getattr(self, name))
        if self.lm_score_boundary not in (True, False):
            raise UsageError(f"lm_score_boundary is {self.lm_score_boundary!r}; use True or False")

    def ngrams(self, start_state: "kenlm.State | None") -> Ngrams:
        opening = self.file.opening(sentence=self.lm_score_boundary)
        if start_state is not None and not isinstance(start_state, type(opening)):
            raise UsageError("lm_start_state is not a kenlm.State; pass the second item of an earlier beam")
        return Ngrams(self.file.model, self.file.words, opening if start_state is None else start_state)


def require_finite(name: str, value: object) -> None:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise UsageError(f"{name} is {value!r}; use a finite number")


def index_words(file: NgramFile, path: Path, unigrams: Iterable[str] | None) -> tuple[Lexicon, bool]:
    """The lexicon that `NgramScorer` takes, and whether any of its words are among the unigrams."""
    words = file.words
    if unigrams is None and path.suffix == ".arpa":
        unigrams = file.backed_off
    listed = set(() if unigrams is None else unigrams).intersection(words)
    if not listed:
        logger.warning("no unigrams are known for %s, which costs accuracy; pass its words as unigrams", path)
    return Lexicon(words, [0 if word in listed else -math.inf for word in words]), bool(listed)
