"""Frame-synchronous beam search for transducers. Greedy search is the beam of width one.

RNNT is searched as a TDT head with the single duration zero: a token stays on its frame, and a blank
always moves on. The kernel calls no network. After `begin_frame()`, the caller joins the frame with the
prediction of every prefix that is `due()`, passes the logits to `extend()`, repeats until nothing is due,
and calls `end_frame()`.
"""

from libc.math cimport INFINITY, exp, fabs, fmax, isfinite, log1p
from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport sort
from libcpp.map cimport map
from libcpp.pair cimport pair
from libcpp.utility cimport move
from libcpp.vector cimport vector

from captiond.decoder.scoring.scorer cimport Context, Scorer
from captiond.decoder.transducer.choices cimport Ranked, Softmax, keep_best, likeliest, softmax
from captiond.decoder.transducer.hypotheses cimport Hypotheses, Hypothesis, Placed, Prefix, score

from captiond.decoder.transducer.predictor_cache import ORIGIN
from captiond.decoder.types import Emission

# Beyond this, a wider beam only keeps more hypotheses: its cost would otherwise grow with its square.
cdef size_t MOST_TOKENS_TRIED = 32
# No glossary term is rescued through a token with a lower log-probability.
cdef double RESCUE_FLOOR = -20


cdef class TransducerBeam:
    cdef object rules
    cdef int32_t tokens, blank, max_symbols, columns
    cdef vector[int32_t] durations
    cdef size_t width, candidates
    cdef double duration_weight, margin

    cdef Hypotheses hypotheses  # unchanged until a frame ends, so that an error within one loses nothing
    cdef vector[Hypothesis] reading  # the current frame
    cdef vector[Hypothesis] staying  # on it, after one more token
    cdef vector[Hypothesis] waiting  # for a later frame
    cdef int32_t symbols  # how many tokens each reader has emitted on this frame
    cdef map[pair[int64_t, int64_t], size_t] arrivals  # (frame, prefix) -> index into waiting
    cdef double leading  # the best score among those waiting
    cdef vector[Ranked] token_choices, duration_choices, ranking

    def __cinit__(self, rules, Scorer scorer not None):
        cdef Hypothesis empty
        empty.prefix.id, empty.prefix.parent, empty.prefix.token = 0, ORIGIN, rules.blank
        empty.frame = 0
        empty.acoustic = empty.likeliest = 0
        empty.context = scorer.start()
        self.hypotheses = Hypotheses()
        self.hypotheses.scorer = scorer
        self.hypotheses.alive.push_back(empty)
        self.follow(rules)

    def follow(self, rules):
        self.rules = rules
        self.tokens, self.blank, self.max_symbols = rules.tokens, rules.blank, rules.max_symbols
        self.columns = rules.tokens + len(rules.durations)
        self.durations = list(rules.durations) or [0]
        self.width, self.candidates = rules.width, rules.candidates
        self.duration_weight, self.margin = rules.duration_weight, rules.margin
        self.hypotheses.length_penalty = rules.length_penalty
        self.hypotheses.margin = rules.margin
        self.hypotheses.hold_frames = rules.hold_frames

    def rescore(self, Scorer scorer not None):
        self.hypotheses.rescore(scorer)

    def fork(self):
        cdef TransducerBeam twin = TransducerBeam(self.rules, self.hypotheses.scorer)
        twin.hypotheses = self.hypotheses.fork()
        return twin

    def begin_frame(self):
        with nogil:
            self._begin_frame()

    def due(self):
        cdef Prefix* prefix
        cdef size_t index
        prefixes = []
        for index in range(self.reading.size()):
            prefix = &self.reading[index].prefix
            prefixes.append((prefix.id, prefix.parent, prefix.token))
        return prefixes

    def extend(self, const float[:, ::1] logits not None):
        if <size_t>logits.shape[0] != self.reading.size() or logits.shape[1] != self.columns:
            raise ValueError(f"expected {self.reading.size()} rows of {self.columns} logits")
        cdef size_t row
        with nogil:
            self.symbols += 1
            for row in range(self.reading.size()):
                self._extend(&self.reading[row], &logits[row, 0])
            self._choose_readers()

    def end_frame(self):
        with nogil:
            self._prune()
            self.hypotheses.frame += 1
            self.hypotheses.commit_certain()

    def commit_winner(self):
        self.hypotheses.commit_winner()

    def take_committed(self):
        taken = emissions(self.hypotheses.committed, 0)
        self.hypotheses.committed.clear()
        return taken

    def best_pending(self):
        cdef size_t best = self.hypotheses.winner(False)
        return emissions(self.hypotheses.alive[best].pending, self.hypotheses.last_token_frame)

    def scores(self):
        cdef Hypothesis each
        scores = []
        for each in self.hypotheses.alive:
            tokens = tuple([emission.id for emission in emissions(each.pending, 0)])
            scores.append(((tokens, each.frame), each.acoustic))
        return scores

    def footprint(self):
        return self.hypotheses.names.size() + self.hypotheses.history.size() + self.hypotheses.alive.size()

    cdef int _begin_frame(self) except -1 nogil:
        cdef vector[Hypothesis] alive = self.hypotheses.alive
        cdef size_t index
        self.staying.clear()
        self.waiting.clear()
        self.arrivals.clear()
        self.leading = -INFINITY
        self.symbols = 0
        for index in range(alive.size()):
            if alive[index].frame == self.hypotheses.frame:
                self.staying.push_back(move(alive[index]))
            else:
                self._arrive(&alive[index])
        return self._choose_readers()

    cdef int _extend(self, const Hypothesis* reader, const float* logits) except -1 nogil:
        """Try the likeliest tokens, each with the likeliest durations."""
        cdef Softmax tokens = softmax(logits, self.tokens)
        cdef double duration_total = 0
        if self.columns > self.tokens:
            duration_total = softmax(logits + self.tokens, self.durations.size()).log_total
        if not isfinite(tokens.log_total + duration_total):
            raise FloatingPointError
        if self.columns > self.tokens:
            likeliest(logits + self.tokens, self.durations.size(), self.width, self.duration_choices)
        else:
            self.duration_choices.assign(1, Ranked(0, 0))
        self._choose_tokens(reader, logits, tokens.log_total)

        cdef Ranked token, duration
        cdef Context context
        cdef double acoustic
        for token in self.token_choices:
            context = reader.context
            if token.second != self.blank:
                self.hypotheses.scorer.extend(&context, token.second)
            for duration in self.duration_choices:
                acoustic = (
                    reader.acoustic
                    + (logits[token.second] - tokens.log_total)
                    + self.duration_weight * (-duration.first - duration_total)
                )
                # An impossible choice, whose score is minus infinity or NaN, fails this too.
                if acoustic + context.score > self.leading - self.margin:
                    self._step(
                        reader, token.second, self.durations[duration.second], acoustic, context,
                        tokens.confidence,
                    )
        return 0

    cdef int _choose_tokens(
        self, const Hypothesis* reader, const float* logits, double log_total
    ) except -1 nogil:
        """The best by sound alone, then the best of the rest that the glossary is listening for."""
        cdef size_t wanted = min(self.width, MOST_TOKENS_TRIED)
        likeliest(logits, self.tokens, wanted, self.token_choices)
        if self.width == 1:
            return 0
        cdef Ranked last = self.token_choices.back()
        cdef Context context
        cdef int32_t token
        self.ranking.clear()
        for token in range(self.tokens):
            if (
                logits[token] > log_total + RESCUE_FLOOR
                and token != self.blank
                and last < Ranked(-logits[token], token)
                and self.hypotheses.scorer.continues(&reader.context, token)
            ):
                context = reader.context
                self.hypotheses.scorer.extend(&context, token)
                self.ranking.push_back(Ranked(-logits[token] - context.score, token))
        keep_best(self.ranking, wanted)
        self.token_choices.insert(self.token_choices.end(), self.ranking.begin(), self.ranking.end())
        return 0

    cdef int _step(
        self, const Hypothesis* reader, int32_t token, int32_t duration, double acoustic, Context context,
        double confidence,
    ) except -1 nogil:
        cdef Hypothesis child = reader[0]
        cdef Placed placed
        child.acoustic = child.likeliest = acoustic
        child.context = context
        if token != self.blank:
            child.prefix = Prefix(self.hypotheses.name(reader.prefix.id, token), reader.prefix.id, token)
            placed.prefix, placed.confidence = child.prefix, confidence
            placed.frame, placed.frames = reader.frame, max(duration, 1)
            child.pending.push_back(placed)
        if duration == 0 and token != self.blank and self.symbols < self.max_symbols:
            self.staying.push_back(move(child))
            return 0
        child.frame += max(duration, 1)
        return self._arrive(&child)

    cdef int _arrive(self, Hypothesis* child) except -1 nogil:
        """Let it wait for its frame. Equal sequences add their probabilities, and keep the likelier times."""
        cdef pair[int64_t, int64_t] key = pair[int64_t, int64_t](child.frame, child.prefix.id)
        cdef Hypothesis* merged
        if self.arrivals.count(key):
            merged = &self.waiting[self.arrivals[key]]
            merged.acoustic = log_add(merged.acoustic, child.acoustic)
            if child.likeliest > merged.likeliest:
                merged.likeliest = child.likeliest
                merged.pending.swap(child.pending)
        else:
            self.arrivals[key] = self.waiting.size()
            self.waiting.push_back(move(child[0]))
            merged = &self.waiting.back()
        self.leading = fmax(self.leading, score(merged))
        return 0

    cdef int _choose_readers(self) except -1 nogil:
        """The best of those that stay on this frame read it next, if they might still win a place."""
        cdef double floor = fmax(self.leading - self.margin, self._worst_place())
        cdef size_t index
        self.ranking.clear()
        for index in range(self.staying.size()):
            self.ranking.push_back(Ranked(-score(&self.staying[index]), index))
        keep_best(self.ranking, self.width)
        self.reading.clear()
        for index in range(self.ranking.size()):
            if -self.ranking[index].first <= fmax(floor, -self.ranking[0].first - self.margin):
                break
            self.reading.push_back(move(self.staying[self.ranking[index].second]))
        self.staying.clear()
        return 0

    cdef double _worst_place(self) except? -1 nogil:
        """The score to beat once enough candidates have finished this frame and wait for the next."""
        cdef size_t index
        if self.symbols == 0:
            return -INFINITY
        self.ranking.clear()
        for index in range(self.waiting.size()):
            if self.waiting[index].frame == self.hypotheses.frame + 1:
                self.ranking.push_back(Ranked(-score(&self.waiting[index]), index))
        keep_best(self.ranking, self.candidates)
        return -self.ranking.back().first if self.ranking.size() == self.candidates else -INFINITY

    cdef int _prune(self) except -1 nogil:
        """Hypotheses compete for places only with those that have accounted for the same frames."""
        cdef vector[Hypothesis] survivors
        cdef map[int64_t, size_t] places_taken
        cdef Hypothesis* candidate
        cdef Ranked entry
        cdef size_t index
        self.ranking.clear()
        for index in range(self.waiting.size()):
            self.ranking.push_back(Ranked(-score(&self.waiting[index]), index))
        sort(self.ranking.begin(), self.ranking.end())
        for entry in self.ranking:
            candidate = &self.waiting[entry.second]
            places_taken[candidate.frame] += 1
            if places_taken[candidate.frame] <= self.candidates and -entry.first > self.leading - self.margin:
                survivors.push_back(move(candidate[0]))
        if survivors.empty():
            raise FloatingPointError
        self.hypotheses.alive.swap(survivors)
        return 0


cdef inline double log_add(double one, double other) noexcept nogil:
    return fmax(one, other) + log1p(exp(-fabs(one - other)))


cdef list emissions(vector[Placed]& tokens, int64_t earliest):
    cdef Placed* placed
    cdef size_t index
    result = []
    for index in range(tokens.size()):
        placed = &tokens[index]
        frame = max(placed.frame, earliest)
        result.append(Emission(placed.prefix.token, frame, placed.frames, placed.confidence))
    return result
