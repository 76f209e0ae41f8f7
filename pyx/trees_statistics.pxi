# Turn a trained model's counts and Gaussians into the rows that trees_rows.h describes.


cdef inline Py_ssize_t padded(Py_ssize_t length) noexcept nogil:
    """Round a length up to a multiple of 8, as the vector code of trees_rows.h needs."""
    return (length + 7) // 8 * 8


@cython.final
cdef class Senones:
    """Holds a model's mixture weight counts, and its Gaussians if the model is continuous."""

    cdef const float[:, :, ::1] counts  # (n_senone, n_stream, n_density)
    cdef const float[::1] means, variances
    cdef const int[::1] stream_lengths
    cdef bint is_full
    cdef Py_ssize_t n_mean, n_variance  # the numbers of floats in one senone's means and variances
    cdef readonly bint is_gaussian
    # For each stream: its dimensions, or its densities if discrete.
    cdef readonly list lengths
    cdef readonly Py_ssize_t n_dim      # the padded length, which is the same for all streams

    def __init__(self, const float[:, :, ::1] counts, means=None, variances=None, lengths=(),
                 bint is_full=False):
        self.counts, self.is_gaussian, self.is_full = counts, means is not None, is_full
        self.lengths = list(lengths) or [counts.shape[2]] * counts.shape[1]
        self.stream_lengths, self.n_dim = array("i", self.lengths), padded(max(self.lengths))
        if self.is_gaussian:
            self.means, self.variances = means, variances
            self.n_mean = counts.shape[2] * sum(lengths)
            self.n_variance = counts.shape[2] * sum([n * n if is_full else n for n in lengths])
        if self.is_gaussian != bool(lengths) or self.is_gaussian and (
            len(lengths) != counts.shape[1] or min(lengths) < 1
            or self.means.shape[0] != counts.shape[0] * self.n_mean
            or self.variances.shape[0] != counts.shape[0] * self.n_variance
        ):
            raise ValueError("counts, means, variances and lengths disagree in shape")

    cdef double occupancy(self, int senone, Py_ssize_t stream) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t k
        for k in range(self.counts.shape[2]):
            total += self.counts[senone, stream, k]
        return total

    def least_occupancy(self, const int[::1] senones):
        """Return the fewest frames that any of these senones has, in any stream."""
        cdef double least = INFINITY
        cdef Py_ssize_t i, stream
        check_indices(senones, self.counts.shape[0], "senones")
        for i in range(senones.shape[0]):
            for stream in range(self.counts.shape[1]):
                least = min(least, self.occupancy(senones[i], stream))
        return least

    def rows(self, const int[:, ::1] senones, float floor):  # (n_member, n_state)
        """Return the row of statistics of each triphone, one after another in a flat array.

        `senones` gives the senone of each state of each triphone. `floor` is the variance floor.
        """
        cdef Py_ssize_t n_stream = self.counts.shape[1], n_block = senones.shape[1] * n_stream
        cdef Py_ssize_t size = (1 + self.is_gaussian) * self.n_dim, member, block
        cdef Py_ssize_t width = padded(n_block) + n_block * size
        cdef double *row
        cdef double *sums
        cdef int senone
        check_table(senones, self.counts.shape[0], "senones")
        result = array("d", [0]) * (senones.shape[0] * width)
        cdef double[::1] values = result
        with nogil:
            for member in range(senones.shape[0]):
                row = &values[member * width]
                for block in range(n_block):
                    senone = senones[member, block // n_stream]
                    sums = row + padded(n_block) + block * size
                    if self.is_gaussian:
                        row[block] = self.sum_moments(senone, block % n_stream, floor, sums)
                    else:
                        row[block] = self.sum_weights(senone, block % n_stream, sums)
        return result

    cdef double sum_weights(self, int senone, Py_ssize_t stream, double *sums) noexcept nogil:
        """Write the count of each density, and return their total."""
        cdef double own = self.occupancy(senone, stream)
        # All streams describe the same frames, so each is scaled to the first stream's total.
        cdef double scale = self.occupancy(senone, 0) / (own or 1)
        cdef Py_ssize_t k
        for k in range(self.counts.shape[2]):
            sums[k] = self.counts[senone, stream, k] * scale
        return own * scale

    cdef double sum_moments(self, int senone, Py_ssize_t stream, double floor,
                            double *sums) noexcept nogil:
        """Merge a senone's mixture into one Gaussian, and return its number of frames.

        `sums` gets the Gaussian's sums of x, followed by its sums of x squared.
        """
        cdef const float *counts = &self.counts[senone, stream, 0]
        cdef const float *means = &self.means[senone * self.n_mean]
        cdef const float *variances = &self.variances[senone * self.n_variance]
        cdef Py_ssize_t n_density = self.counts.shape[2], length = self.stream_lengths[stream]
        cdef Py_ssize_t side = length if self.is_full else 1, earlier, n, d, k
        cdef double n_frame = self.occupancy(senone, stream), mean, variance, offset
        for earlier in range(stream):
            n = self.stream_lengths[earlier]
            means += n_density * n
            variances += n_density * (n * n if self.is_full else n)
        for d in range(length if n_frame else 0):
            mean = variance = 0
            for k in range(n_density):
                mean += counts[k] / n_frame * means[k * length + d]
            for k in range(n_density):
                offset = means[k * length + d] - mean
                variance += counts[k] / n_frame * (
                    variances[(k * length + d) * side + d * self.is_full] + offset * offset)
            sums[d] = n_frame * mean
            sums[self.n_dim + d] = n_frame * (max(variance, floor) + mean * mean)
        return n_frame
