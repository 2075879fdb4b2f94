"""Reads one row of the joint's logits."""

from libc.math cimport INFINITY, exp, fmax, log
from libcpp.algorithm cimport partial_sort, upper_bound

# A logit this far below the highest adds less to the total than float32 resolves.
cdef double NEGLIGIBLE = -25


cdef Softmax softmax(const float* logits, int32_t count) noexcept nogil:
    cdef double peak = -INFINITY, total = 0, weighted = 0, shifted, share
    cdef int32_t index
    for index in range(count):
        if logits[index] > peak:
            peak = logits[index]
    for index in range(count):
        shifted = logits[index] - peak
        if not shifted < NEGLIGIBLE:  # NaN must reach the total.
            share = exp(shifted)
            total += share
            weighted += share * shifted
    cdef Softmax result
    result.log_total = peak + log(total)
    result.confidence = fmax(0, 1 - (log(total) - weighted / total) / log(max(count, 2)))
    return result


cdef int likeliest(const float* logits, int32_t count, size_t wanted, vector[Ranked]& best) except -1 nogil:
    """Fill `best` with the highest logits, negated, best first."""
    cdef Ranked entry
    cdef int32_t index
    best.clear()
    for index in range(count):
        entry = Ranked(-logits[index], index)
        if best.size() == wanted:
            if entry.first >= best.back().first:
                continue
            best.pop_back()
        best.insert(upper_bound(best.begin(), best.end(), entry), entry)
    return 0


cdef int keep_best(vector[Ranked]& ranking, size_t wanted) except -1 nogil:
    wanted = min(wanted, ranking.size())
    partial_sort(ranking.begin(), ranking.begin() + wanted, ranking.end())
    ranking.resize(wanted)
    return 0
