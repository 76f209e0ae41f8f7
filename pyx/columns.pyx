"""Parse and print the fields of text tables, for pstrain.formats.columns."""

from libc.math cimport isfinite
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.stdlib cimport strtod
from libc.string cimport memchr, memcpy

import numpy as np


class BadField(Exception):
    """Holds the index of a line, and the field that does not fit; empty if it is missing."""


cdef struct Span:
    const uint8_t *start
    const uint8_t *stop


cdef inline bint is_space(uint8_t byte) noexcept nogil:
    return byte == c" " or c"\t" <= byte <= c"\r" or 0x1c <= byte <= 0x1f  # as str.split


cdef inline Span next_field(const uint8_t *start, const uint8_t *end) noexcept nogil:
    while start < end and is_space(start[0]):
        start += 1
    cdef const uint8_t *stop = start
    while stop < end and not is_space(stop[0]):
        stop += 1
    return Span(start, stop)


cdef inline bint read_integer(Span field, int *value) noexcept nogil:
    cdef bint is_negative = field.start[0] == c"-"
    cdef const uint8_t *digit = field.start + is_negative
    cdef int64_t number = 0
    if not 1 <= field.stop - digit <= 10:
        return False
    while digit < field.stop and c"0" <= digit[0] <= c"9":
        number = 10 * number + (digit[0] - c"0")
        digit += 1
    value[0] = -number if is_negative else number
    return digit == field.stop and number <= 0x7fffffff


cdef inline bint read_real(Span field, double *value) noexcept nogil:
    cdef char *stop
    value[0] = strtod(<const char *>field.start, &stop)
    return <const uint8_t *>stop == field.stop and isfinite(value[0])


cdef struct Name:
    const uint8_t *text  # ends with a zero
    int value


cdef inline int compare(Span field, const uint8_t *text) noexcept nogil:
    while field.start < field.stop and text[0] and field.start[0] == text[0]:
        field.start += 1
        text += 1
    return (field.start[0] if field.start < field.stop else 0) - text[0]


cdef inline bint read_name(Span field, const Name *names, Py_ssize_t n_name,
                           int *value) noexcept nogil:
    cdef Py_ssize_t low = 0, high = n_name, middle
    cdef int order
    while low < high:
        middle = (low + high) // 2
        order = compare(field, names[middle].text)
        if not order:
            value[0] = names[middle].value
            return True
        low, high = (low, middle) if order < 0 else (middle + 1, high)
    return False


cdef struct Outputs:  # where the next value of each type goes
    int *integer
    double *real
    uint8_t *tail


cdef bint read_row(Span *field, const uint8_t *end, const char *kinds, const Name *names,
                   const int *name_starts, Outputs *out) noexcept nogil:
    """Read a row that starts at `field`. On failure, `field` is the one at fault."""
    while kinds[0] and kinds[0] != c"t":
        if field.start == end:
            return False
        if kinds[0] == c"r":
            if not read_real(field[0], out.real):
                return False
            out.real += 1
        elif kinds[0] != c"-":
            if kinds[0] == c"n":
                if not read_name(field[0], names + name_starts[0], name_starts[1] - name_starts[0],
                                 out.integer):
                    return False
                name_starts += 1
            elif kinds[0] == c"o" and compare(field[0], <const uint8_t *>b"-") == 0:
                out.integer[0] = -1
            elif not read_integer(field[0], out.integer):
                return False
            out.integer += 1
        field[0] = next_field(field.stop, end)
        kinds += 1
    if not kinds[0]:
        return field.start == end
    while end > field.start and is_space((end - 1)[0]):
        end -= 1
    memcpy(out.tail, field.start, end - field.start)
    out.tail[end - field.start] = c"\n"
    out.tail += end - field.start + 1
    return True


def parse(bytes text not None, bytes kinds not None, list names not None):
    """Return each row's line index, its integers and its reals, and the tails as lines of text.

    `names` holds a sorted list of (bytes, value) for each n column.
    """
    if not kinds or kinds.removesuffix(b"t").strip(b"ionr-") or kinds.count(b"n") != len(names):
        raise ValueError("unknown kinds of column, or not one list of names for each n")
    cdef Py_ssize_t n_integer = sum(map(kinds.count, b"ion")), n_real = kinds.count(b"r")
    # One spare row takes the start of a line that turns out to be short.
    cdef Py_ssize_t max_rows = min(text.count(b"\n") + 1, len(text) // len(kinds)) + 1
    cdef int[::1] lines = np.empty(max_rows, np.intc)
    cdef int[::1] integers = np.empty(max_rows * n_integer + 1, np.intc)
    cdef double[::1] reals = np.empty(max_rows * n_real + 1)
    cdef uint8_t[::1] tails = np.empty(len(text) * kinds.count(b"t") + 1, np.uint8)
    cdef int[::1] name_starts = np.cumsum([0, *map(len, names)], dtype=np.intc)
    cdef uint8_t[::1] name_space = np.empty((name_starts[len(names)] + 1) * sizeof(Name), np.uint8)
    cdef Name *table = <Name *>&name_space[0]
    cdef bytes name
    cdef Py_ssize_t i
    for i, (name, value) in enumerate([pair for column in names for pair in column]):
        table[i] = Name(name, value)

    cdef Outputs out = Outputs(&integers[0], &reals[0], &tails[0])
    cdef const char *letters = kinds
    cdef const uint8_t *start = text
    cdef const uint8_t *text_end = start + len(text)
    cdef const uint8_t *end
    cdef Span field
    cdef int line = 0, n_row = 0
    with nogil:
        while start < text_end:
            end = <const uint8_t *>memchr(start, c"\n", text_end - start) or text_end
            field = next_field(start, end)
            if field.start < end and start[0] != c"#":
                if not read_row(&field, end, letters, table, &name_starts[0], &out):
                    break
                lines[n_row] = line
                n_row += 1
            start, line = end + 1, line + 1
    if start < text_end:
        raise BadField(line, field.start[: field.stop - field.start])
    return (
        np.asarray(lines)[:n_row],
        np.asarray(integers)[: n_row * n_integer].reshape(n_row, n_integer),
        np.asarray(reals)[: n_row * n_real].reshape(n_row, n_real),
        (&tails[0])[: out.tail - &tails[0]],
    )


def digits(const uint32_t[::1] numbers, Py_ssize_t width):
    """Return each number's last digits, right-aligned in `width` bytes and followed by a space."""
    result = np.full((numbers.shape[0], width + 1), ord(" "), np.uint8)
    cdef uint8_t[:, ::1] text = result
    cdef Py_ssize_t i, place
    cdef uint32_t number
    with nogil:
        for i in range(numbers.shape[0]):
            number = numbers[i]
            for place in range(width - 1, -1, -1):
                text[i, place] = c"0" + number % 10
                number //= 10
                if not number:
                    break
    return result
