# Turn state occupations into weight counts and Gaussian moments, a block of frames at a time.

ctypedef struct Occupied:  # a senone's occupation of each frame of a block
    float frames[BLOCK]
    int32_t senone
    int32_t ci_senone


@cython.final
cdef class Sums:
    """Holds a chunk's counts in float32, with rows only for the senones that its graphs use."""

    cdef readonly object senones      # (n_row,)
    cdef readonly object weight_sums  # (n_row, n_stream * n_density)
    cdef readonly object codebooks    # (n_codebook_row,)
    cdef readonly object occupancies  # (n_codebook_row, n_stream * n_density)
    cdef readonly object moments      # (n_codebook_row, n_density * n_moment)
    cdef readonly object transitions  # (n_tmat, n_state, n_state + 1), float64

    cdef Scorer scorer
    cdef Graphs graphs
    cdef BlockScores block
    cdef float[:, ::1] weight_rows, occupancy_rows, moment_rows
    cdef double[::1] transition_counts
    cdef int32_t[::1] senone_row, codebook_row
    cdef int32_t[::1] senone_place  # in `occupied`, or -1
    cdef float[::1] padded_frames   # (BLOCK, n_padded)
    cdef Occupied *occupied
    cdef Py_ssize_t n_occupied
    cdef Buffer occupied_buffer, posterior_buffer

    def __init__(self, Scorer scorer, Graphs graphs):
        self.scorer, self.graphs, self.block = scorer, graphs, BlockScores(scorer)
        used = np.zeros(scorer.n_senone, bool)
        used[np.asarray(graphs.senones)] = used[np.asarray(graphs.ci_senones)] = True
        self.senones, self.senone_row = number_rows(used)
        used = np.zeros(scorer.n_codebook, bool)
        used[np.asarray(scorer.codebook_of)[self.senones]] = True
        self.codebooks, self.codebook_row = number_rows(used)
        n_weight, n_row = scorer.m.n_stream * scorer.m.n_density, len(self.codebooks)
        self.weight_rows = self.weight_sums = np.zeros((len(self.senones), n_weight), np.float32)
        self.occupancy_rows = self.occupancies = np.zeros((n_row, n_weight), np.float32)
        self.moment_rows = self.moments = aligned_floats(
            n_row * scorer.m.n_density * scorer.m.n_moment).reshape(n_row, -1)
        self.transitions = np.zeros(np.shape(graphs.transitions))
        self.transition_counts = self.transitions.reshape(-1)
        self.senone_place = np.full(scorer.n_senone, -1, np.int32)
        self.padded_frames = aligned_floats(BLOCK * scorer.m.n_padded)
        self.occupied_buffer, self.posterior_buffer = Buffer(), Buffer()

    cdef int reserve(self, Py_ssize_t n_state) except -1 nogil:
        # At worst every state takes a new place in every frame, and another for its CI senone.
        self.occupied = <Occupied *>self.occupied_buffer.reserve(
            2 * BLOCK * n_state * sizeof(Occupied))
        return 0

    cdef inline Occupied *place_of(self, int32_t senone, int32_t ci_senone) noexcept nogil:
        cdef int32_t place = self.senone_place[senone]
        # Phones can share a senone and still have their own CI senones.
        if place < 0 or self.occupied[place].ci_senone != ci_senone:
            place = self.senone_place[senone] = self.n_occupied
            self.n_occupied += 1
            memset(&self.occupied[place], 0, sizeof(Occupied))
            self.occupied[place].senone, self.occupied[place].ci_senone = senone, ci_senone
        return &self.occupied[place]

    cdef inline void occupy(self, const State *state, Py_ssize_t t, double share) noexcept nogil:
        if state.senone != CATCH_ALL:
            self.place_of(state.senone, state.ci_senone).frames[t & (BLOCK - 1)] += <float>share

    cdef void feed_ci_senones(self) noexcept nogil:
        """Add each CD senone's occupations to its CI senone, if their codebooks differ."""
        cdef const int32_t *codebook_of = self.scorer.m.codebook_of
        cdef Py_ssize_t i, t, n_cd = self.n_occupied
        cdef Occupied *cd
        cdef Occupied *ci
        for i in range(n_cd):
            cd = &self.occupied[i]
            if codebook_of[cd.ci_senone] != codebook_of[cd.senone]:
                ci = self.place_of(cd.ci_senone, cd.ci_senone)
                for t in range(BLOCK):
                    ci.frames[t] += cd.frames[t]

    cdef int add_block(self, const float *frames, Py_ssize_t n_frame) except -1 nogil:
        """Add the weight counts and moments of the occupied block that starts at `frames`."""
        cdef const Mixtures *m = &self.scorer.m
        cdef Py_ssize_t n_posterior = m.n_stream * m.n_density * BLOCK, n_cleared = 0, i, slot
        cdef int32_t codebook
        cdef const Occupied *occupied
        cdef float *posteriors = NULL
        cdef float *ci_weight_sums
        self.feed_ci_senones()
        self.block.begin(frames, n_frame)
        self.pad(frames, self.block.n_frame)
        for i in range(self.n_occupied):
            occupied = &self.occupied[i]
            self.senone_place[occupied.senone] = -1
            codebook = m.codebook_of[occupied.senone]
            slot = self.block.slot(codebook, True)
            if slot == n_cleared:
                n_cleared += 1
                posteriors = <float *>self.posterior_buffer.reserve(
                    n_cleared * n_posterior * sizeof(float))
                memset(posteriors + slot * n_posterior, 0, n_posterior * sizeof(float))
            ci_weight_sums = NULL
            if (occupied.ci_senone != occupied.senone
                    and m.codebook_of[occupied.ci_senone] == codebook):
                ci_weight_sums = &self.weight_rows[self.senone_row[occupied.ci_senone], 0]
            self.scorer.code.share(
                m, occupied.senone, self.block.densities(slot), occupied.frames,
                posteriors + slot * n_posterior,
                &self.weight_rows[self.senone_row[occupied.senone], 0], ci_weight_sums)
        for slot in range(n_cleared):
            codebook = self.block.slot_codebook[slot]
            i = self.codebook_row[codebook]
            self.scorer.code.add_moments(
                m, codebook, posteriors + slot * n_posterior, &self.padded_frames[0],
                &self.occupancy_rows[i, 0], &self.moment_rows[i, 0])
        self.n_occupied = 0
        return 0

    cdef void pad(self, const float *frames, Py_ssize_t n_frame) noexcept nogil:
        cdef const Mixtures *m = &self.scorer.m
        cdef Py_ssize_t t, f
        for t in range(n_frame):
            for f in range(m.n_stream):
                memcpy(&self.padded_frames[t * m.n_padded + m.streams[f].first_padded],
                       frames + t * m.n_dim + m.streams[f].first_dim,
                       m.streams[f].n_dim * sizeof(float))


cdef number_rows(used):
    """Return the indices in use, and each one's place among them."""
    return np.flatnonzero(used).astype(np.int32), np.cumsum(used, dtype=np.int32) - 1


def add_rows(double[:, ::1] totals,      # (n_total, n_column), added to
             const int32_t[::1] rows,    # (n_row,)
             const float[:, ::1] sums):  # (n_row, n_column)
    """Add each row of `sums` to the row of `totals` that `rows` names."""
    cdef Py_ssize_t n_column = totals.shape[1], i, j
    cdef double *total
    cdef const float *part
    if (sums.shape[0], sums.shape[1]) != (rows.shape[0], n_column) or not n_column:
        raise ValueError("totals, rows and sums disagree in shape")
    check_range(rows, totals.shape[0], "rows")
    with nogil:
        for i in range(rows.shape[0]):
            total, part = &totals[rows[i], 0], &sums[i, 0]
            for j in range(n_column):
                total[j] += part[j]
