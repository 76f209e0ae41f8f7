# Cache the Gaussian densities that the forward pass computes, so that the backward pass can reuse
# them. A slot holds the densities of one codebook for one block of frames.

ctypedef struct Densities:  # the slots that the forward pass filled for one block
    Py_ssize_t n_slot
    const int32_t *codebooks  # (n_slot,)
    const float *values       # (n_slot, n_value)

cdef enum:
    # The most floats (16 MB) that a thread keeps for the backward pass of one utterance.
    MAX_KEPT_VALUES = 1 << 22


@cython.final
cdef class BlockScores:
    """Computes a codebook's densities when a search first needs them in a block, and caches them.

    Each thread has its own instance. With `keeps`, the densities of finished blocks stay available
    for the backward pass.
    """

    cdef Scorer scorer
    # The most slots to keep. The later blocks of a long utterance do not fit, and are computed
    # again.
    cdef Py_ssize_t max_kept
    cdef const float *frames
    cdef Py_ssize_t n_frame
    # A number that is new for every block. A codebook is cached if its entry in codebook_block_id
    # equals this.
    cdef int64_t block_id
    cdef float[::1] columns        # (n_dim, BLOCK)
    cdef int64_t[::1] codebook_block_id
    cdef int32_t[::1] codebook_slot
    cdef int32_t[::1] slot_codebook
    cdef int32_t[::1] block_starts  # the first slot of each kept block, and the end of the last
    cdef Py_ssize_t n_slot, n_cleared_slot, n_kept_block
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
        """Start work on a block of frames.

        Block 0 starts a new utterance, and empties the cache.
        """
        if block:
            self.finish(block - 1)
        else:
            self.n_kept_block = 0
        self.frames, self.n_frame = frames, min(n_frame, <Py_ssize_t>BLOCK)
        self.block_id += 1
        self.n_slot = self.block_starts[self.n_kept_block]
        self.scorer.lay_out_block(frames, self.n_frame, &self.columns[0])

    cdef void finish(self, Py_ssize_t block) noexcept nogil:
        """Keep a finished block's densities, if all earlier blocks were kept and there is room."""
        if block == self.n_kept_block < self.max_kept and self.n_slot <= self.max_kept:
            self.n_kept_block += 1
            self.block_starts[self.n_kept_block] = self.n_slot

    cdef Densities kept(self, Py_ssize_t block) noexcept nogil:
        """Return the densities that were kept for a block.

        The result is empty if the block did not fit in the cache.
        """
        if block >= self.n_kept_block:
            return Densities(0, NULL, NULL)
        cdef Py_ssize_t first = self.block_starts[block]
        return Densities(self.block_starts[block + 1] - first, &self.slot_codebook[first],
                         <float *>self.slots.data + first * self.scorer.n_value)

    cdef const float *densities(self, int codebook, Py_ssize_t lane) except NULL nogil:
        """Return a codebook's densities for the current block, computing them if necessary.

        Only the frames from `lane` onward are valid. Earlier lanes may hold stale values.
        """
        cdef Py_ssize_t slot = self.n_slot, n_value = self.scorer.n_value
        if self.codebook_block_id[codebook] == self.block_id:
            return <float *>self.slots.data + self.codebook_slot[codebook] * n_value
        self.codebook_block_id[codebook], self.codebook_slot[codebook] = self.block_id, slot
        self.slot_codebook[slot] = codebook
        self.n_slot += 1
        cdef float *values = <float *>self.slots.reserve(self.n_slot * n_value * sizeof(float))
        values += slot * n_value
        if slot == self.n_cleared_slot:
            memset(values, 0, n_value * sizeof(float))
            self.n_cleared_slot += 1
        self.scorer.code.evaluate(&self.scorer.m, codebook, &self.columns[0],
                                  (1 << self.n_frame) - (1 << lane), values)
        return values
