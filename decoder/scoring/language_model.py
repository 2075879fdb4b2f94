"""A word n-gram model, prepared to score captions whatever their case and punctuation."""

from pathlib import Path

from captiond.decoder.scoring.folding import fold
from captiond.decoder.scoring.ngram_file import read_ngram_file
from captiond.decoder.scoring.ngrams import Ngrams
from captiond.decoder.scoring.trie import Lexicon
from captiond.errors import ModelError

MARKERS = ("<s>", "</s>")


class LanguageModel:
    """Loaded once and shared by every search.

    Attributes:
        lexicon: The folded words, valued by their unigram log10 probability.
        size: How many there are.

    Raises:
        ModelError: The file cannot be loaded, or is not a model of words.
    """

    def __init__(self, path: Path) -> None:
        self._file = read_ngram_file(path)
        words = [word for word in self._file.words if word not in MARKERS]
        _require_words(path, words)
        nothing, scratch = self._file.opening(sentence=False), self._file.opening(sentence=False)
        unigrams = {word: self._file.model.BaseScore(nothing, word, scratch) for word in words}
        # Of the spellings that fold alike, such as "us", "US" and "U.S.", the commonest stands for all.
        chosen = {fold(word): word for word in sorted(words, key=lambda word: (unigrams[word], word))}
        chosen.pop("", None)
        self._words = list(chosen.values())
        self.size = len(chosen)
        self.lexicon = Lexicon(chosen, [unigrams[word] for word in self._words])

    def ngrams(self) -> Ngrams:
        """A cache for one search, whose word indices are the lexicon's."""
        return Ngrams(self._file.model, self._words, self._file.opening(sentence=True))


def _require_words(path: Path, words: list[str]) -> None:
    # NeMo writes token number n as the character chr(n + 100).
    if all(len(word) == 1 for word in words):
        unit = "single characters, as in NeMo's token-coded models"
    elif sum(word.startswith(("\N{LOWER ONE EIGHTH BLOCK}", "##")) for word in words) > len(words) / 10:
        unit = "pieces of words"
    elif all(word.isdecimal() for word in words):
        unit = "token numbers"
    else:
        return
    raise ModelError(f"the entries of {path} are {unit}; give an n-gram model of whole words")
