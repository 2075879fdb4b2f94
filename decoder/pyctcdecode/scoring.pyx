"""pyctcdecode's scores for hotwords and n-grams. They are kept exactly, oddities included."""

from libc.math cimport INFINITY, M_LN10
from libc.stdint cimport int32_t, uint32_t

from captiond.decoder.scoring.ngrams cimport SENTENCE_END, UNKNOWN, Ngrams
from captiond.decoder.scoring.scorer cimport Context, Scorer
from captiond.decoder.scoring.trie cimport NOWHERE, ROOT, Lexicon, Spellings, child

cdef double USUAL_WORD_LETTERS = 6


cdef class HotwordScorer(Scorer):
    """Each hotword's value in the lexicon is minus its length, so that the best is the shortest."""

    cdef Spellings spellings
    cdef Lexicon hotwords
    cdef double weight

    def __init__(self, Spellings spellings not None, Lexicon hotwords not None, double weight):
        self.spellings = spellings
        self.hotwords = hotwords
        self.weight = weight

    cdef void extend(self, Context* context, int token) noexcept nogil:
        cdef uint32_t letter
        for letter in self.spellings.letters[token]:
            context.term = child(self.hotwords.edges, context.term, letter)
            context.letters += 1
        context.score = context.earned
        if context.letters and context.term != NOWHERE:
            context.score += self.weight * context.letters / -self.hotwords.best[context.term]

    cdef void end_word(self, Context* context) noexcept nogil:
        if context.term != NOWHERE and self.hotwords.word_at[context.term] != NOWHERE:
            context.earned += self.weight
        context.letters, context.term = 0, ROOT
        context.score = context.earned

    cdef void settle(self, Context* context) noexcept nogil:
        self.end_word(context)


cdef class NgramScorer(HotwordScorer):
    """The lexicon has all the model's words, valued 0 if they are among the unigrams and -inf if not."""

    cdef Lexicon lexicon
    cdef Ngrams ngrams
    cdef double alpha, beta, unknown_offset
    cdef bint score_boundary, has_unigrams

    def __init__(self, spellings, hotwords, weight, Ngrams ngrams not None, settings):
        super().__init__(spellings, hotwords, weight)
        self.ngrams = ngrams
        self.memory = ngrams.memory
        self.lexicon = <Lexicon?>settings.lexicon
        self.has_unigrams = settings.has_unigrams
        self.alpha, self.beta = settings.alpha, settings.beta
        self.unknown_offset = settings.unk_score_offset
        self.score_boundary = settings.lm_score_boundary

    cdef Context start(self) noexcept nogil:
        cdef Context context = Scorer.start(self)
        self.ngrams.open(context.history)
        return context

    cdef void extend(self, Context* context, int token) noexcept nogil:
        cdef uint32_t letter
        HotwordScorer.extend(self, context, token)
        for letter in self.spellings.letters[token]:
            context.prefix = child(self.lexicon.edges, context.prefix, letter)
        if context.letters == 0 or context.term != NOWHERE:
            return
        if context.prefix == NOWHERE or self.lexicon.best[context.prefix] == -INFINITY:
            # Unlike the penalty for a whole unknown word, this one is not scaled by alpha.
            context.score += self.unknown_offset * max(1.0, context.letters / USUAL_WORD_LETTERS)

    cdef void end_word(self, Context* context) noexcept nogil:
        if context.letters:
            self._score_word(context, False)

    cdef void settle(self, Context* context) noexcept nogil:
        # A text that has ended in a space is charged for one more word, empty and so unknown.
        self._score_word(context, self.score_boundary)

    cdef void _score_word(self, Context* context, bint ends_sentence) noexcept nogil:
        cdef int32_t word = NOWHERE if context.prefix == NOWHERE else self.lexicon.word_at[context.prefix]
        cdef bint known = word != NOWHERE and (self.lexicon.values[word] == 0 or not self.has_unigrams)
        if word == NOWHERE:
            word = UNKNOWN
        cdef double log10_prob = self.ngrams.log10_prob(context.history, word)
        if not known:
            log10_prob += self.unknown_offset
        self.ngrams.append(context.history, word)
        if ends_sentence:
            log10_prob += self.ngrams.log10_prob(context.history, SENTENCE_END)
        context.earned += self.alpha * log10_prob * M_LN10 + self.beta
        context.prefix = ROOT
        HotwordScorer.end_word(self, context)
