from libc.stdint cimport int32_t
from libcpp.pair cimport pair
from libcpp.vector cimport vector

# A cost (a negated score) and an index. Ascending order is best first, with ties to the lower index.
ctypedef pair[double, int32_t] Ranked


cdef struct Softmax:
    double log_total  # subtract from a logit to get its log-probability; not finite if the logits are not
    double confidence  # one minus the entropy as a share of its maximum


cdef Softmax softmax(const float* logits, int32_t count) noexcept nogil
cdef int likeliest(const float* logits, int32_t count, size_t wanted, vector[Ranked]& best) except -1 nogil
cdef int keep_best(vector[Ranked]& ranking, size_t wanted) except -1 nogil
