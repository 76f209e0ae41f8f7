"""Compute the checksum of s3 files."""

from libc.stdint cimport uint32_t


def checksum(const uint32_t[::1] words, uint32_t start=0):
    """Rotate the sum left by 20 bits and add a word, for each word."""
    cdef uint32_t total = start
    cdef Py_ssize_t i
    with nogil:
        for i in range(words.shape[0]):
            total = ((total << 20) | (total >> 12)) + words[i]
    return total
