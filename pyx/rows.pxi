# Operations on the rows of a table of integers. `cells` holds the table row after row, and each row
# has `width` cells.

from libc.stdint cimport INT32_MAX


cdef Py_ssize_t count_rows(const int[::1] cells, Py_ssize_t width) except -1:
    if width < 1 or cells.shape[0] % width:
        raise ValueError("the cells are no whole number of rows")
    return cells.shape[0] // width


cdef check_places(const int[::1] cells, Py_ssize_t width, const int[::1] rows, Py_ssize_t column):
    cdef Py_ssize_t n_row = count_rows(cells, width), i
    cdef bint is_inside = 0 <= column < width
    for i in range(rows.shape[0]):
        is_inside &= 0 <= rows[i] < n_row
    if not is_inside:
        raise ValueError("a row or a column is out of range")


def extremes(const int[::1] cells, Py_ssize_t width, size_t first_row):
    """Return two lists: each column's minimum and its maximum, over the rows from `first_row` on.

    If there are no such rows, every minimum is greater than its maximum.
    """
    cdef Py_ssize_t n_row = count_rows(cells, width), row, column
    cdef int[::1] lows = array("i", [INT32_MAX]) * width, highs = array("i", [-INT32_MAX]) * width
    for row in range(min(first_row, <size_t>n_row), n_row):
        for column in range(width):
            lows[column] = min(lows[column], cells[row * width + column])
            highs[column] = max(highs[column], cells[row * width + column])
    return list(lows), list(highs)


def fill(int[::1] cells, Py_ssize_t width, const int[::1] rows, Py_ssize_t column, int value):
    """Set the cell in `column` to `value`, in each row whose number is listed in `rows`."""
    cdef Py_ssize_t i
    check_places(cells, width, rows, column)
    for i in range(rows.shape[0]):
        cells[rows[i] * width + column] = value


def divide(const int[::1] cells, Py_ssize_t width, const int[::1] rows, alternatives):
    """Split the row numbers in `rows` by a question. Return those that answer yes, and the others.

    A row answers yes if all the terms of at least one of the `alternatives` hold for it. A term is
    a pair (column, answers). It holds if `answers[value]` is 1 for the row's value in that column.
    """
    cdef Py_ssize_t n_row = rows.shape[0], n_yes = 0, i, column
    cdef uint8_t[::1] says_yes = bytearray(n_row), holds = bytearray(n_row)
    cdef const uint8_t[::1] answers
    cdef unsigned value
    for terms in alternatives:
        holds[:] = 1
        for column, listed in terms:
            answers = bytes(listed)
            check_places(cells, width, rows, column)
            for i in range(n_row):
                value = cells[rows[i] * width + column]
                if value >= answers.shape[0]:
                    raise ValueError("a value has no answer")
                holds[i] &= answers[value]
        for i in range(n_row):
            says_yes[i] |= holds[i]
    result = array("i", [0]) * (2 * n_row)
    cdef int[::1] sides = result
    for i in range(n_row):
        sides[n_yes if says_yes[i] else n_row + i - n_yes] = rows[i]
        n_yes += says_yes[i]
    return result[:n_yes], result[n_row : 2 * n_row - n_yes]
