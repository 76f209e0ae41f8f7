"""Check and sum the 32-bit values in SphinxTrain's binary (s3) parameter files.

A "word" here is a 32-bit value. This module does not import numpy, so that programs start quickly.
"""

from libc.stdint cimport uint32_t

from array import array


def checksum(const uint32_t[::1] words, uint32_t start=0):
    """Return the s3 checksum of `words`, continuing from the checksum `start`.

    For each word, the checksum is rotated left by 20 bits and the word is added.
    """
    cdef uint32_t total = start
    cdef Py_ssize_t i
    with nogil:
        for i in range(words.shape[0]):
            total = ((total << 20) | (total >> 12)) + words[i]
    return total


def all_finite(const uint32_t[::1] words):
    """Return whether every word is a finite number when it is read as a float32."""
    cdef uint32_t carries = 0
    cdef Py_ssize_t i
    with nogil:
        for i in range(words.shape[0]):
            # Infinity and NaN have all exponent bits set, so only they carry into the top bit.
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
    """Sums float32 arrays of one size, element by element, in double precision."""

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
        """Return the sums so far, rounded to float32."""
        cdef float[::1] result = (values := array("f", [0]) * self.sums.shape[0])
        cdef Py_ssize_t i
        for i in range(result.shape[0]):
            result[i] = self.sums[i]
        return memoryview(values)
