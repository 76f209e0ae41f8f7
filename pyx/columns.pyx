"""Parse, split and print tables of integers, such as the rows of a model definition.

A table is stored row after row in a flat array. This module does not import numpy, so that the
programs that handle only text files start quickly.
"""

from libc.math cimport isfinite
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport strtod
from libc.string cimport memchr, memcpy, memset

from array import array
from itertools import accumulate

include "rows.pxi"


class BadField(Exception):
    """Raised for a field that cannot be parsed.

    The arguments are the line number and the field's bytes, which are empty if the field is
    missing.
    """


cdef struct Span:
    const uint8_t *start
    const uint8_t *stop


cdef inline bint is_space(uint8_t byte) noexcept nogil:
    # The same ASCII whitespace as for str.split.
    return byte == c" " or c"\t" <= byte <= c"\r" or 0x1c <= byte <= 0x1f


cdef inline Span next_field(const uint8_t *start, const uint8_t *end) noexcept nogil:
    """Return the first whitespace-separated field between `start` and `end`. It may be empty."""
    while start < end and is_space(start[0]):
        start += 1
    cdef const uint8_t *stop = start
    while stop < end and not is_space(stop[0]):
        stop += 1
    return Span(start, stop)


cdef inline bint read_integer(Span field, int *value) noexcept nogil:
    """Parse a field as a 32-bit integer into `value`. Return whether it is one."""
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
    """Parse a field as a finite real number into `value`. Return whether it is one."""
    cdef char *stop
    value[0] = strtod(<const char *>field.start, &stop)
    return <const uint8_t *>stop == field.stop and isfinite(value[0])


cdef struct Name:
    const uint8_t *text  # a C string, which ends with a zero byte
    int value


cdef inline int compare(Span field, const uint8_t *text) noexcept nogil:
    """Compare a field with a C string, and return a negative number, 0 or a positive one."""
    while field.start < field.stop and text[0] and field.start[0] == text[0]:
        field.start += 1
        text += 1
    return (field.start[0] if field.start < field.stop else 0) - text[0]


cdef inline bint read_name(Span field, const Name *names, Py_ssize_t n_name,
                           int *value) noexcept nogil:
    """Look a field up in the sorted `names`, and set `value`. Return whether it was found."""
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
    """Parse the row that starts at `field` into `out`, and return whether that succeeded.

    On failure, `field` is left at the faulty field. `parse` explains `kinds`.
    """
    while kinds[0] and kinds[0] != c"t":
        if field.start == end:
            return False
        if kinds[0] == c"r":
            if not read_real(field[0], out.real):
                return False
            out.real += 1
        elif kinds[0] != c"-":
            if kinds[0] == c"n" or kinds[0] == c"k":
                if not read_name(field[0], names + name_starts[0], name_starts[1] - name_starts[0],
                                 out.integer):
                    return False
                name_starts += 1
            elif kinds[0] == c"o" and compare(field[0], <const uint8_t *>b"-") == 0:
                out.integer[0] = -1
            elif not read_integer(field[0], out.integer):
                return False
            out.integer += kinds[0] != c"k"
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


def parse(bytes text not None, bytes kinds not None, list names not None, int first_line):
    """Parse a table of whitespace-separated fields. Blank lines and # comments are skipped.

    `kinds` has one letter for each column:
        i  an integer
        o  an integer, or "-", which is read as -1
        n  a name, which is looked up and stored as an integer
        k  a name, which is checked but not stored
        r  a real number
        -  a field that is ignored
        t  the rest of the line, as text; only as the last column

    `names` holds a sorted list of (bytes, value) for each n or k column. `first_line` is the number
    of the text's first line. Return each row's line number, all the integers, all the real numbers,
    and the t fields as lines of text.
    """
    if (not kinds or kinds.removesuffix(b"t").strip(b"ionkr-")
            or sum(map(kinds.count, b"nk")) != len(names)):
        raise ValueError("unknown kinds of column, or not one list of names for each n and k")
    cdef Py_ssize_t n_integer = sum(map(kinds.count, b"ion")), n_real = kinds.count(b"r")
    # Allow one spare row, since a line's first fields are stored before it proves too short.
    cdef Py_ssize_t max_rows = min(text.count(b"\n") + 1, len(text) // len(kinds)) + 1
    results = (array("i", [0]) * max_rows, array("i", [0]) * (max_rows * n_integer + 1),
               array("d", [0]) * (max_rows * n_real + 1))
    cdef int[::1] lines = results[0], integers = results[1]
    cdef double[::1] reals = results[2]
    cdef uint8_t[::1] tails = bytearray(len(text) * kinds.count(b"t") + 1)
    cdef int[::1] name_starts = array("i", accumulate(map(len, names), initial=0))
    cdef uint8_t[::1] name_space = bytearray((name_starts[len(names)] + 1) * sizeof(Name))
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
    cdef int line = first_line, n_row = 0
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
    return (results[0][:n_row], results[1][: n_row * n_integer], results[2][: n_row * n_real],
            (&tails[0])[: out.tail - &tails[0]])


cdef inline char *put_number(char *out, unsigned number, Py_ssize_t width) noexcept:
    """Write a number, right-aligned in `width` bytes, and a space. Return the end."""
    cdef Py_ssize_t n_digit = 1, place
    cdef unsigned rest = number // 10
    while rest:
        n_digit, rest = n_digit + 1, rest // 10
    width = max(width, n_digit)
    memset(out, c" ", width + 1)
    for place in range(width - 1, width - 1 - n_digit, -1):
        out[place], number = c"0" + number % 10, number // 10
    return out + width + 1


def lines(const int[::1] cells, Py_ssize_t width, list fields not None, bytes ending not None):
    """Return the rows of a table as lines of text, each of which ends with `ending`.

    Each of the `fields` is (column, width in bytes, texts). If `texts` is empty, the cell is
    printed as a number of that width. Otherwise `texts[cell]` is printed, and -1 selects the last
    text.
    """
    cdef Py_ssize_t n_row = count_rows(cells, width), longest = len(ending), row, i, value
    cdef Py_ssize_t[::1] columns = array("l", [field[0] for field in fields])
    cdef Py_ssize_t[::1] sizes = array("l", [field[1] for field in fields])
    cdef list every = [list(field[2]) for field in fields], texts
    cdef bytes text
    for i, texts in enumerate(every):
        check_places(cells, width, array("i"), columns[i])
        longest += max(map(len, texts), default=max(11, sizes[i] + 1))
    cdef uint8_t[::1] page = bytearray(n_row * longest + 1)
    cdef char *out = <char *>&page[0]
    for row in range(n_row):
        for i in range(columns.shape[0]):
            value, texts = cells[row * width + columns[i]], every[i]
            if not texts:
                out = put_number(out, value, sizes[i])
                continue
            if not -1 <= value < len(texts):
                raise ValueError("a value has no text")
            text = texts[value if value >= 0 else len(texts) - 1]
            memcpy(out, <const char *>text, len(text))
            out += len(text)
        memcpy(out, <const char *>ending, len(ending))
        out += len(ending)
    return (&page[0])[: out - <char *>&page[0]]
