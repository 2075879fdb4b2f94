"""The beam search over a whole clip: every surviving hypothesis, with the frames of its words."""

from libc.math cimport log
from libc.stdint cimport int64_t, uint64_t
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from captiond.decoder.ctc.beam cimport Hypothesis, PrefixBeam, Span
from captiond.decoder.scoring.hashing cimport combine
from captiond.decoder.scoring.ngrams cimport Ngrams

from captiond.decoder.pyctcdecode.logits import LOWEST_PROBABILITY

cdef float LOWEST_LOG_PROB = log(LOWEST_PROBABILITY)


cdef inline void subtract(const float* scores, float total, float* log_probs, size_t count) noexcept nogil:
    cdef float lowest = LOWEST_LOG_PROB
    cdef size_t column
    for column in range(count):
        log_probs[column] = max(scores[column] - total, lowest)


cdef class NBest(PrefixBeam):
    cdef vector[Span] spans
    # Hypotheses have most of their words in common, so each is made into Python objects only once.
    cdef unordered_map[uint64_t, Py_ssize_t] word_numbers
    cdef list words, letters
    cdef bint subword

    def __init__(self, pieces, rules, scorer, list letters not None, bint subword):
        super().__init__(pieces, rules, scorer)
        self.letters = letters
        self.subword = subword
        self.words = []

    def advance(self, const float[:, ::1] scores, const float[::1] totals):
        """Consume scores `[n, pieces]` less totals `[n]`, whose shapes the caller has checked."""
        cdef vector[float] log_probs = vector[float](scores.shape[1])
        cdef Py_ssize_t row
        with nogil:
            for row in range(scores.shape[0]):
                subtract(&scores[row, 0], totals[row], log_probs.data(), scores.shape[1])
                self.step(log_probs.data(), 0)
                self.sweep()

    def finish(self, size_t limit, Ngrams ngrams):
        """The best hypotheses as (text, KenLM state, word frames, acoustic score, combined score)."""
        cdef const Hypothesis* hypothesis
        cdef size_t rank
        with nogil:
            self.settle()
        beams = []
        for rank in range(min(limit, self.beam.size())):
            hypothesis = &self.beam[rank]
            words = self._words_of(hypothesis)
            text = " ".join([(<tuple>word)[0] for word in words])
            state = None if ngrams is None else ngrams.state_after(hypothesis.context.history, ngrams.memory)
            combined = hypothesis.acoustic + hypothesis.context.score
            beams.append((text, state, words, hypothesis.acoustic, combined))
        return beams

    cdef list _words_of(self, const Hypothesis* hypothesis):
        cdef size_t first = 0, stop
        self.spell(hypothesis, self.spans)
        words = []
        for stop in range(1, self.spans.size() + 1):
            if stop < self.spans.size() and not self.spans[stop].opens_word:
                continue
            # A space is not part of the next word, but a bare boundary piece is.
            if self.spans[first].opens_word and not self.subword:
                first += 1
            if first < stop:
                word = self._word(first, stop)
                if word[0]:
                    words.append(word)
            first = stop
        return words

    cdef tuple _word(self, size_t first, size_t stop):
        cdef int64_t start = self.spans[first].start, end = self.spans[stop - 1].end
        cdef uint64_t key = combine(start, end)
        cdef size_t index
        for index in range(first, stop):
            key = combine(key, self.spans[index].token)
        if not self.word_numbers.count(key):
            self.word_numbers[key] = len(self.words)
            text = "".join([self.letters[self.spans[index].token] for index in range(first, stop)])
            self.words.append((text, (start, end)))
        return self.words[self.word_numbers[key]]
