"""Check and add the 32-bit words of s3 files. Nothing here loads numpy."""

from libc.stdint cimport uint32_t

from array import array


def checksum(const uint32_t[::1] words, uint32_t start=0):
    """Rotate the sum left by 20 bits and add a word, for each word."""
    cdef uint32_t total = start
    cdef Py_ssize_t i
    with nogil:
        for i in range(words.shape[0]):
            total = ((total << 20) | (total >> 12)) + words[i]
    return total


def all_finite(const uint32_t[::1] words):
    """Return whether the words are finite as floats: no exponent has all of its bits set."""
    cdef uint32_t carries = 0
    cdef Py_ssize_t i
    with nogil:
        for i in range(words.shape[0]):
            carries |= (words[i] & 0x7f800000u) + 0x00800000u
    return not carries >> 31


def any_negative(const float[::1] values):
    cdef int found = 0
    cdef Py_ssize_t i
    with nogil:
        for i in range(values.shape[0]):
            found |= values[i] < 0
    return bool(found)


cdef class Total:
    """Adds tables of one size in double precision."""

    cdef double[::1] sums

    def __init__(self, Py_ssize_t size):
        self.sums = array("d", [0]) * size

    def add(self, const float[::1] values):
        cdef Py_ssize_t i
        if values.shape[0] != self.sums.shape[0]:
            raise ValueError("the tables disagree in shape")
        for i in range(values.shape[0]):
            self.sums[i] += values[i]

    def rounded(self):
        cdef float[::1] result = (values := array("f", [0]) * self.sums.shape[0])
        cdef Py_ssize_t i
        for i in range(result.shape[0]):
            result[i] = self.sums[i]
        return memoryview(values)
