# Score frames with a model's Gaussian mixtures, using the vector code of mixtures.h.

import numpy as np

cimport cython

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset


cdef extern from "mixtures.h" nogil:
    enum:
        BLOCK
        PAD
        EVERY_FRAME

    ctypedef struct Stream:
        int n_dim, first_dim, first_factor, first_padded, first_second

    ctypedef struct Mixtures:
        int n_stream, n_density, n_dim, n_factor, n_padded, n_moment, top_n
        bint scores_full, sums_full
        const Stream *streams
        const float *factors
        const float *constants
        const float *means
        const float *weights
        const int32_t *n_used
        const int32_t *codebook_of

    ctypedef struct VectorCode:
        void (*lay_out)(const float **, int, float *) noexcept nogil
        void (*pad)(const Mixtures *, const float **, float *) noexcept nogil
        void (*copy_lanes)(const float *, int, int, float, float *) noexcept nogil
        void (*evaluate)(const Mixtures *, int, const float *, unsigned, float *) noexcept nogil
        void (*mix)(const Mixtures *, int, const float *, float *) noexcept nogil
        void (*split)(const float *, float *, int32_t *) noexcept nogil
        void (*share)(const Mixtures *, int, const float *, const float *, float,
                      float *, float *, float *) noexcept nogil
        void (*add_moments)(const Mixtures *, int, unsigned, const float *, const float *,
                            float *, float *) noexcept nogil
        float (*multiply_adds)(long) noexcept nogil

    const VectorCode *VECTOR_CODE[]
    int vector_path()
    unsigned flush_denormals()
    void restore_denormals(unsigned)
    unsigned bits_above(const float *, float)
    void prefetch(const float *, Py_ssize_t, Py_ssize_t)
    void count_up(int32_t *, int32_t)
    void add_row(float *, const float *)


cdef double LN_2 = 0.6931471805599453
# By default, a density's posterior in a frame is not counted if it is below this.
cdef float LEAST_POSTERIOR = 1e-10
PADDING = PAD


def vector_path_name():
    """Return the name of the instruction set that the kernels use.

    It is the widest one that the processor has and the environment variable PSTRAIN_VECTOR allows.
    """
    return ("portable", "avx2", "avx512")[vector_path()]


def multiply_adds(long n_round):
    """Run `n_round` rounds of multiply-adds, and return the number of operations done.

    Benchmarks time this call to find the peak speed of one core.
    """
    VECTOR_CODE[vector_path()].multiply_adds(n_round)
    return n_round * 12 * BLOCK


cdef aligned_floats(Py_ssize_t n_value):
    """Return `n_value` float32 zeros that start at a cache line, so that vectors load quickly."""
    values = np.zeros(n_value + BLOCK, np.float32)
    cdef float[::1] view = values
    return values[-<size_t>&view[0] % (4 * BLOCK) // 4:][:n_value]


cdef inline void point_to_block(const float *frames, Py_ssize_t n_frame, Py_ssize_t n_dim,
                                const float **rows) noexcept nogil:
    """Point `rows` to BLOCK consecutive frames. If `n_frame` is less, the last one is repeated."""
    cdef Py_ssize_t t
    for t in range(BLOCK):
        rows[t] = frames + min(t, n_frame - 1) * n_dim


@cython.final
cdef class Scorer:
    """Computes the likelihoods of frames under a model's Gaussian mixtures.

    The model's arrays are checked once, on construction. After that the object is read-only, so
    threads may share it. The struct Mixtures in mixtures.h explains the arrays.
    """

    cdef Mixtures m
    cdef const VectorCode *code
    cdef Py_ssize_t n_senone, n_codebook
    cdef Py_ssize_t n_value  # the number of floats that hold one codebook's densities for one block
    cdef const int32_t[::1] codebook_of
    cdef list arrays         # references that keep alive the arrays into which `m` points
    cdef bint is_continuous  # whether each senone has the codebook of its own number
    cdef readonly object streams  # (n_stream, 5): the fields of Stream

    def __init__(self, lengths,
                 const float[:, :, ::1] factors,    # (n_codebook, n_density, n_factor)
                 const float[:, :, ::1] constants,  # (n_codebook, n_stream, n_density)
                 const float[:, :, ::1] means,      # (n_codebook, n_density, n_padded)
                 const float[:, :, ::1] weights,    # (n_senone, n_stream, n_density)
                 const int32_t[::1] n_used,         # (n_codebook,)
                 const int32_t[::1] codebook_of,    # (n_senone,)
                 int top_n, bint scores_full, bint sums_full):
        n_dim = np.array(lengths, np.int64)
        n_factor = n_dim * (n_dim + 3) // 2 if scores_full else 2 * n_dim
        n_padded = -(-n_dim // PAD) * PAD
        n_second = n_padded * n_dim if sums_full else n_padded
        firsts = [sizes.cumsum() - sizes for sizes in (n_dim, n_factor, n_padded, n_second)]
        firsts[3] += n_padded.sum()
        self.streams = np.column_stack([n_dim, *firsts]).astype(np.int32)
        self.n_codebook, self.n_senone = n_used.shape[0], codebook_of.shape[0]
        n_stream, n_density = len(n_dim), factors.shape[1]
        shapes = [np.shape(factors), np.shape(constants), np.shape(means), np.shape(weights)]
        if min(self.n_codebook, self.n_senone, n_density, top_n, *lengths) < 1 or shapes != [
            (self.n_codebook, n_density, n_factor.sum()),
            (self.n_codebook, n_stream, n_density),
            (self.n_codebook, n_density, n_padded.sum()),
            (self.n_senone, n_stream, n_density),
        ]:
            raise ValueError("the mixtures' arrays disagree in shape")
        check_range(codebook_of, self.n_codebook, "codebook_of")
        check_range(np.asarray(n_used) - 1, n_density, "n_used")
        cdef const int32_t[:, ::1] streams = self.streams
        self.codebook_of, self.arrays = codebook_of, [factors, constants, means, weights, n_used]
        self.m = Mixtures(
            n_stream, n_density, n_dim.sum(), n_factor.sum(), n_padded.sum(),
            n_padded.sum() + n_second.sum(), top_n, scores_full, sums_full,
            <const Stream *>&streams[0, 0], &factors[0, 0, 0], &constants[0, 0, 0],
            &means[0, 0, 0], &weights[0, 0, 0], &n_used[0], &codebook_of[0])
        self.n_value = n_stream * (n_density + 1) * BLOCK
        self.is_continuous = np.array_equal(codebook_of, np.arange(self.n_codebook))
        self.code = VECTOR_CODE[vector_path()]

    @property
    def n_moment(self):
        """The number of floats in one Gaussian's accumulated first and second moments."""
        return self.m.n_moment

    cdef void lay_out_block(self, const float *frames, Py_ssize_t n_frame,
                            float *columns) noexcept nogil:
        """Transpose the block that starts at `frames`, and start to fetch the next block."""
        cdef const float *rows[BLOCK]
        prefetch(frames, BLOCK * self.m.n_dim, BLOCK * self.m.n_dim)
        point_to_block(frames, n_frame, self.m.n_dim, rows)
        self.code.lay_out(rows, self.m.n_dim, columns)

    cdef check_frames(self, const float[:, ::1] frames):
        if frames.shape[1] != self.m.n_dim:
            raise ValueError("the frames and the mixtures disagree in length")

    def score(self, const float[:, ::1] frames, const int32_t[::1] senones):
        """Return each frame's natural log likelihood under each senone, (n_frame, len(senones)).

        A codebook is evaluated only once for consecutive entries of `senones` that share it.
        """
        self.check_frames(frames)
        check_range(senones, self.n_senone, "senones")
        cdef float[:, ::1] result = np.empty((frames.shape[0], senones.shape[0]), np.float32)
        cdef float[::1] columns = aligned_floats(self.m.n_dim * BLOCK)
        cdef float[::1] densities = aligned_floats(self.n_value)
        cdef float scores[BLOCK]
        cdef Py_ssize_t first = 0, n_frame, i, t
        cdef int codebook
        cdef unsigned mode
        with nogil:
            mode = flush_denormals()
            while first < frames.shape[0]:
                n_frame = min(<Py_ssize_t>BLOCK, frames.shape[0] - first)
                self.lay_out_block(&frames[first, 0], n_frame, &columns[0])
                codebook = -1
                for i in range(senones.shape[0]):
                    if self.m.codebook_of[senones[i]] != codebook:
                        codebook = self.m.codebook_of[senones[i]]
                        self.code.evaluate(&self.m, codebook, &columns[0], EVERY_FRAME,
                                           &densities[0])
                    self.code.mix(&self.m, senones[i], &densities[0], scores)
                    for t in range(n_frame):
                        result[first + t, i] = scores[t] * <float>LN_2
                first += BLOCK
            restore_denormals(mode)
        return np.asarray(result)

    def shares(self, const float[::1] frame, int senone):
        """Return the posterior of each Gaussian of a senone for a frame, (n_stream, n_density)."""
        self.check_frames(np.asarray(frame)[np.newaxis])
        check_range([senone], self.n_senone, "senone")
        cdef float[::1] columns = np.repeat(frame, BLOCK)
        cdef float[::1] occupation = np.eye(1, BLOCK, dtype=np.float32)[0]
        cdef float[::1] densities = aligned_floats(self.n_value)
        cdef float[::1] posteriors = aligned_floats(self.n_value)
        cdef float[:, ::1] result = np.zeros((self.m.n_stream, self.m.n_density), np.float32)
        self.code.evaluate(&self.m, self.m.codebook_of[senone], &columns[0], 1, &densities[0])
        self.code.share(&self.m, senone, &densities[0], &occupation[0], LEAST_POSTERIOR,
                        &posteriors[0], &result[0, 0], NULL)
        return np.asarray(result)
