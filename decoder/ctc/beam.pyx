"""CTC prefix beam search: the one kernel behind live captions and the pyctcdecode interface.

A hypothesis is a text and the symbol of its last frame. Paths that agree on both are merged, however
their text was split into tokens. Texts are compared by 64-bit hash, so a frame costs the same at any length.
"""

from libc.math cimport INFINITY, exp, log
from libc.string cimport memset
from libcpp.algorithm cimport nth_element, sort

from captiond.decoder.scoring.hashing cimport combine

cdef uint64_t LETTER_BASE = 0xD6E8FEB86659FD93ULL
cdef size_t MIN_TRAIL_LIMIT = 4096
cdef enum:
    SCAN_WIDTH = 32


cdef inline double log_add(double a, double b) noexcept nogil:
    return a + log(1 + exp(b - a)) if a >= b else b + log(1 + exp(a - b))


cdef inline bint any_reaches(const float* scores, float floor) noexcept nogil:
    """Has no branches, so that the compiler can test several scores at once."""
    cdef int index, found = 0
    for index in range(SCAN_WIDTH):
        found += scores[index] >= floor
    return found > 0


cdef inline uint64_t with_word(uint64_t text, uint64_t word) noexcept nogil:
    return combine(text, word) if word else text


cdef inline void remember_word(Hypothesis* hypothesis) noexcept nogil:
    cdef int age
    if hypothesis.word:
        for age in range(MAX_HISTORY - 1, 0, -1):
            hypothesis.recent[age] = hypothesis.recent[age - 1]
        hypothesis.recent[0] = hypothesis.word


cdef Piece as_piece(label):
    cdef Piece piece = Piece(1, 0, label.symbol, label.silent, label.opens_word, label.breaks_next)
    cdef Py_UCS4 letter
    for letter in <str?>label.letters:
        piece.scale *= LETTER_BASE
        piece.offset = piece.offset * LETTER_BASE + <uint64_t>letter + 1
    return piece


cdef class Pieces:
    """An alphabet's labels in the kernel's form, to be made once and used by many searches."""

    def __init__(self, labels):
        for label in labels:
            self.items.push_back(as_piece(label))


cdef class PrefixBeam:
    """The beam and its history. Subclasses feed it frames and read the results."""

    def __init__(self, Pieces pieces not None, rules, Scorer scorer not None):
        cdef Hypothesis empty
        self.pieces = pieces.items
        self.scorer = scorer
        self.follow(rules)
        self.trail_limit = MIN_TRAIL_LIMIT
        memset(&empty, 0, sizeof(Hypothesis))
        empty.symbol = empty.latest.token = empty.latest.previous = empty.latest.ordinal = NONE
        empty.context = scorer.start()
        self.beam.push_back(empty)

    def follow(self, rules):
        """Prune by these rules from the next frame on."""
        self.width = rules.width
        self.token_floor = rules.token_floor
        self.margin = rules.margin
        self.recombine = rules.recombine
        self.likeliest_times = rules.likeliest_times

    cdef int step(self, const float* log_probs, double confidence) except -1 nogil:
        """Consume one frame."""
        cdef int32_t token
        cdef size_t parent, rank
        self._choose_tokens(log_probs)
        self.candidates.clear()
        self._clear_slots(self.tokens.size() * self.beam.size())
        for token in self.tokens:
            for parent in range(self.beam.size()):
                self._propose(parent, token, log_probs[token])
        self._rank()
        self.survivors.clear()
        self._clear_slots(self.ranking.size())
        for rank in range(self.ranking.size()):
            self._realise(&self.candidates[self.ranking[rank].second], confidence)
        self.beam.swap(self.survivors)
        self.frame += 1
        return 0

    cdef int settle(self) except -1 nogil:
        """End every hypothesis's last word, merge those with one text, and rank them again."""
        cdef Candidate candidate
        cdef Candidate* winner
        cdef Hypothesis* hypothesis
        cdef size_t index
        cdef int32_t twin
        self.candidates.clear()
        self._clear_slots(self.beam.size())
        for index in range(self.beam.size()):
            hypothesis = &self.beam[index]
            candidate.text = with_word(hypothesis.text, hypothesis.word)
            twin = self._claim_slot(candidate.text, self.candidates.size())
            if twin == NONE:
                candidate.parent = index
                candidate.acoustic = candidate.likeliest = hypothesis.acoustic
                self.candidates.push_back(candidate)
            else:
                self._merge(&self.candidates[twin], index, WAIT, hypothesis.acoustic)
        for index in range(self.candidates.size()):
            self.candidates[index].context = self.beam[self.candidates[index].parent].context
            self.scorer.settle(&self.candidates[index].context)
        self._rank()
        self.survivors.clear()
        for index in range(self.ranking.size()):
            winner = &self.candidates[self.ranking[index].second]
            self.survivors.push_back(self.beam[winner.parent])
            hypothesis = &self.survivors.back()
            remember_word(hypothesis)
            hypothesis.text, hypothesis.word = winner.text, 0
            hypothesis.acoustic, hypothesis.context = winner.acoustic, winner.context
        self.beam.swap(self.survivors)
        return 0

    cdef int sweep(self) except -1 nogil:
        """Drop the spans that no hypothesis needs, once enough have gathered to be worth the pass."""
        cdef vector[int32_t] moved_to
        cdef size_t index, kept = 0
        cdef int32_t link
        if self.trail.size() < self.trail_limit:
            return 0
        moved_to.assign(self.trail.size(), NONE)
        for index in range(self.beam.size()):
            link = self.beam[index].latest.previous
            while link != NONE and moved_to[link] == NONE and self.trail[link].ordinal >= self.released:
                moved_to[link] = link
                link = self.trail[link].previous
        for index in range(self.trail.size()):
            if moved_to[index] != NONE:
                moved_to[index] = kept
                self.trail[kept] = self.trail[index]
                link = self.trail[kept].previous
                self.trail[kept].previous = NONE if link == NONE else moved_to[link]
                kept += 1
        for index in range(self.beam.size()):
            link = self.beam[index].latest.previous
            self.beam[index].latest.previous = NONE if link == NONE else moved_to[link]
        self.trail.resize(kept)
        self.trail_limit = max(MIN_TRAIL_LIMIT, 2 * kept)
        return 0

    cdef int spell(self, const Hypothesis* hypothesis, vector[Span]& spans) except -1 nogil:
        """Fill `spans` with the hypothesis's tokens that have not been released, earliest first."""
        cdef const Span* span = &hypothesis.latest
        spans.resize(span.ordinal + 1 - self.released)
        while span.ordinal >= self.released:
            spans[span.ordinal - self.released] = span[0]
            if span.previous == NONE:
                break
            span = &self.trail[span.previous]
        return 0

    cdef int _choose_tokens(self, const float* log_probs) except -1 nogil:
        cdef int32_t token, first = 0, best = 0, count = self.pieces.size()
        self.tokens.clear()
        while first < count:
            if first + SCAN_WIDTH > count or any_reaches(log_probs + first, self.token_floor):
                for token in range(first, min(first + <int32_t>SCAN_WIDTH, count)):
                    if log_probs[token] >= self.token_floor:
                        self.tokens.push_back(token)
            first += SCAN_WIDTH
        if self.tokens.empty():
            for token in range(count):
                if log_probs[token] > log_probs[best]:
                    best = token
            self.tokens.push_back(best)
        return 0

    cdef int _propose(self, int32_t parent, int32_t token, double log_prob) except -1 nogil:
        """Add the path that follows a hypothesis with a token."""
        cdef const Hypothesis* source = &self.beam[parent]
        cdef const Piece* piece = &self.pieces[token]
        cdef Candidate candidate
        cdef int32_t twin
        candidate.text, candidate.word = source.text, source.word
        if piece.silent:
            candidate.move = WAIT
        elif piece.symbol == source.symbol:
            candidate.move = HOLD
        elif piece.opens_word or self.break_pending:
            candidate.move = OPEN
            candidate.text, candidate.word = with_word(source.text, source.word), piece.offset
            self.break_pending = piece.breaks_next
        else:
            candidate.move = JOIN
            candidate.word = source.word * piece.scale + piece.offset
        candidate.acoustic = candidate.likeliest = source.acoustic + log_prob

        twin = self._claim_slot(
            combine(candidate.text + piece.symbol, candidate.word), self.candidates.size()
        )
        if twin != NONE:
            self._merge(&self.candidates[twin], parent, candidate.move, candidate.acoustic)
            return 0
        candidate.parent, candidate.token, candidate.context = parent, token, source.context
        if candidate.move == OPEN:
            self.scorer.end_word(&candidate.context)
        if candidate.move == OPEN or candidate.move == JOIN:
            self.scorer.extend(&candidate.context, token)
        self.candidates.push_back(candidate)
        return 0

    cdef void _merge(self, Candidate* candidate, int32_t parent, Move move, double acoustic) noexcept nogil:
        candidate.acoustic = log_add(candidate.acoustic, acoustic)
        if acoustic > candidate.likeliest or not self.likeliest_times:
            candidate.parent, candidate.move, candidate.likeliest = parent, move, acoustic

    cdef int _rank(self) except -1 nogil:
        """Order the candidates that survive pruning, best first. The earlier of two equals wins."""
        cdef size_t index
        cdef double score, best = -INFINITY
        for index in range(self.candidates.size()):
            best = max(best, self.candidates[index].acoustic + self.candidates[index].context.score)
        self.ranking.clear()
        for index in range(self.candidates.size()):
            score = self.candidates[index].acoustic + self.candidates[index].context.score
            if score >= best - self.margin:
                self.ranking.push_back(pair[double, int32_t](-score, index))
        if self.ranking.size() > self.width:
            nth_element(self.ranking.begin(), self.ranking.begin() + self.width, self.ranking.end())
            self.ranking.resize(self.width)
        sort(self.ranking.begin(), self.ranking.end())
        return 0

    cdef int _realise(self, const Candidate* candidate, double confidence) except -1 nogil:
        """Make a candidate into a hypothesis of the next beam."""
        self.survivors.push_back(self.beam[candidate.parent])
        cdef Hypothesis* hypothesis = &self.survivors.back()
        cdef Span* latest = &hypothesis.latest
        if candidate.move == OPEN:
            remember_word(hypothesis)
        hypothesis.text, hypothesis.word = candidate.text, candidate.word
        hypothesis.acoustic, hypothesis.context = candidate.acoustic, candidate.context
        hypothesis.symbol = self.pieces[candidate.token].symbol
        if self.recombine and self._is_redundant(hypothesis):
            self.survivors.pop_back()
            return 0
        if candidate.move == OPEN or candidate.move == JOIN:
            if latest.token != NONE:
                self.trail.push_back(latest[0])
                latest.previous = self.trail.size() - 1
            latest.ordinal += 1
            latest.token, latest.opens_word = candidate.token, candidate.move == OPEN
            latest.start, latest.confidence = self.frame, 0
        if candidate.move != WAIT:
            latest.end = self.frame + 1
            latest.confidence += confidence
        return 0

    cdef bint _is_redundant(self, const Hypothesis* hypothesis) noexcept nogil:
        """Whether a better hypothesis of this frame will score every continuation as this one would."""
        cdef uint64_t key = combine(combine(hypothesis.symbol, hypothesis.context.term), hypothesis.word)
        cdef int age
        for age in range(max(1, self.scorer.memory)):
            key = combine(key, hypothesis.recent[age])
        return self._claim_slot(key, 0) != NONE

    cdef int _clear_slots(self, size_t capacity) except -1 nogil:
        """Empty the hash table, and make room for `capacity` keys."""
        cdef size_t size = max(self.slots.size(), <size_t>64)
        while size < 4 * capacity:
            size *= 2
        self.slots.resize(size)
        self.generation += 1
        return 0

    cdef int32_t _claim_slot(self, uint64_t key, int32_t value) noexcept nogil:
        """Return the value that the key has, or give it this one and return NONE."""
        cdef size_t mask = self.slots.size() - 1, index = key & mask
        while self.slots[index].generation == self.generation:
            if self.slots[index].key == key:
                return self.slots[index].value
            index = (index + 1) & mask
        self.slots[index] = Slot(key, self.generation, value)
        return NONE
