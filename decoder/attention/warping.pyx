"""Dynamic time warping of tokens to frames."""

from libcpp.vector cimport vector


def first_frames(const float[:, ::1] gains):
    """Where each token begins, on the monotonic path through `[tokens, frames]` that gains the most.

    Each frame's gain goes to one token. Tokens may share a beginning, and then the last of them has the frame.
    """
    cdef Py_ssize_t tokens = gains.shape[0], frames = gains.shape[1], token, frame
    cdef vector[double] total = vector[double](tokens, 0)
    cdef vector[int] source = vector[int](tokens * frames, 0)
    cdef vector[int] starts = vector[int](tokens, frames)
    cdef double best
    cdef int best_token, earlier
    if tokens == 0:
        return []
    with nogil:
        for frame in range(frames):
            best, best_token = total[0], 0
            for token in range(tokens):
                if total[token] >= best:
                    best, best_token = total[token], token
                total[token] = best + gains[token, frame]
                source[frame * tokens + token] = best_token
        token = 0
        for earlier in range(tokens):
            if total[earlier] >= total[token]:
                token = earlier
        for frame in range(frames - 1, -1, -1):
            best_token = source[frame * tokens + token] if frame else 0
            for earlier in range(best_token, token + 1):
                starts[earlier] = frame
            token = best_token
    return starts
