from captiond.decoder.scoring.context import ScoringWeights
from captiond.decoder.scoring.ngrams import Ngrams
from captiond.decoder.scoring.scorer import Scorer
from captiond.decoder.scoring.trie import Lexicon, Phrases, Spellings

class Fusion(Scorer):
    def __init__(
        self,
        spellings: Spellings,
        phrases: Phrases,
        lexicon: Lexicon | None,
        ngrams: Ngrams | None,
        weights: ScoringWeights,
    ) -> None: ...
