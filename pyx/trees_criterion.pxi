# The splitting criterion: compute the log likelihood of a row of statistics, and find the best way
# to divide a few rows into two classes.

cdef extern from "trees_rows.h" nogil:
    ctypedef struct Layout:
        Py_ssize_t n_block, n_dim, head, width
        const double *weights
        bint is_gaussian

    ctypedef struct RowFunctions:
        void (*combine)(double *, const double *, double, const double *, Py_ssize_t) noexcept nogil
        void (*sum)(double *, const double *, const int *, Py_ssize_t, Py_ssize_t) noexcept nogil
        double (*fit)(const Layout *, const double *, const double *, const double *) noexcept nogil

    const RowFunctions *row_functions()
    const double TWO_PI_E
    int lowest_bit "__builtin_ctz"(uint32_t)
    int n_bits "__builtin_popcount"(uint32_t)


cdef enum:
    # The most rows that `partition` divides. It tries every division, so its time doubles with
    # each.
    MAX_GROUPS = 24

GROUP_LIMIT = MAX_GROUPS
# Two fits whose relative difference is below this count as equal, since only rounding separates
# them.
cdef double TIE = 1e-11
cdef double TINY = 1e-30


cdef inline bint beats(double fit, double best) noexcept nogil:
    """Return whether `fit` is greater than `best` by more than rounding could explain."""
    return fit - TIE * fabs(fit) > best


@cython.final
cdef class Criterion:
    """Computes the log likelihood (the fit) of a row of pooled statistics.

    A row has one block for each state and stream. Each block is modelled by one Gaussian, or by a
    discrete distribution if `is_gaussian` is false. The blocks' fits are summed with `weights`.

    `floors` holds the floor of each variance or probability. A floor of zero marks a dimension that
    is only padding. An instance has scratch memory, so only one thread may use it at a time.
    """

    cdef Layout layout
    cdef const RowFunctions *vector
    cdef const double[::1] weights
    cdef const double[:, ::1] floors, fit_floors
    cdef double[:, ::1] scratch

    def __init__(self,
                 const double[::1] weights,   # (n_block,)
                 const double[:, ::1] floors,  # (n_block, n_dim)
                 bint is_gaussian):
        cdef Py_ssize_t n_block = floors.shape[0], n_dim = floors.shape[1], block, k
        cdef Py_ssize_t head = padded(n_block)
        if not n_block or not n_dim or n_dim % 8 or weights.shape[0] != n_block:
            raise ValueError("weights and floors disagree in shape, or are not padded")
        self.weights, self.floors = weights, floors
        self.layout = Layout(n_block, n_dim, head, head + n_block * n_dim, &weights[0], is_gaussian)
        cdef double[:, ::1] fit_floors = zeros("d", (n_block, n_dim))
        for block in range(n_block):
            for k in range(n_dim):
                fit_floors[block, k] = (floors[block, k] or 1 / TWO_PI_E) if is_gaussian else TINY
        self.fit_floors = fit_floors
        if is_gaussian:
            self.layout.width += n_block * n_dim
            self.floors = fit_floors
        self.scratch = zeros("d", (3, self.layout.width))
        self.vector = row_functions()

    cdef int check(self, const double[:, ::1] rows) except -1:
        if rows.shape[1] != self.layout.width:
            raise ValueError(f"rows must hold {self.layout.width} values")
        return 0

    cdef double fit(self, const double *row) noexcept nogil:
        return self.split_fit(row, NULL)

    cdef double split_fit(self, const double *part, const double *whole) noexcept nogil:
        """Return the fit of `part` plus the fit of `whole` minus `part`. `whole` may be NULL."""
        return self.vector.fit(&self.layout, &self.fit_floors[0, 0], part, whole)

    cdef double unsplit_fit(self, const double *row) noexcept nogil:
        """Return the fit of a node before it is split.

        A discrete distribution is floored here, but not in the fits of the node's children.
        """
        return self.vector.fit(&self.layout, &self.floors[0, 0], row, NULL)

    cdef double value(self, const double *row) noexcept nogil:
        """Return a node's value, against which the gain of splitting it is judged.

        For Gaussians, the value is the fit. For discrete distributions, it is the number of frames
        times the entropy of the floored distribution.
        """
        cdef double *floored = &self.scratch[0, 0]
        cdef double count
        cdef Py_ssize_t block, k, place
        if self.layout.is_gaussian:
            return self.fit(row)
        for block in range(self.layout.n_block):
            floored[block] = row[block]
            place = self.layout.head + block * self.layout.n_dim
            for k in range(self.layout.n_dim):
                count = max(row[place + k], row[block] * self.floors[block, k])
                floored[place + k] = count if count > row[block] * 1e-8 else 0
        return -self.fit(floored)

    cdef uint32_t partition(self, const double *rows, const int *groups, int n_group,
                            double *best) noexcept nogil:
        """Try every division of the rows listed in `groups` into two sides, and return the best.

        Bit i of the result is set if group i is on the side that lacks the last group. `best` gets
        the fit of that division.
        """
        cdef Py_ssize_t width = self.layout.width
        cdef double *part = &self.scratch[1, 0]
        cdef double *whole = &self.scratch[2, 0]
        cdef uint32_t step, side = 0, best_side = 1
        cdef int moved
        cdef double fit, sign
        self.vector.sum(whole, rows, groups, n_group, width)
        memset(part, 0, width * sizeof(double))
        best[0] = -INFINITY
        for step in range(1, 1u << (n_group - 1)):  # a Gray code: one group moves at each step
            moved = lowest_bit(step)
            side ^= 1u << moved
            sign = 1 if side >> moved & 1 else -1
            self.vector.combine(part, part, sign, rows + groups[moved] * width, width)
            fit = self.split_fit(part, whole)
            if beats(fit, best[0]):
                best[0], best_side = fit, side
        return best_side

    def fits(self, const double[:, ::1] rows):
        """Return the fit of each row."""
        self.check(rows)
        result = array("d", [0]) * rows.shape[0]
        cdef double[::1] fits = result
        cdef Py_ssize_t i
        with nogil:
            for i in range(rows.shape[0]):
                fits[i] = self.fit(&rows[i, 0])
        return result

    def best_split(self, const double[:, ::1] rows):
        """Find the best division of `rows` into two sides. Return a bit mask and the gain.

        Bit i of the mask is set if row i is on the side that lacks the last row.
        """
        cdef int groups[MAX_GROUPS]
        cdef int i, n_group = rows.shape[0]
        cdef uint32_t side
        cdef double fit
        self.check(rows)
        if not 2 <= rows.shape[0] <= MAX_GROUPS:
            raise ValueError(f"can split only 2 to {GROUP_LIMIT} rows")
        with nogil:
            for i in range(n_group):
                groups[i] = i
            side = self.partition(&rows[0, 0], groups, n_group, &fit)
        return side, fit - self.fit(&self.scratch[2, 0])
