"""Label-synchronous beam search. With a width of one it is greedy search."""

from libc.math cimport INFINITY, expf, log
from libc.stdint cimport int32_t, uint8_t
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

from captiond.decoder.scoring.scorer cimport Context, Scorer

# A token so far below the likeliest adds nothing that a float32 sum would keep.
cdef float NEGLIGIBLE = 20


cdef struct Hypothesis:
    int32_t row, token  # what it extends, and by what
    double log_prob  # of that token
    double acoustic  # of all its tokens
    double score
    Context context


cdef bint better(const Hypothesis& a, const Hypothesis& b) noexcept nogil:
    if a.score != b.score:
        return a.score > b.score
    return a.row < b.row if a.row != b.row else a.token < b.token


cdef class BeamKernel:
    """Holds the scores of the live hypotheses, in the order in which `advance` returned them.

    Args:
        end: The token that ends a text.
        margin: How far behind the best a hypothesis may fall.
        largest_bonus: How much further a token may rank, if it carries on a glossary term.
        history: The tokens before the search, which the scorer takes as context.
    """

    cdef Scorer scorer
    cdef size_t width
    cdef int32_t end
    cdef double margin, largest_bonus, base
    cdef vector[Hypothesis] live

    def __init__(self, size_t width, int32_t end, double margin, Scorer scorer, double largest_bonus, history):
        cdef Hypothesis first
        self.scorer = Scorer() if scorer is None else scorer
        self.width, self.end, self.margin, self.largest_bonus = width, end, margin, largest_bonus
        first.context = self.scorer.start()
        for token in history:
            self.scorer.extend(&first.context, token)
        self.base = first.context.score
        first.acoustic = first.score = 0
        self.live.push_back(first)

    def advance(self, const float[:, ::1] logits, const Py_ssize_t[::1] rows, const uint8_t[::1] allowed):
        """Extend the live hypotheses in `rows`, each by its row of `logits`, and drop the others.

        Returns (row, token, log-probability, score) for each new hypothesis, best first. Those that end
        the text are among them, and leave the width to the rest.
        """
        cdef vector[Hypothesis] found
        cdef Py_ssize_t index
        cdef size_t open_count = 0
        cdef Hypothesis each
        if logits.shape[0] != rows.shape[0] or logits.shape[1] != allowed.shape[0]:
            raise ValueError("the logits fit neither the rows nor the vocabulary")
        for index in range(rows.shape[0]):
            if not 0 <= rows[index] < <Py_ssize_t>self.live.size():
                raise IndexError("no such hypothesis")
        with nogil:
            for index in range(rows.shape[0]):
                self._expand(rows[index], logits[index], allowed, found)
            sort(found.begin(), found.end(), &better)
            self.live.clear()
            for each in found:
                if open_count == self.width or each.score < found[0].score - self.margin:
                    break
                self.live.push_back(each)
                open_count += each.token != self.end
                if self.width == 1:
                    break
        return [(each.row, each.token, each.log_prob, each.score) for each in self.live]

    cdef int _expand(
        self, Py_ssize_t row, const float[::1] logits, const uint8_t[::1] allowed, vector[Hypothesis]& found
    ) except -1 nogil:
        cdef Hypothesis* parent = &self.live[row]
        cdef Hypothesis child
        cdef float peak = -INFINITY, best = -INFINITY, value
        cdef double total = 0, normaliser
        cdef int32_t token
        for token in range(logits.shape[0]):
            value = logits[token]
            if value > best:
                peak = max(peak, value)
                if allowed[token]:
                    best = value
        # Over every token, so that one chosen only because the likelier are barred is seen to be unsure.
        for token in range(logits.shape[0]):
            if logits[token] > peak - NEGLIGIBLE:
                total += expf(logits[token] - peak)
        normaliser = peak + log(total)
        for token in range(logits.shape[0]):
            value = logits[token]
            if not value >= best - self.margin - self.largest_bonus or not allowed[token]:
                continue
            if value < best - self.margin and not self.scorer.continues(&parent.context, token):
                continue
            child.row, child.token, child.log_prob = row, token, value - normaliser
            child.acoustic, child.context = parent.acoustic + child.log_prob, parent.context
            if token == self.end:
                self.scorer.settle(&child.context)
            else:
                self.scorer.extend(&child.context, token)
            child.score = child.acoustic + child.context.score - self.base
            found.push_back(child)
        return 0
