from captiond.decoder._scoring.guide import Weights
from captiond.decoder._scoring.ngrams import Ngrams
from captiond.decoder._scoring.scorer import Scorer
from captiond.decoder._scoring.trie import Lexicon, Phrases, Spellings

class Fusion(Scorer):
    def __init__(
        self,
        spellings: Spellings,
        phrases: Phrases,
        lexicon: Lexicon | None,
        ngrams: Ngrams | None,
        weights: Weights,
    ) -> None: ...
