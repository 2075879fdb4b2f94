"""Letter tries. None changes once it is built, so searches on any thread can share them."""

from libc.math cimport INFINITY

cdef uint32_t SPACE = 32


cdef int32_t grow(Edges& edges, int32_t node, uint32_t letter) except -1:
    """The child, made if need be. Nodes are numbered in the order of their making."""
    cdef vector[Edge] old
    cdef Edge edge
    if 2 * <size_t>edges.count >= edges.slots.size():
        old.swap(edges.slots)
        edges.slots.assign(max(<size_t>64, 2 * old.size()), Edge(NOWHERE, 0, NOWHERE))
        for edge in old:
            if edge.child != NOWHERE:
                slot_of(edges, edge.parent, edge.letter)[0] = edge
    cdef Edge* slot = slot_of(edges, node, letter)
    if slot.child == NOWHERE:
        edges.count += 1
        slot[0] = Edge(node, letter, edges.count)
    return slot.child


cdef class Spellings:
    """The letters of each token."""

    def __init__(self, pieces):
        self.letters = [[ord(letter) for letter in piece] for piece in pieces]


cdef class Lexicon:
    """Words, each with a value, found by their beginnings."""

    def __init__(self, words, values):
        cdef int32_t node
        cdef size_t index = 0
        cdef Py_UCS4 letter
        cdef str word
        self.values = values
        self.word_at.push_back(NOWHERE)
        self.best.push_back(-INFINITY)
        for word in words:
            node = ROOT
            for letter in word:
                node = grow(self.edges, node, letter)
                if <size_t>node == self.best.size():
                    self.word_at.push_back(NOWHERE)
                    self.best.push_back(-INFINITY)
                self.best[node] = max(self.best[node], self.values.at(index))
            self.word_at[node] = index
            index += 1


cdef class Phrases:
    """An Aho-Corasick automaton for `{phrase: bonus}`.

    Each phrase is stored between spaces, so it matches whole words only, and ROOT stands for the middle
    of a word that is part of no phrase.
    """

    def __init__(self, dict bonuses):
        cdef int32_t node, parent, number
        cdef Py_ssize_t depth = 0
        cdef Py_UCS4 letter
        cdef str phrase
        cdef float bonus, credit
        self.word_start = grow(self.edges, ROOT, SPACE)
        self._make_room()
        # Level by level, because a node's fallback is shallower than the node and must be complete first.
        growing = [
            (number, phrase + " ", bonuses[phrase], self.word_start)
            for number, phrase in enumerate(bonuses, 1)
        ]
        while growing:
            longer = []
            for number, phrase, bonus, parent in growing:
                letter = phrase[depth]
                node = grow(self.edges, parent, letter)
                if <size_t>node == self.fallback.size():
                    self._make_room()
                    self.fallback[node] = self.follow(self.fallback[parent], letter)
                    self.reward[node] = self.reward[self.fallback[node]]
                    self.credit[node] = self.credit[self.fallback[node]]
                    self.subject[node] = self.subject[self.fallback[node]]
                if depth + 1 == len(phrase):
                    self.reward[node] += bonus
                    self.subject[node] = number
                    continue
                credit = bonus * (depth + 1) / len(phrase)
                if credit > self.credit[node]:
                    self.credit[node] = credit
                    if not self.reward[node]:
                        self.subject[node] = number
                longer.append((number, phrase, bonus, node))
            growing = longer
            depth += 1

    def _make_room(self):
        self.fallback.resize(self.edges.count + 1, ROOT)
        self.reward.resize(self.edges.count + 1, 0)
        self.credit.resize(self.edges.count + 1, 0)
        self.subject.resize(self.edges.count + 1, 0)

    cdef int32_t follow(self, int32_t node, uint32_t letter) noexcept nogil:
        cdef int32_t found = child(self.edges, node, letter)
        while found == NOWHERE and node != ROOT:
            node = self.fallback[node]
            found = child(self.edges, node, letter)
        return ROOT if found == NOWHERE else found
