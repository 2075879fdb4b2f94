"""The hypotheses that are alive between frames: which is best, and which tokens are certain."""

from cython.operator cimport dereference, preincrement
from libc.math cimport INFINITY, fmax, pow
from libcpp.unordered_set cimport unordered_set
from libcpp.utility cimport move

cdef enum:
    HISTORY_TOKENS = 64  # enough to give a new scorer its bearings
    PAUSE = -1  # stands among them wherever the speaker stopped
    FORGET_EVERY_FRAMES = 64


cdef size_t shared_tokens(const Hypothesis* one, const Hypothesis* other) noexcept nogil:
    cdef size_t count = 0, most = min(one.pending.size(), other.pending.size())
    while count < most and one.pending[count].prefix.token == other.pending[count].prefix.token:
        count += 1
    return count


cdef int64_t first_difference(const Hypothesis* one, const Hypothesis* other, int64_t now) noexcept nogil:
    """The frame of the earliest token on which they differ, or `now` if there is none."""
    cdef size_t shared = shared_tokens(one, other)
    if shared < one.pending.size():
        now = min(now, one.pending[shared].frame)
    if shared < other.pending.size():
        now = min(now, other.pending[shared].frame)
    return now


cdef class Hypotheses:
    cdef Hypotheses fork(self):
        cdef Hypotheses twin = Hypotheses()
        twin.scorer = self.scorer
        twin.length_penalty, twin.hold_frames = self.length_penalty, self.hold_frames
        twin.margin = self.margin
        twin.alive = self.alive
        twin.frame = self.frame
        twin.names, twin.last_name = self.names, self.last_name
        twin.last_token_frame, twin.utterance_tokens = self.last_token_frame, self.utterance_tokens
        return twin

    cdef int rescore(self, Scorer scorer) except -1:
        """Change scorers, by reading the recent text to the new one."""
        cdef Context context = scorer.start()
        cdef size_t index, place
        self.scorer = scorer
        for place in range(self.history.size()):
            if self.history[place] == PAUSE:
                scorer.settle(&context)
            else:
                scorer.extend(&context, self.history[place])
        for index in range(self.alive.size()):
            self.alive[index].context = context
            for place in range(self.alive[index].pending.size()):
                scorer.extend(&self.alive[index].context, self.alive[index].pending[place].prefix.token)
        return 0

    cdef int64_t name(self, int64_t parent, int32_t token) except -1 nogil:
        cdef int64_t* known = &self.names[pair[int64_t, int32_t](parent, token)]
        if known[0] == 0:
            self.last_name += 1
            known[0] = self.last_name
        return known[0]

    cdef size_t winner(self, bint stopped) except? 0 nogil:
        """The best `score / length ** length_penalty`, with the scorer's share kept out of the division."""
        cdef vector[double] text_scores
        cdef Hypothesis* hypothesis
        cdef Context context
        cdef size_t index, best = 0
        cdef double value, highest = -INFINITY, leading_length = 1
        for index in range(self.alive.size()):
            hypothesis = &self.alive[index]
            context = hypothesis.context
            # Credit for the start of a term must not outlast the speech that could have finished it.
            if stopped or self.frame - self.hold_frames // 2 > (
                self.last_token_frame if hypothesis.pending.empty() else hypothesis.pending.back().frame
            ):
                self.scorer.settle(&context)
            text_scores.push_back(context.score)
            if hypothesis.acoustic + text_scores[index] > highest:
                highest = hypothesis.acoustic + text_scores[index]
                leading_length = fmax(1, self.utterance_tokens + hypothesis.pending.size())
        highest = -INFINITY
        for index in range(self.alive.size()):
            hypothesis = &self.alive[index]
            value = hypothesis.acoustic
            # A low duration weight lets scores pass zero, where dividing would favour deletions.
            if value < 0:
                value *= pow(
                    leading_length / fmax(1, self.utterance_tokens + hypothesis.pending.size()),
                    self.length_penalty,
                )
            if value + text_scores[index] > highest:
                highest, best = value + text_scores[index], index
        return best

    cdef int commit_certain(self) except -1 nogil:
        """Call after each frame."""
        self._end_disputes()
        cdef size_t index, leader = 0, count = self.alive[0].pending.size()
        for index in range(1, self.alive.size()):
            count = min(count, shared_tokens(&self.alive[0], &self.alive[index]))
            if score(&self.alive[index]) > score(&self.alive[leader]):
                leader = index
        self._commit(leader, count)
        if self.alive[leader].pending.empty() and self.frame - self.last_token_frame > self.hold_frames:
            self._restart_scores()
        if self.frame % FORGET_EVERY_FRAMES == 0:
            self._forget_names()
        return 0

    cdef int commit_winner(self) except -1 nogil:
        cdef Hypothesis chosen = self.alive[self.winner(True)]
        self.scorer.settle(&chosen.context)
        self.alive.assign(1, chosen)
        self._commit(0, chosen.pending.size())
        self._remember(PAUSE)
        self._restart_scores()
        return 0

    cdef int _end_disputes(self) except -1 nogil:
        """Drop rivals of the winner. Their margin shrinks to nothing as the difference ages.

        Later sound seldom rescues an old word, and while a rival lives no word after it is stable.
        """
        cdef Hypothesis chosen = self.alive[self.winner(False)]
        cdef Context settled = chosen.context
        self.scorer.settle(&settled)
        # The winner cannot count on credit for a term that it has not finished.
        cdef double to_match = chosen.acoustic + min(chosen.context.score, settled.score)
        cdef vector[Hypothesis] survivors
        cdef Hypothesis* rival
        cdef size_t index
        cdef double age, time_left
        for index in range(self.alive.size()):
            rival = &self.alive[index]
            age = self.frame - first_difference(&chosen, rival, self.frame)
            time_left = 1 - age / self.hold_frames
            if time_left >= 0 and to_match - score(rival) <= self.margin * time_left:
                survivors.push_back(move(rival[0]))
        self.alive.swap(survivors)
        return 0

    cdef int _commit(self, size_t source, size_t count) except -1 nogil:
        """Commit the first `count` pending tokens, which all share, at the times that `source` gives them."""
        cdef Placed placed
        cdef vector[Placed]* pending
        cdef size_t index
        for index in range(count):
            placed = self.alive[source].pending[index]
            # The token before may have taken its time from another hypothesis.
            placed.frame = self.last_token_frame = max(placed.frame, self.last_token_frame)
            self.committed.push_back(placed)
            self._remember(placed.prefix.token)
        self.utterance_tokens += count
        for index in range(self.alive.size()):
            pending = &self.alive[index].pending
            pending.erase(pending.begin(), pending.begin() + count)
        return 0

    cdef int _remember(self, int32_t token) except -1 nogil:
        self.history.push_back(token)
        if self.history.size() > HISTORY_TOKENS:
            self.history.pop_front()
        return 0

    cdef void _restart_scores(self) noexcept nogil:
        """Begin an utterance. Spread over its length, the cost of a long silence would pay for any word."""
        cdef double highest = -INFINITY
        cdef size_t index
        for index in range(self.alive.size()):
            highest = fmax(highest, self.alive[index].acoustic)
        for index in range(self.alive.size()):
            self.alive[index].acoustic -= highest
            self.alive[index].likeliest -= highest
        self.utterance_tokens = 0

    cdef int _forget_names(self) except -1 nogil:
        """Keep the names on the way to a living hypothesis, so that another can still merge with it."""
        cdef unordered_set[int64_t] needed
        cdef size_t index, place
        for index in range(self.alive.size()):
            for place in range(self.alive[index].pending.size()):
                needed.insert(self.alive[index].pending[place].prefix.id)
        cdef map[pair[int64_t, int32_t], int64_t].iterator entry = self.names.begin()
        while entry != self.names.end():
            if needed.count(dereference(entry).second):
                preincrement(entry)
            else:
                entry = self.names.erase(entry)
        return 0
