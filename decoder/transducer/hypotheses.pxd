from libc.stdint cimport int32_t, int64_t
from libcpp.deque cimport deque
from libcpp.map cimport map
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from captiond.decoder.scoring.scorer cimport Context, Scorer


# A token sequence, named by a number that no other sequence of this stream has.
cdef struct Prefix:
    int64_t id
    int64_t parent  # the sequence without its last token
    int32_t token


cdef struct Placed:
    Prefix prefix  # the sequence that this token ends
    int64_t frame
    int32_t frames
    double confidence


cdef struct Hypothesis:
    Prefix prefix
    int64_t frame  # the next to read, which a jump may put beyond the frames given so far
    double acoustic  # summed over the paths that were merged into it
    double likeliest  # of those paths
    Context context
    vector[Placed] pending  # its tokens after the committed ones


cdef inline double score(const Hypothesis* hypothesis) noexcept nogil:
    return hypothesis.acoustic + hypothesis.context.score


cdef class Hypotheses:
    cdef Scorer scorer
    cdef double length_penalty, margin
    cdef int64_t hold_frames

    cdef vector[Hypothesis] alive
    cdef int64_t frame
    cdef map[pair[int64_t, int32_t], int64_t] names
    cdef int64_t last_name
    cdef vector[Placed] committed  # not yet handed over
    cdef deque[int32_t] history  # the last committed tokens
    cdef int64_t last_token_frame
    cdef int64_t utterance_tokens  # committed since scores last started from zero

    cdef Hypotheses fork(self)
    cdef int rescore(self, Scorer scorer) except -1
    cdef int64_t name(self, int64_t parent, int32_t token) except -1 nogil
    cdef size_t winner(self, bint stopped) except? 0 nogil
    cdef int commit_certain(self) except -1 nogil
    cdef int commit_winner(self) except -1 nogil

    cdef int _end_disputes(self) except -1 nogil
    cdef int _commit(self, size_t source, size_t count) except -1 nogil
    cdef int _remember(self, int32_t token) except -1 nogil
    cdef void _restart_scores(self) noexcept nogil
    cdef int _forget_names(self) except -1 nogil
