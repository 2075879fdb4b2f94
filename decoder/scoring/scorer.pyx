"""The interface between a search and whatever scores its text."""

from libc.string cimport memset


cdef class Scorer:
    """Scores every text as zero. A scorer serves one search, on one thread at a time."""

    cdef Context start(self) noexcept nogil:
        cdef Context context
        memset(&context, 0, sizeof(Context))
        return context

    cdef void extend(self, Context* context, int token) noexcept nogil:
        pass

    cdef bint continues(self, const Context* context, int token) noexcept nogil:
        return False

    cdef void end_word(self, Context* context) noexcept nogil:
        pass

    cdef void settle(self, Context* context) noexcept nogil:
        pass
