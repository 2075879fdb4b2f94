"""A language model and a glossary, made ready for one alphabet."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from captiond.decoder.scoring.folding import fold
from captiond.decoder.scoring.fusion import Fusion
from captiond.decoder.scoring.language_model import LanguageModel
from captiond.decoder.scoring.scorer import Scorer
from captiond.decoder.scoring.terms import Term
from captiond.decoder.scoring.trie import Phrases, Spellings
from captiond.decoder.types import Alphabet


@dataclass(frozen=True, kw_only=True)
class ScoringWeights:
    """How much a scoring context counts against the sound, in natural-log units unless stated.

    Attributes:
        alpha: Multiplies the language model's log-probabilities.
        beta: Is added for each word, so that the language model does not favour leaving words out.
        unknown_word: The log10 probability of a word that the language model lacks, before its letters.
            Models disagree too widely about `<unk>` for theirs to be used.
        unknown_letter: Is added to that for each letter, so that running words together saves nothing.
        term_word: The lowest log10 probability of a word in a glossary term.
        term_letter: A term's bonus per letter: short terms resemble too many ordinary words to get much.
        term_limit: The highest bonus of a term of weight 1.
    """

    alpha: float = 0.5
    beta: float = 0.5
    unknown_word: float = -8.0
    unknown_letter: float = -0.5
    term_word: float = -6.0
    term_letter: float = 1.0
    term_limit: float = 12.0


DEFAULT_WEIGHTS = ScoringWeights()
# An attention decoder knows the language already, and can be talked into any spelling, so it is pushed less.
ATTENTION_WEIGHTS = ScoringWeights(alpha=0.1, beta=0.5, term_letter=0.6, term_limit=6.0)
# The weights suit a glossary of up to so many terms, and a language model of at least so many words.
USUAL_TERMS = 500
USUAL_WORDS = 70_000


class ScoringContext:
    """Never changes, so any number of searches can share it.

    Attributes:
        unspellable: The terms with no form that the alphabet can spell. They get no bonus.
        largest_bonus: The most that one term can add to a score.
        space_bonus: For a space that the model hears. Running two unknown words together would otherwise
            save the price of one of them.
    """

    def __init__(
        self,
        alphabet: Alphabet,
        language_model: LanguageModel | None = None,
        terms: Sequence[Term] = (),
        weights: ScoringWeights = DEFAULT_WEIGHTS,
    ) -> None:
        pieces = [fold(piece) for piece in alphabet.pieces]
        letters = {" ", *"".join(pieces)}
        bonuses: dict[str, float] = {}
        unspellable = []
        for term in terms:
            forms = [form for form in term.forms() if letters.issuperset(form)]
            if not forms:
                unspellable.append(term.text)
            for form in forms if term.weight else ():
                bonus = term.weight * _bonus(form, len(terms), weights)
                for phrase in (form, f"{form}'s"):
                    bonuses[phrase] = max(bonus, bonuses.get(phrase, 0))
        self.unspellable = tuple(unspellable)
        self.largest_bonus = max(bonuses.values(), default=0.0)
        self._spellings = Spellings(pieces)
        self._phrases = Phrases(bonuses)
        self._language_model = language_model
        self._weights = _fitted(weights, language_model.size) if language_model else weights
        unknown_price = -self._weights.alpha * math.log(10) * self._weights.unknown_word
        self.space_bonus = unknown_price if language_model else 0.0

    def scorer(self) -> Scorer:
        """A scorer for one search."""
        model = self._language_model
        lexicon, ngrams = (model.lexicon, model.ngrams()) if model else (None, None)
        return Fusion(self._spellings, self._phrases, lexicon, ngrams, self._weights)


def _bonus(form: str, terms: int, weights: ScoringWeights) -> float:
    """In a longer glossary each term is less likely, and more of them resemble any given word."""
    bonus = min(weights.term_letter * len(form), weights.term_limit)
    return max(bonus - math.log(max(terms / USUAL_TERMS, 1)), bonus / 3)


def _fitted(weights: ScoringWeights, words: int) -> ScoringWeights:
    """A small model, such as one of course notes, lacks many ordinary words and must let them through."""
    share = min(max(math.log(words + 1, USUAL_WORDS), 0.5), 1)
    return replace(
        weights, unknown_word=share * weights.unknown_word, unknown_letter=share * weights.unknown_letter
    )
