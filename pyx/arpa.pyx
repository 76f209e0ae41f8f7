"""Write the lines of an n-gram language model in the ARPA format."""

import numpy as np

from libc.math cimport fabs, rint, signbit
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

include "checks.pxi"

cdef enum:
    N_DECIMAL = 5
    SCALE = 100_000  # ten to that power
    LARGEST = 9999  # of a logarithm's absolute value
    NUMBER_BYTES = 12  # enough for a sign, that value, the point, the decimals and a separator


cdef uint8_t *write_number(uint8_t *out, float value) noexcept nogil:
    """Write a number as "%.5f" does, and return the place after it."""
    # The product is exact in double precision, so it is rounded only once.
    cdef int64_t scaled = <int64_t>rint(fabs(value) * <double>SCALE)
    cdef int64_t unit = SCALE
    cdef int place
    if signbit(value):
        out[0] = c"-"
        out += 1
    cdef int n_whole = 1
    while 10 * unit <= scaled:
        unit *= 10
        n_whole += 1
    for place in range(n_whole + N_DECIMAL, -1, -1):
        if place == n_whole:
            out[place] = c"."
        else:
            out[place] = c"0" + scaled % 10
            scaled //= 10
    return out + n_whole + 1 + N_DECIMAL


def lines(const uint8_t[::1] spellings,       # of all the words, end to end
          const int64_t[::1] word_starts,     # (n_word + 1,): into `spellings`
          const int32_t[:, ::1] ngrams,       # (n_line, order): the indices of the words
          const float[:, ::1] logarithms):    # (n_line, 1 or 2)
    """Return a line for each n-gram: its log probability, its words and any back-off weight."""
    cdef Py_ssize_t n_line = ngrams.shape[0], order = ngrams.shape[1], line, place, word, size
    if logarithms.shape[0] != n_line or not 1 <= logarithms.shape[1] <= 2:
        raise ValueError("the n-grams and their logarithms disagree in shape")
    if not (np.abs(logarithms) <= LARGEST).all():
        raise ValueError("a logarithm is out of range")
    check_starts(word_starts, spellings.shape[0], "word_starts")
    check_range(np.ravel(ngrams), word_starts.shape[0] - 1, "ngrams")
    n_letter = int(np.diff(word_starts)[ngrams].sum())
    text = np.empty(n_letter + n_line * (order + 2 * NUMBER_BYTES) + 1, np.uint8)
    cdef uint8_t[::1] buffer = text
    cdef uint8_t *out = &buffer[0]
    with nogil:
        for line in range(n_line):
            out = write_number(out, logarithms[line, 0])
            for place in range(order):
                word = ngrams[line, place]
                size = word_starts[word + 1] - word_starts[word]
                out[0] = c" " if place else c"\t"
                memcpy(out + 1, &spellings[word_starts[word]], size)
                out += 1 + size
            if logarithms.shape[1] == 2:
                out[0] = c"\t"
                out = write_number(out + 1, logarithms[line, 1])
            out[0] = c"\n"
            out += 1
    return text[:out - &buffer[0]].tobytes()
