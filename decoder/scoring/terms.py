"""A glossary's entries."""

from dataclasses import dataclass

from captiond.decoder.scoring.folding import fold, without_accents
from captiond.errors import UsageError

MAX_WEIGHT = 5.0


@dataclass(frozen=True)
class Term:
    """A word or phrase to listen for.

    Attributes:
        text: As it is to be shown.
        weight: Multiplies the usual bonus. At 0 the term is respelled when heard, but not favoured.
        sounds_like: Other spellings that count as the term.
        translations: Pairs of a language's code, or `*` for all others, and the term in that language.
    """

    text: str
    weight: float = 1.0
    sounds_like: tuple[str, ...] = ()
    translations: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        if not 0 <= self.weight <= MAX_WEIGHT:
            raise UsageError(
                f"the weight of {self.text!r} is {self.weight:g}; use 0 to {MAX_WEIGHT:g}, where 1 is usual"
            )

    def forms(self) -> list[str]:
        """Each folded spelling that counts as the term, with single spaces between its words."""
        folded = [" ".join(fold(form).split()) for form in (self.text, *self.sounds_like)]
        plain = [" ".join(without_accents(form).split()) for form in folded if not form.isascii()]
        return [form for form in dict.fromkeys(folded + plain) if form]
