"""Shallow fusion of a language model and a glossary, letter by letter, for any search.

Both pay in advance, so that a word competes fairly while it is being spelled: an unfinished word costs
what its likeliest completion would, and a term earns its bonus in step with its letters. The advance is
replaced by the true score when the word ends or the match fails.
"""

from libc.math cimport M_LN10
from libc.stdint cimport int32_t, uint32_t

from captiond.decoder.scoring.ngrams cimport UNKNOWN, Ngrams
from captiond.decoder.scoring.scorer cimport Context, Scorer
from captiond.decoder.scoring.trie cimport NOWHERE, ROOT, Lexicon, Phrases, Spellings, child

cdef uint32_t SPACE = 32


cdef class Fusion(Scorer):
    """`lexicon` and `ngrams` are both None where there is no language model."""

    cdef Spellings spellings
    cdef Phrases phrases
    cdef Lexicon lexicon
    cdef Ngrams ngrams
    cdef double alpha, beta, unknown_word, unknown_letter, term_word

    def __init__(
        self, Spellings spellings not None, Phrases phrases not None, Lexicon lexicon, Ngrams ngrams, weights
    ):
        self.spellings = spellings
        self.phrases = phrases
        self.lexicon = lexicon
        self.ngrams = ngrams
        self.memory = 0 if ngrams is None else ngrams.memory
        self.alpha, self.beta = weights.alpha, weights.beta
        self.unknown_word, self.unknown_letter = weights.unknown_word, weights.unknown_letter
        self.term_word = weights.term_word

    cdef Context start(self) noexcept nogil:
        cdef Context context = Scorer.start(self)
        context.term = self.phrases.word_start
        if self.ngrams is not None:
            self.ngrams.open(context.history)
        return context

    cdef void extend(self, Context* context, int token) noexcept nogil:
        cdef uint32_t letter
        for letter in self.spellings.letters[token]:
            if letter == SPACE:
                self.end_word(context)
                continue
            context.letters += 1
            context.term = self.phrases.follow(context.term, letter)
            if self.ngrams is not None:
                context.prefix = child(self.lexicon.edges, context.prefix, letter)
        context.score = context.earned + self._credit(context) + self._expected(context)

    cdef bint continues(self, const Context* context, int token) noexcept nogil:
        cdef int32_t term = context.term
        cdef bint in_word = context.letters > 0, completes = False
        cdef uint32_t letter
        for letter in self.spellings.letters[token]:
            if letter != SPACE or in_word:
                term = self.phrases.follow(term, letter)
                completes = completes or self.phrases.reward[term] > 0
            in_word = letter != SPACE
        return completes or (term != context.term and self.phrases.credit[term] > 0)

    cdef void end_word(self, Context* context) noexcept nogil:
        cdef int32_t word
        cdef double log10_prob
        if context.letters == 0:
            return
        context.term = self.phrases.follow(context.term, SPACE)
        self._pay_reward(context)
        if self.ngrams is not None:
            word = NOWHERE if context.prefix == NOWHERE else self.lexicon.word_at[context.prefix]
            if word == NOWHERE:
                word, log10_prob = UNKNOWN, self._unknown(context)
            else:
                log10_prob = self.ngrams.log10_prob(context.history, word)
            context.earned += self._weighed(log10_prob, context.term != self.phrases.word_start)
            self.ngrams.append(context.history, word)
        context.letters, context.prefix = 0, ROOT
        context.score = context.earned + self._credit(context)

    cdef void settle(self, Context* context) noexcept nogil:
        self.end_word(context)
        context.term, context.last_term = self.phrases.word_start, 0
        context.score = context.earned

    cdef void _pay_reward(self, Context* context) noexcept nogil:
        """A term earns nothing straight after itself, or a large bonus would make it loop."""
        cdef int32_t subject = self.phrases.subject[context.term]
        if self.phrases.reward[context.term] and subject != context.last_term:
            context.earned += self.phrases.reward[context.term]
            context.last_term = subject
        elif subject != context.last_term:
            context.last_term = 0

    cdef double _credit(self, const Context* context) noexcept nogil:
        if self.phrases.subject[context.term] == context.last_term and not self.phrases.reward[context.term]:
            return 0
        return self.phrases.credit[context.term]

    cdef double _expected(self, const Context* context) noexcept nogil:
        """The language model's advance on the unfinished word."""
        if self.ngrams is None or context.letters == 0:
            return 0
        cdef double log10_prob = self._unknown(context)
        if context.prefix != NOWHERE:
            log10_prob = max(log10_prob, <double>self.lexicon.best[context.prefix])
        return self._weighed(log10_prob, context.term != ROOT)

    cdef double _unknown(self, const Context* context) noexcept nogil:
        return self.unknown_word + self.unknown_letter * context.letters

    cdef double _weighed(self, double log10_prob, bint in_term) noexcept nogil:
        if in_term:
            log10_prob = max(log10_prob, self.term_word)
        return self.alpha * M_LN10 * log10_prob + self.beta
