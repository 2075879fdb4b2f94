from libc.stdint cimport int32_t, uint64_t
from libcpp.vector cimport vector

# Words are indices into the list that Ngrams is given, or one of these.
cdef enum:
    UNKNOWN = -1
    SENTENCE_END = -2
    OPENING = -3  # in a history: the state that the search began with


cdef struct Answer:
    uint64_t question
    float log10_prob


cdef class Ngrams:
    cdef object model, base_score, opening, new_state
    cdef list words
    cdef dict states
    cdef vector[Answer] answers
    cdef int memory

    cdef void open(self, int32_t* history) noexcept nogil
    cdef void append(self, int32_t* history, int32_t word) noexcept nogil
    cdef float log10_prob(self, const int32_t* history, int32_t word) noexcept nogil
    cdef object state_after(self, const int32_t* history, int length)
    cdef object _remember(self, const int32_t* history, int length)
    cdef str _spelling(self, int32_t word)
