"""Best-path CTC decoding."""

from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from captiond.decoder.types import Emission

cdef enum:
    SILENCE = -1


# Consecutive frames with one best token.
cdef struct Run:
    int32_t token
    int64_t start, frames
    double confidence  # summed over the frames
    bint emitted


cdef inline int close(Run* run, vector[Run]& closed) except -1 nogil:
    if run.token != SILENCE and not run.emitted:
        closed.push_back(run[0])
    run.emitted = True
    return 0


cdef list as_emissions(vector[Run]& runs):
    cdef Run run
    return [Emission(run.token, run.start, run.frames, run.confidence / run.frames) for run in runs]


cdef class BestPath:
    """Takes log-probabilities `[n, pieces]` and confidences `[n]`, whose shapes the caller has checked."""

    cdef vector[bint] silent
    cdef Run run

    def __init__(self, silent):
        self.silent = silent
        self.run = Run(SILENCE, 0, 0, 0, False)

    def advance(self, const float[:, ::1] log_probs, const float[::1] confidences):
        cdef vector[Run] closed
        with nogil:
            self._follow(&self.run, log_probs, confidences, closed)
        return as_emissions(closed)

    def peek(self, const float[:, ::1] log_probs, const float[::1] confidences):
        cdef vector[Run] closed
        cdef Run run = self.run
        with nogil:
            self._follow(&run, log_probs, confidences, closed)
            close(&run, closed)
        return as_emissions(closed)

    def commit(self):
        cdef vector[Run] closed
        close(&self.run, closed)
        return as_emissions(closed)

    cdef int _follow(
        self, Run* run, const float[:, ::1] log_probs, const float[::1] confidences, vector[Run]& closed
    ) except -1 nogil:
        cdef Py_ssize_t row
        cdef int32_t token, best
        for row in range(log_probs.shape[0]):
            best = 0
            for token in range(log_probs.shape[1]):
                if log_probs[row, token] > log_probs[row, best]:
                    best = token
            if self.silent[best]:
                best = SILENCE
            if best != run.token:
                close(run, closed)
                run[0] = Run(best, run.start + run.frames, 0, 0, False)
            run.frames += 1
            run.confidence += confidences[row]
        return 0
