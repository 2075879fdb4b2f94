"""The user's language model and glossary."""

import logging
from dataclasses import dataclass

from captiond.decoder.scoring.language_model import LanguageModel
from captiond.decoder.scoring.terms import Term
from captiond.progress import progress
from captiond.streaming.glossary.reading import read_glossary
from captiond.streaming.options import RecognitionOptions

logger = logging.getLogger("captiond")


@dataclass(frozen=True)
class Vocabulary:
    language_model: LanguageModel | None = None
    terms: tuple[Term, ...] = ()


def load_vocabulary(options: RecognitionOptions, *, live: bool) -> Vocabulary:
    """Live rooms read their own glossaries, and again whenever they change, so then there are no terms."""
    terms = () if live or options.glossary is None else read_glossary(options.glossary)
    if options.lm is None:
        return Vocabulary(terms=terms)
    with progress(f"Loading {options.lm.name}"):
        return Vocabulary(LanguageModel(options.lm), terms)


def report_unspellable(terms: list[str]) -> None:
    if terms:
        logger.warning(
            "the model cannot spell these glossary terms: %s; add how each is said, as in: H2O = h two o",
            ", ".join(terms),
        )
