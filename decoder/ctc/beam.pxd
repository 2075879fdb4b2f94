from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from captiond.decoder.scoring.scorer cimport MAX_HISTORY, Context, Scorer

cdef enum:
    NONE = -1


cdef struct Piece:
    uint64_t scale, offset  # appending the letters turns a word's hash h into h * scale + offset
    int32_t symbol
    bint silent, opens_word, breaks_next


# A token and the frames [start, end) that it occupies.
cdef struct Span:
    int64_t ordinal  # how many tokens come before it
    int64_t start, end
    double confidence  # summed over its frames
    int32_t token
    int32_t previous  # an index into the trail, or NONE
    bint opens_word


cdef struct Hypothesis:
    double acoustic
    uint64_t text, word  # hashes of the finished words, and of the unfinished one
    uint64_t recent[MAX_HISTORY]  # hashes of the last finished words, latest first
    int32_t symbol  # of the last frame
    Span latest
    Context context


cdef enum Move:
    WAIT  # on a blank
    HOLD  # the latest token for another frame
    JOIN  # a token to the unfinished word
    OPEN  # a new word


cdef struct Candidate:
    double acoustic
    double likeliest  # of the paths that were merged into it
    uint64_t text, word
    int32_t parent, token
    Move move
    Context context


cdef struct Slot:
    uint64_t key, generation
    int32_t value


cdef class Pieces:
    cdef vector[Piece] items


cdef class PrefixBeam:
    cdef vector[Piece] pieces
    cdef Scorer scorer
    cdef size_t width
    cdef float token_floor
    cdef double margin
    cdef bint recombine, likeliest_times

    cdef vector[Hypothesis] beam  # best first
    cdef vector[Span] trail  # every token but each hypothesis's latest; a span follows its `previous`
    cdef int64_t frame
    cdef int64_t released  # tokens with a lower ordinal are no longer needed
    cdef bint break_pending

    cdef size_t trail_limit
    cdef vector[int32_t] tokens
    cdef vector[Candidate] candidates
    cdef vector[pair[double, int32_t]] ranking
    cdef vector[Hypothesis] survivors
    cdef vector[Slot] slots
    cdef uint64_t generation

    cdef int step(self, const float* log_probs, double confidence) except -1 nogil
    cdef int settle(self) except -1 nogil
    cdef int sweep(self) except -1 nogil
    cdef int spell(self, const Hypothesis* hypothesis, vector[Span]& spans) except -1 nogil

    cdef int _choose_tokens(self, const float* log_probs) except -1 nogil
    cdef int _propose(self, int32_t parent, int32_t token, double log_prob) except -1 nogil
    cdef void _merge(self, Candidate* candidate, int32_t parent, Move move, double acoustic) noexcept nogil
    cdef int _rank(self) except -1 nogil
    cdef int _realise(self, const Candidate* candidate, double confidence) except -1 nogil
    cdef bint _is_redundant(self, const Hypothesis* hypothesis) noexcept nogil
    cdef int _clear_slots(self, size_t capacity) except -1 nogil
    cdef int32_t _claim_slot(self, uint64_t key, int32_t value) noexcept nogil
