"""Look over the 32-bit words of s3 files."""

from libc.stdint cimport uint32_t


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
