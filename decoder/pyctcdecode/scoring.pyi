from captiond.decoder.pyctcdecode.ngram_settings import NgramSettings
from captiond.decoder.scoring.ngrams import Ngrams
from captiond.decoder.scoring.scorer import Scorer
from captiond.decoder.scoring.trie import Lexicon, Spellings

class HotwordScorer(Scorer):
    def __init__(self, spellings: Spellings, hotwords: Lexicon, weight: float) -> None: ...

class NgramScorer(HotwordScorer):
    def __init__(
        self, spellings: Spellings, hotwords: Lexicon, weight: float, ngrams: Ngrams, settings: NgramSettings
    ) -> None: ...
