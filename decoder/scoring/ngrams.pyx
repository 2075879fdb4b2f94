"""KenLM, for code that has released the GIL.

KenLM installs no headers, so it is called through Python, behind a cache. Hypotheses carry their last few
words instead of KenLM states, which lets both caches forget anything at any time.
"""

from libc.string cimport memcpy

from captiond.decoder.scoring.hashing cimport combine
from captiond.decoder.scoring.scorer cimport MAX_HISTORY

cdef size_t ANSWERS = 2048
cdef Py_ssize_t MAX_STATES = 4096


cdef uint64_t hash_of(const int32_t* history, int length) noexcept nogil:
    cdef uint64_t key = length
    cdef int age
    for age in range(length):
        key = combine(key, <uint64_t>history[age] << 8)
    return key


cdef class Ngrams:
    """One search's view of a `kenlm.Model`, starting from the `kenlm.State` `opening`."""

    def __init__(self, model, list words not None, opening):
        self.model = model
        self.words = words
        self.opening = opening
        self.new_state = type(opening)
        self.base_score = model.BaseScore
        self.memory = min(model.order - 1, <int>MAX_HISTORY)
        self.states = {}
        self.answers.resize(ANSWERS)

    cdef void open(self, int32_t* history) noexcept nogil:
        cdef int age
        for age in range(MAX_HISTORY):
            history[age] = OPENING

    cdef void append(self, int32_t* history, int32_t word) noexcept nogil:
        cdef int age
        for age in range(self.memory - 1, 0, -1):
            history[age] = history[age - 1]
        history[0] = word

    cdef float log10_prob(self, const int32_t* history, int32_t word) noexcept nogil:
        cdef uint64_t question = combine(hash_of(history, self.memory), word)
        cdef Answer* answer = &self.answers[question % ANSWERS]
        cdef int32_t extended[MAX_HISTORY]
        if answer.question != question:
            memcpy(extended, history, sizeof(extended))
            self.append(extended, word)
            with gil:
                before = self.state_after(history, self.memory)
                after = self._remember(extended, self.memory)
                answer.log10_prob = self.base_score(before, self._spelling(word), after)
            answer.question = question
        return answer.log10_prob

    cdef object state_after(self, const int32_t* history, int length):
        """The KenLM state that follows the latest `length` words of a history."""
        if length and history[0] == OPENING:
            return self.opening
        state = self.states.get(hash_of(history, length))
        if state is None:
            state = self._remember(history, length)
            if length:
                self.base_score(self.state_after(history + 1, length - 1), self._spelling(history[0]), state)
            else:
                self.model.NullContextWrite(state)
        return state

    cdef object _remember(self, const int32_t* history, int length):
        """A new state, which the caller must fill in."""
        if len(self.states) >= MAX_STATES:
            self.states.clear()
        state = self.states[hash_of(history, length)] = self.new_state()
        return state

    cdef str _spelling(self, int32_t word):
        if word == UNKNOWN:
            return "<unk>"
        return "</s>" if word == SENTENCE_END else self.words[word]
