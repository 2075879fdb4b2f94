from captiond.decoder._dropin.ngram_settings import NgramSettings
from captiond.decoder._scoring.ngrams import Ngrams
from captiond.decoder._scoring.scorer import Scorer
from captiond.decoder._scoring.trie import Lexicon, Spellings

class HotwordScorer(Scorer):
    def __init__(self, spellings: Spellings, hotwords: Lexicon, weight: float) -> None: ...

class NgramScorer(HotwordScorer):
    def __init__(
        self, spellings: Spellings, hotwords: Lexicon, weight: float, ngrams: Ngrams, settings: NgramSettings
    ) -> None: ...
