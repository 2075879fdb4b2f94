from libc.stdint cimport int32_t

cdef enum:
    MAX_HISTORY = 5  # KenLM's highest order, less one


# One hypothesis's view of the text so far. A plain value: copy it freely, and never release it.
# Searches read only `score` and `term`; the rest belongs to the scorer that made it.
cdef struct Context:
    double score  # to add to the acoustic log-probability; includes credit that may be taken back
    double earned  # the part of `score` that comes from finished words
    int32_t term  # where in the glossary the text is
    int32_t last_term  # the term that the last finished words spell, counted from 1; else 0
    int32_t prefix  # where in the language model's vocabulary the unfinished word is
    int32_t letters  # the length of the unfinished word
    int32_t history[MAX_HISTORY]  # the last words, latest first


cdef class Scorer:
    # How many finished words can still change a later score.
    cdef readonly int memory

    # The context before any text.
    cdef Context start(self) noexcept nogil
    # Append a token that is not the blank.
    cdef void extend(self, Context* context, int token) noexcept nogil
    # Whether the token would begin or carry on a glossary term, and so deserves a try however it ranks.
    cdef bint continues(self, const Context* context, int token) noexcept nogil
    # Score the unfinished word, if there is one, as a whole word.
    cdef void end_word(self, Context* context) noexcept nogil
    # The speaker has stopped: end the word and take back all partial credit.
    cdef void settle(self, Context* context) noexcept nogil
