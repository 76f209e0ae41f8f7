"""Turn accumulated sums over frames into means and variances: the M step of Baum-Welch.

This module does not import numpy, so that the program `norm` starts quickly.
"""

cimport cython
from cython cimport view

from array import array
from itertools import accumulate


def row_sums(const float[::1] counts, Py_ssize_t n_row):
    """Treat `counts` as `n_row` rows of equal length, and return the sum of each row."""
    if n_row < 1 or counts.shape[0] % n_row:
        raise ValueError("counts and n_row disagree in shape")
    cdef float[::1] result = (sums := array("f", [0]) * n_row)
    cdef Py_ssize_t width = counts.shape[0] // n_row, row, i
    for row in range(n_row):
        for i in range(row * width, (row + 1) * width):
            result[row] += counts[i]
    return sums


@cython.final
cdef class Rows:
    """Does arithmetic on flat tables that have one row for each Gaussian.

    The rows are ordered by codebook, then stream, then density. A row is a vector with its stream's
    length or, if `is_full`, a square matrix. A table of totals has just one row for each stream.
    """

    cdef const float[::1] occupancy   # the (fractional) number of frames of each Gaussian
    cdef const long[::1] lengths      # (n_stream,)
    # (n_stream + 1,): where each stream's row starts in the totals.
    cdef const long[::1] starts
    cdef Py_ssize_t n_density, n_total, n_value
    cdef bint is_full

    def __init__(self, const float[::1] occupancy, lengths, Py_ssize_t n_density, bint is_full):
        n_gaussian = len(occupancy)
        if min(n_gaussian, n_density, *lengths) < 1 or n_gaussian % (len(lengths) * n_density):
            raise ValueError("occupancy, lengths and n_density disagree in shape")
        self.occupancy, self.n_density, self.is_full = occupancy, n_density, is_full
        self.lengths = array("l", lengths)
        self.starts = array("l", accumulate([n * n if is_full else n for n in lengths], initial=0))
        self.n_total = self.starts[len(lengths)]
        self.n_value = n_gaussian // len(lengths) * self.n_total

    cdef inline Py_ssize_t stream(self, Py_ssize_t gaussian) noexcept:
        return gaussian // self.n_density % self.lengths.shape[0]

    cdef object new_table(self):
        return memoryview(view.array((self.n_value,), sizeof(float), "f"))

    def totals(self, const float[::1] values):
        """Return a table of totals: for each stream, the sum of the rows of all its Gaussians."""
        check_size(values, self.n_value)
        cdef double[::1] result = (totals := array("d", [0]) * self.n_total)
        cdef Py_ssize_t g, f, d, i = 0
        for g in range(self.occupancy.shape[0]):
            f = self.stream(g)
            for d in range(self.starts[f], self.starts[f + 1]):
                result[d] += values[i]
                i += 1
        return totals

    def averages(self, const float[::1] sums, float prior=0, prior_sums=None, float scale=1):
        """Return scale * (sums + prior_sums) / (occupancy + prior) for each Gaussian.

        A Gaussian with no frames gets zeros. `prior` is a number of frames, and `prior_sums` has
        one row for each stream.
        """
        cdef const float[::1] more = array("f", prior_sums or [0] * self.n_total)
        check_size(sums, self.n_value)
        check_size(more, self.n_total)
        cdef float[::1] result = (table := self.new_table())
        cdef Py_ssize_t g, f, d, i = 0
        cdef float n_frame
        cdef bint is_seen
        for g in range(self.occupancy.shape[0]):
            f, n_frame, is_seen = self.stream(g), self.occupancy[g] + prior, self.occupancy[g] > 0
            for d in range(self.starts[f], self.starts[f + 1]):
                result[i] = scale * ((sums[i] + more[d]) / n_frame) if is_seen else 0
                i += 1
        return table

    def scatter(self, const float[::1] second, const float[::1] first=None):
        """Return each Gaussian's sums of squares, or of outer products, about its mean.

        `second` holds the sums of squares and `first` the sums of the frames. If `first` is None,
        `second` was already accumulated about the means. A square that rounding has made negative
        is set to 0.
        """
        check_size(second, self.n_value)
        cdef bint centres = first is not None
        if centres:
            check_size(first, len(self.occupancy) // len(self.lengths) * sum(self.lengths))
        cdef float[::1] result = (table := self.new_table())
        cdef Py_ssize_t g, n, row, column, i = 0, j = 0
        cdef float n_frame
        for g in range(self.occupancy.shape[0]):
            n, n_frame = self.lengths[self.stream(g)], self.occupancy[g] if centres else 0
            for row in range(j, j + n):
                if not self.is_full:
                    result[i] = max(second[i] - explained(first, row, row, n_frame), 0)
                    i += 1
                    continue
                for column in range(j, j + n):
                    result[i] = second[i] - explained(first, row, column, n_frame)
                    result[i] = max(result[i], 0) if row == column else result[i]
                    i += 1
            j += n
        return table

    def with_fallback(self, const float[::1] values, const float[::1] fallback):
        """Return a copy of `values` in which Gaussians with no frames get `fallback`'s rows."""
        check_size(values, self.n_value)
        check_size(fallback, self.n_value)
        cdef float[::1] result = (table := self.new_table())
        cdef Py_ssize_t g, f, i, end = 0
        for g in range(self.occupancy.shape[0]):
            f = self.stream(g)
            for i in range(end, end + self.starts[f + 1] - self.starts[f]):
                result[i] = values[i] if self.occupancy[g] > 0 else fallback[i]
            end += self.starts[f + 1] - self.starts[f]
        return table


cdef inline float explained(const float[::1] first, Py_ssize_t row, Py_ssize_t column,
                            float n_frame) noexcept:
    """Return first[row] * first[column] / n_frame, the mean's part of a sum of products.

    The order of the operations is the same for (row, column) and (column, row), so that rounding
    keeps the matrix symmetric.
    """
    if not n_frame > 0:
        return 0
    return first[min(row, column)] / n_frame * first[max(row, column)]


cdef check_size(values, Py_ssize_t size):
    if len(values) != size:
        raise ValueError("occupancy and values disagree in shape")
