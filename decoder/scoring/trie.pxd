from libc.stdint cimport int32_t, uint32_t, uint64_t
from libcpp.vector cimport vector

cdef enum:
    ROOT = 0
    NOWHERE = -1


cdef struct Edge:
    int32_t parent
    uint32_t letter
    int32_t child  # NOWHERE in an empty slot


# Open addressing: a step costs one cache miss, where std::unordered_map costs three.
cdef struct Edges:
    vector[Edge] slots  # a power of two, and at most half full
    int32_t count


cdef inline Edge* slot_of(Edges& edges, int32_t node, uint32_t letter) noexcept nogil:
    cdef size_t mask = edges.slots.size() - 1
    cdef size_t index = (<uint64_t>node * 0x9E3779B97F4A7C15ULL + letter * 0xD6E8FEB86659FD93ULL) >> 32
    cdef Edge* edge = &edges.slots[index & mask]
    while edge.child != NOWHERE and (edge.parent != node or edge.letter != letter):
        index += 1
        edge = &edges.slots[index & mask]
    return edge


cdef inline int32_t child(Edges& edges, int32_t node, uint32_t letter) noexcept nogil:
    return NOWHERE if node == NOWHERE or edges.count == 0 else slot_of(edges, node, letter).child


cdef class Spellings:
    cdef vector[vector[uint32_t]] letters


cdef class Lexicon:
    cdef Edges edges
    cdef vector[int32_t] word_at  # by node: the index of the word that ends there, or NOWHERE
    cdef vector[float] best  # by node: the highest value of a word that begins so
    cdef vector[float] values  # by word


cdef class Phrases:
    cdef Edges edges
    cdef vector[int32_t] fallback  # by node: the longest proper ending of its text that is also a node
    cdef vector[float] reward  # by node: the bonus of every phrase that ends there
    cdef vector[float] credit  # by node: the advance on the best phrase that is under way
    cdef vector[int32_t] subject  # by node: the phrase that the reward, or else the credit, is for; from 1
    cdef int32_t word_start

    cdef int32_t follow(self, int32_t node, uint32_t letter) noexcept nogil
