"""The beam search as a stream: decides, frame by frame, which tokens can no longer change."""

from libc.stdint cimport INT64_MAX, int64_t
from libcpp.vector cimport vector

from captiond.decoder.ctc.beam cimport Hypothesis, Pieces, PrefixBeam, Span
from captiond.decoder.scoring.scorer cimport Context, Scorer

from captiond.decoder.types import Emission


cdef size_t shared_length(const vector[Span]& a, const vector[Span]& b) noexcept nogil:
    cdef size_t length = 0
    while length < a.size() and length < b.size() and a[length].token == b[length].token:
        length += 1
    return length


cdef inline int64_t start_of(const vector[Span]& spans, size_t index) noexcept nogil:
    return spans[index].start if index < spans.size() else INT64_MAX


cdef class CommittingBeam(PrefixBeam):
    """Takes log-probabilities `[n, pieces]` and confidences `[n]`, whose shapes the caller has checked."""

    cdef int64_t patience_frames
    cdef int64_t committed_end
    cdef vector[Span] best, rival

    def __init__(self, Pieces pieces, rules, Scorer scorer, int64_t patience_frames):
        super().__init__(pieces, rules, scorer)
        self.patience_frames = patience_frames

    @property
    def spans_held(self):
        return self.trail.size()

    def advance(self, const float[:, ::1] log_probs, const float[::1] confidences):
        cdef vector[Span] agreed
        cdef Py_ssize_t row
        with nogil:
            for row in range(log_probs.shape[0]):
                self.step(&log_probs[row, 0], confidences[row])
                self._release_agreed(agreed)
                self.sweep()
        return self._emissions(agreed, &self.committed_end)

    def peek(self, const float[:, ::1] log_probs, const float[::1] confidences):
        cdef vector[Hypothesis] beam = self.beam
        cdef size_t trail_size = self.trail.size()
        cdef int64_t frame = self.frame, end = self.committed_end
        cdef Py_ssize_t row
        with nogil:
            for row in range(log_probs.shape[0]):
                self.step(&log_probs[row, 0], confidences[row])
            self.spell(&self.beam[0], self.best)
            self.beam.swap(beam)
            self.trail.resize(trail_size)
            self.frame = frame
        return self._emissions(self.best, &end)

    def commit(self):
        with nogil:
            self.settle()
            self.beam.resize(1)
            self.spell(&self.beam[0], self.best)
            self.released += self.best.size()
        return self._emissions(self.best, &self.committed_end)

    def rescore(self, Scorer scorer not None, released):
        """Change scorers. The new one first reads the tokens last `released`, where None is a commit."""
        cdef Context shared = scorer.start()
        cdef size_t index
        cdef Span span
        for token in released:
            if token is None:
                scorer.settle(&shared)
            else:
                scorer.extend(&shared, token)
        for index in range(self.beam.size()):
            self.beam[index].context = shared
            self.spell(&self.beam[index], self.rival)
            for span in self.rival:
                scorer.extend(&self.beam[index].context, span.token)
        self.scorer = scorer

    cdef int _release_agreed(self, vector[Span]& agreed) except -1 nogil:
        """Drop hypotheses that have disagreed with the best for too long, and release what the rest share."""
        cdef size_t index, shared, kept = 1
        cdef int64_t disputed_since
        self.spell(&self.beam[0], self.best)
        cdef size_t certain = self.best.size()
        if certain and self.best.back().end == self.frame:
            certain -= 1  # It may last longer yet.
        for index in range(1, self.beam.size()):
            self.spell(&self.beam[index], self.rival)
            shared = shared_length(self.best, self.rival)
            disputed_since = min(start_of(self.best, shared), start_of(self.rival, shared))
            if self.frame - disputed_since > self.patience_frames:
                continue
            certain = min(certain, shared)
            self.beam[kept] = self.beam[index]
            kept += 1
        self.beam.resize(kept)
        for index in range(certain):
            agreed.push_back(self.best[index])
        self.released += certain
        return 0

    cdef list _emissions(self, const vector[Span]& spans, int64_t* end):
        """Hypotheses time the same tokens differently, so each is kept from starting before `end`."""
        cdef Span span
        cdef int64_t start
        cdef size_t index
        emissions = []
        for index in range(spans.size()):
            span = spans[index]
            start = max(span.start, end[0])
            end[0] = max(span.end, start + 1)
            emissions.append(
                Emission(span.token, start, end[0] - start, span.confidence / (span.end - span.start))
            )
        return emissions
