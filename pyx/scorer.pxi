# Gaussian mixtures laid out for the vector code of mixtures.h.

import numpy as np

cimport cython

from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memmove, memset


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
        void (*lay_out)(const float *, int, int, float *) noexcept nogil
        void (*evaluate)(const Mixtures *, int, const float *, unsigned, float *) noexcept nogil
        void (*mix)(const Mixtures *, int, const float *, float *) noexcept nogil
        void (*split)(const float *, float *, int32_t *) noexcept nogil
        void (*share)(const Mixtures *, int, const float *, const float *,
                      float *, float *, float *) noexcept nogil
        void (*add_moments)(const Mixtures *, int, const float *, const float *,
                            float *, float *) noexcept nogil
        float (*multiply_adds)(long) noexcept nogil

    const VectorCode *VECTOR_CODE[]
    int vector_path()
    unsigned flush_denormals()
    void restore_denormals(unsigned)
    double zero_unless(bint, double)


cdef double LN_2 = 0.6931471805599453
PADDING = PAD


def vector_path_name():
    """Return the name of the widest path that the processor has and PSTRAIN_VECTOR allows."""
    return ("portable", "avx2", "avx512")[vector_path()]


def multiply_adds(long n_round):
    """Keep one core's multiply-add units busy, and return how many operations that took."""
    VECTOR_CODE[vector_path()].multiply_adds(n_round)
    return n_round * 12 * BLOCK


cdef aligned_floats(Py_ssize_t n_value):
    """Return zeros that start on a cache line, so that no vector straddles two."""
    values = np.zeros(n_value + BLOCK, np.float32)
    return values[-values.ctypes.data % (4 * BLOCK) // 4:][:n_value]


@cython.final
cdef class Scorer:
    """Scores a model's mixtures. It is checked once, and then threads share it read-only."""

    cdef Mixtures m
    cdef const VectorCode *code
    cdef Py_ssize_t n_senone, n_codebook
    cdef Py_ssize_t n_value  # floats in one codebook's densities for a block
    cdef const int32_t[::1] codebook_of
    cdef list arrays         # keeps alive what `m` points into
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
        self.code = VECTOR_CODE[vector_path()]

    @property
    def n_moment(self):
        return self.m.n_moment

    cdef check_frames(self, const float[:, ::1] frames):
        if frames.shape[1] != self.m.n_dim:
            raise ValueError("the frames and the mixtures disagree in length")

    def score(self, const float[:, ::1] frames, const int32_t[::1] senones):
        """Return natural log likelihoods, (n_frame, len(senones)).

        Neighbours in `senones` that share a codebook share its cost.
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
                self.code.lay_out(&frames[first, 0], n_frame, self.m.n_dim, &columns[0])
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
        """Return each density's posterior, (n_stream, n_density), given a frame and a senone."""
        self.check_frames(np.asarray(frame)[np.newaxis])
        check_range([senone], self.n_senone, "senone")
        cdef float[::1] columns = np.repeat(frame, BLOCK)
        cdef float[::1] occupation = np.eye(1, BLOCK, dtype=np.float32)[0]
        cdef float[::1] densities = aligned_floats(self.n_value)
        cdef float[::1] posteriors = aligned_floats(self.n_value)
        cdef float[:, ::1] result = np.zeros((self.m.n_stream, self.m.n_density), np.float32)
        self.code.evaluate(&self.m, self.m.codebook_of[senone], &columns[0], 1, &densities[0])
        self.code.share(&self.m, senone, &densities[0], &occupation[0], &posteriors[0],
                        &result[0, 0], NULL)
        return np.asarray(result)


@cython.final
cdef class Buffer:
    """Holds memory that can grow without the GIL. It starts on a cache line, and may move."""

    cdef char *block
    cdef void *data
    cdef size_t size

    def __dealloc__(self):
        free(self.block)

    cdef int grow(self, size_t size) except -1 nogil:
        cdef size_t offset = <char *>self.data - self.block
        cdef char *block = <char *>realloc(self.block, 2 * size + 64)
        if block == NULL:
            raise MemoryError
        self.block, self.data = block, block + (-<size_t>block & 63)
        if self.data != block + offset:
            memmove(self.data, block + offset, self.size)
        self.size = 2 * size
        return 0

    cdef inline void *reserve(self, size_t size) except NULL nogil:
        """Return memory for at least `size` bytes, with its contents kept."""
        if size >= self.size:
            self.grow(size + 1)
        return self.data


ctypedef struct Densities:  # those that the forward pass computed for one block
    Py_ssize_t n_slot
    const int32_t *codebooks  # (n_slot,)
    const float *values       # (n_slot, n_value)

cdef enum:
    MAX_KEPT_VALUES = 1 << 22


@cython.final
cdef class BlockScores:
    """Computes one thread's densities on first use, and keeps them for the backward pass."""

    cdef Scorer scorer
    cdef Py_ssize_t max_kept       # slots; the later blocks of a long utterance are not kept
    cdef const float *frames
    cdef Py_ssize_t n_frame
    cdef int64_t block_id          # a codebook is cached if its codebook_block_id equals this
    cdef float[::1] columns        # (n_dim, BLOCK)
    cdef int64_t[::1] codebook_block_id
    cdef int32_t[::1] codebook_slot
    cdef int32_t[::1] slot_codebook
    cdef int32_t[::1] block_starts  # the first slot of each kept block, and the end of the last
    cdef Py_ssize_t n_slot, n_kept_block
    cdef Buffer slots              # (n_slot, n_value): densities

    def __init__(self, Scorer scorer, bint keeps):
        self.scorer = scorer
        self.max_kept = MAX_KEPT_VALUES // scorer.n_value if keeps else 0
        self.columns = aligned_floats(scorer.m.n_dim * BLOCK)
        self.codebook_block_id = np.zeros(scorer.n_codebook, np.int64)
        self.codebook_slot = np.empty(scorer.n_codebook, np.int32)
        self.slot_codebook = np.empty(self.max_kept + scorer.n_codebook, np.int32)
        self.block_starts = np.zeros(self.max_kept + 1, np.int32)
        self.slots = Buffer()

    cdef void begin(self, Py_ssize_t block, const float *frames, Py_ssize_t n_frame) noexcept nogil:
        """Go on to the next block, or start again at block 0."""
        if block:
            self.finish(block - 1)
        else:
            self.n_kept_block = 0
        self.frames, self.n_frame = frames, min(n_frame, <Py_ssize_t>BLOCK)
        self.block_id += 1
        self.n_slot = self.block_starts[self.n_kept_block]
        self.scorer.code.lay_out(frames, self.n_frame, self.scorer.m.n_dim, &self.columns[0])

    cdef void finish(self, Py_ssize_t block) noexcept nogil:
        if block == self.n_kept_block < self.max_kept and self.n_slot <= self.max_kept:
            self.n_kept_block += 1
            self.block_starts[self.n_kept_block] = self.n_slot

    cdef Densities kept(self, Py_ssize_t block) noexcept nogil:
        if block >= self.n_kept_block:
            return Densities(0, NULL, NULL)
        cdef Py_ssize_t first = self.block_starts[block]
        return Densities(self.block_starts[block + 1] - first, &self.slot_codebook[first],
                         <float *>self.slots.data + first * self.scorer.n_value)

    cdef const float *densities(self, int codebook, Py_ssize_t lane) except NULL nogil:
        """Return a codebook's densities from a lane on. Earlier lanes may hold anything."""
        cdef Py_ssize_t slot = self.n_slot, n_value = self.scorer.n_value
        if self.codebook_block_id[codebook] == self.block_id:
            return <float *>self.slots.data + self.codebook_slot[codebook] * n_value
        self.codebook_block_id[codebook], self.codebook_slot[codebook] = self.block_id, slot
        self.slot_codebook[slot] = codebook
        self.n_slot += 1
        cdef float *values = <float *>self.slots.reserve(self.n_slot * n_value * sizeof(float))
        values += slot * n_value
        self.scorer.code.evaluate(&self.scorer.m, codebook, &self.columns[0],
                                  (1 << self.n_frame) - (1 << lane), values)
        return values
