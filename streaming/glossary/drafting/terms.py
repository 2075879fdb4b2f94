"""Picks out what a recogniser is likely to get wrong: names, and words that are rare in everyday language.

Rarity is on wordfreq's Zipf scale, where 3 is once in a million words and 6 once in a thousand.
"""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby, pairwise

from captiond.errors import UsageError
from captiond.streaming.glossary.drafting import library
from captiond.streaming.glossary.lines import MAX_TERM_LETTERS

_RARE = 3.5  # "entropy" is below this
_UNCOMMON = 4.0  # "Maxwell" and "neural" are below this, "exam" above
_RARE_FOR_A_NAME = 4.3  # "Newton" is below this, "Monday" above
_EVERYDAY = 5.3  # "week" is above this, "James" below
_NAME_BONUS = 1.5
_LONGEST_NAME = 5
_LONGEST_WORD = 45

_UNSPOKEN = re.compile(r"(?<!\S)\S*(?:://|@|\\|www\.|_|\w\.[a-z]{2,4}\b)\S*")  # links, addresses, files
_BROKEN_WORD = re.compile(r"\b(\w+)-\n(\w+)")
_TITLE = re.compile(r"\b(?:Dr|Prof|Professor|Mr|Mrs|Ms|Mx)\b\.?")
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])[.!?:|\t]")
_WORD = r"\w+(?:['-]\w+)*"
_PHRASE = re.compile(rf"{_WORD}(?: +{_WORD})*")
_ROMAN = re.compile(r"[IVX]+")
# Rare in everyday English, but in every syllabus and no part of its subject.
_ADMINISTRATION = re.compile(
    r"(?:quiz(?:ze)?|plagiari[sz]\w+|syllab(?:us|i)|(?:pre|co)-?requisite|midterm|coursework|homework|rubric"
    r"|(?:un)?grad(?:ed|ing)|unexcused|absence|tardiness|dishonesty|misconduct|accommodation|resit|handout"
    r"|semester|textbook|tutorial|instructor|lecturer|seminar|submission|worksheet|recitation|pdf|isbn|gpa"
    r"|moodle|blackboard|turnitin|gradescope)s?"
)
_PARTICLES = {"al", "bin", "da", "de", "del", "der", "di", "du", "ibn", "la", "le", "van", "von"}
_TYPOGRAPHY = str.maketrans({"\u2019": "'", "\u2010": "-", "\u2013": "-", "\u00ad": None, "\u200b": None})


@dataclass(frozen=True)
class _Word:
    text: str
    # A capital says nothing at the start of a sentence, or in a heading, except on an owner: "Newton's Laws".
    case_counts: bool

    @property
    def key(self) -> str:
        return self.text.lower()


def draft(texts: Iterable[str], language: str = "en") -> list[str]:
    """Return the documents' names and uncommon terms as they spell them, the most valuable first."""
    zipf = frequencies(language)
    documents = [list(_phrases(_clean(text, zipf))) for text in texts]
    words = (word for document in documents for phrase in document for word in phrase)
    finder = _Finder(words, zipf, _common_words(language))
    counts: Counter[str] = Counter()
    spread: Counter[str] = Counter()
    for document in documents:
        found = Counter(term for phrase in document for term in finder.terms(phrase))
        counts.update(found)
        spread.update(found.keys())

    def value(term: str) -> float:
        # A word that no corpus has seen may be a typing error, so rarity stops counting at 1.
        rarity = 5 - max(min(zipf(word) for word in term.lower().split()), 1)
        use = 1 + math.log(counts[term]) + math.log(spread[term])
        return rarity * use * (1 if term.islower() else _NAME_BONUS)

    terms = [term for term, count in counts.items() if count > 1 or term not in finder.need_repeating]
    terms = [term for term in terms if len(term) <= MAX_TERM_LETTERS]
    return sorted(terms, key=lambda term: (-value(term), term))


def frequencies(language: str) -> Callable[[str], float]:
    wordfreq = library("wordfreq")
    code = _code(language)
    # These three are written without spaces, which everything here relies on.
    known = sorted(set(wordfreq.available_languages()) - {"ja", "ko", "zh"})
    if code not in known:
        raise UsageError(f"there is no word list for {language!r}; give --language one of {', '.join(known)}")
    return cache(lambda word: float(wordfreq.zipf_frequency(word, code)))


def _code(language: str) -> str:
    return re.split("[-_]", language.lower())[0]


def _common_words(language: str) -> Callable[[str], bool]:
    """Return a test of whether a dictionary writes a word, given with a capital, in lower case."""
    simplemma, code = library("simplemma"), _code(language)

    @cache
    def is_common(word: str) -> bool:
        try:
            known = simplemma.is_known(word.lower(), code)
        except ValueError:  # It has no dictionary of this language.
            return False
        # The dictionary lists adjectives from names, such as "Gaussian", without their capital.
        return bool(known and simplemma.lemmatize(word, code).islower() and not word.endswith("ian"))

    return is_common


def _clean(text: str, zipf: Callable[[str], float]) -> str:
    def mend(match: re.Match[str]) -> str:
        """Undo a typesetter's hyphen, and keep an author's."""
        left, right = match.groups()
        compound = not right.islower() or (not zipf(left + right) and min(zipf(left), zipf(right)) > _RARE)
        return f"{left}-{right}" if compound else left + right

    text = "\n".join(unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).splitlines())
    return _TITLE.sub("; by", _UNSPOKEN.sub(";", _BROKEN_WORD.sub(mend, text)))


def _phrases(text: str) -> Iterator[list[_Word]]:
    """Yield each run of words that no punctuation interrupts."""
    for line in text.splitlines():
        owners = set(re.findall(r"(\w+)'s\b", line))
        for sentence in _SENTENCE_END.split(re.sub(r"'s\b", ";", line)):
            prose = any(word.islower() and len(word) > 3 for word in re.findall(_WORD, sentence))
            started = False
            for phrase in _PHRASE.findall(sentence):
                words = []
                for word in phrase.split():
                    words.append(_Word(word, word.islower() or word in owners or (prose and started)))
                    started = started or not word.isdigit()
                yield words


class _Finder:
    def __init__(
        self, words: Iterable[_Word], zipf: Callable[[str], float], is_common: Callable[[str], bool]
    ) -> None:
        self._zipf = zipf
        self._is_common = is_common
        self._forms: defaultdict[str, Counter[_Word]] = defaultdict(Counter)
        for word in words:
            self._forms[word.key][word] += 1
        self.need_repeating: set[str] = set()

    def terms(self, phrase: list[_Word]) -> Iterator[str]:
        for word in filter(self._is_term, phrase):
            yield self._spelling(word)
            # A phrase is favoured only as a whole, so the names in "Hodgkin-Huxley" are listed too.
            parts = word.text.split("-")
            if len(parts) > 1 and all(part.istitle() and not self._is_common(part) for part in parts):
                yield from (part for part in parts if len(part) > 2 and self._zipf(part) < _UNCOMMON)
        yield from self._names(phrase)
        for pair in pairwise(phrase):
            # "endoplasmic reticulum" and the heading "Neuron Doctrine" are terms at first sight;
            # "Carnot cycle" is once it recurs.
            uncommon = sum(map(self._is_term, pair))
            if uncommon and all(map(self._may_join, pair)) and self._spelling(pair[1]).islower():
                term = " ".join(map(self._spelling, pair))
                titled = all(word.text.istitle() and self._zipf(word.key) < _RARE_FOR_A_NAME for word in pair)
                if not titled and any(self._zipf(word.key) >= _RARE for word in pair):
                    self.need_repeating.add(term)
                yield term

    def _spelling(self, word: _Word) -> str:
        forms = self._forms[word.key]
        best = max(forms, key=lambda form: (form.case_counts, not form.text.isupper(), forms[form]))
        if best.case_counts or not best.text.isalpha():
            return best.text
        shouted = best.text.isupper() and len(best.text) > 6
        return best.key if shouted or (best.text.istitle() and self._is_common(best.text)) else best.text

    def _is_eligible(self, word: _Word) -> bool:
        letters, digits = sum(map(str.isalpha, word.text)), sum(map(str.isdigit, word.text))
        # p53 and Cas9 are terms; PHYS2041, 10am and x1 are not.
        coded = word.text[0].isdigit() or digits > 2 or (letters < 2 and digits < 2)
        unwanted = coded or _ROMAN.fullmatch(word.text) or _ADMINISTRATION.fullmatch(word.key)
        return not unwanted and len(word.text) <= _LONGEST_WORD

    def _is_term(self, word: _Word) -> bool:
        spelling = self._spelling(word)
        if not self._is_eligible(word) or (spelling.islower() and spelling.isalpha() and len(spelling) < 4):
            return False
        forms = self._forms[word.key]
        if not spelling.islower() and _Word(spelling, True) in forms:
            return self._zipf(word.key) < _RARE_FOR_A_NAME
        return self._zipf(word.key) < (_UNCOMMON if forms.total() > 1 else _RARE)

    def _may_join(self, word: _Word) -> bool:
        return self._is_eligible(word) and len(word.text) > 2 and self._zipf(word.key) < _EVERYDAY

    def _names(self, phrase: list[_Word]) -> Iterator[str]:
        def in_name(word: _Word) -> bool:
            if word.text in _PARTICLES:
                return True
            capital = word.text[0].isupper() and not word.text.isupper() and self._is_eligible(word)
            # Where a capital says nothing, the word's other appearances must speak for it.
            plausible = (
                _Word(word.key, True) not in self._forms[word.key] and self._zipf(word.key) < _EVERYDAY
            )
            return capital and (word.case_counts or plausible)

        for is_name, group in groupby(phrase, in_name):
            words = list(group) if is_name else []
            opens_prose = len(words) > 1 and words[1].case_counts and not words[0].case_counts
            if opens_prose and self._zipf(words[0].key) >= _RARE_FOR_A_NAME:
                del words[0]  # as in "Compare Newton with..."
            if 1 < len(words) <= _LONGEST_NAME and not self._spelling(words[-1]).islower():
                # A heading such as "Final Exam" does not end in a surname.
                telling, limit = (
                    (words, _RARE_FOR_A_NAME) if words[-1].case_counts else (words[-1:], _UNCOMMON)
                )
                if min(self._zipf(word.key) for word in telling) < limit:
                    yield " ".join(word.text for word in words)
