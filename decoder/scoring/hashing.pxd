from libc.stdint cimport uint64_t


cdef inline uint64_t combine(uint64_t seed, uint64_t value) noexcept nogil:
    """Hash a sequence, one value at a time, with the SplitMix64 finaliser."""
    cdef uint64_t mixed = seed * 0x9E3779B97F4A7C15ULL + value + 1
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9ULL
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EBULL
    return mixed ^ (mixed >> 31)
