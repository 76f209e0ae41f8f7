# Accumulate the Baum-Welch counts of mixture weights, means and variances from state occupations.
# The work is done one block of frames at a time.

ctypedef struct Occupied:  # a senone's occupation in each frame of a block
    float frames[BLOCK]
    int32_t senone
    int32_t ci_senone
    unsigned used  # a bit for each frame in which the occupation is above zero

ctypedef struct Touched:  # a codebook that some occupied senone of the block uses
    const float *densities
    int32_t codebook
    unsigned used


@cython.final
cdef class Sums:
    """Holds the Baum-Welch counts of one chunk of utterances, in float32.

    To save memory, the arrays have rows only for the senones and codebooks that the chunk's graphs
    use. `senones` and `codebooks` say which one each row belongs to.
    """

    cdef readonly object senones      # (n_row,)
    cdef readonly object weight_sums  # (n_row, n_stream * n_density)
    cdef readonly object codebooks    # (n_codebook_row,)
    cdef readonly object occupancies  # (n_codebook_row, n_stream * n_density)
    cdef readonly object moments      # (n_codebook_row, n_density * n_moment)
    cdef readonly object transitions  # (n_tmat, n_state, n_state + 1), float64

    cdef Scorer scorer
    cdef Graphs graphs
    cdef float[:, ::1] weight_rows, occupancy_rows, moment_rows
    cdef double[::1] transition_counts
    cdef int32_t[::1] senone_row, codebook_row
    cdef int32_t[::1] senone_place  # each senone's index in `occupied`, or -1
    cdef int32_t[::1] codebook_place  # each codebook's index in the block's Touched list, or -1
    cdef float[::1] padded_frames   # (BLOCK, n_padded)
    cdef float[::1] columns         # (n_dim, BLOCK)
    # Used as the densities if each mixture has one Gaussian, whose posterior is always 1.
    cdef float[::1] ones
    cdef Occupied *occupied
    cdef Py_ssize_t n_occupied
    cdef Buffer occupied_buffer, posterior_buffer, touched_buffer, density_buffer

    def __init__(self, Scorer scorer, Graphs graphs):
        self.scorer, self.graphs = scorer, graphs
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
        self.codebook_place = np.full(scorer.n_codebook, -1, np.int32)
        self.columns = aligned_floats(BLOCK * scorer.m.n_dim)
        self.ones = np.ones(scorer.n_value, np.float32)
        self.occupied_buffer, self.posterior_buffer = Buffer(), Buffer()
        self.touched_buffer, self.density_buffer = Buffer(), Buffer()

    cdef int reserve(self, Py_ssize_t n_state) except -1 nogil:
        # At worst, every state needs one entry for its senone and one for its CI senone.
        self.occupied = <Occupied *>self.occupied_buffer.reserve(2 * n_state * sizeof(Occupied))
        return 0

    cdef inline Occupied *place_of(self, int32_t senone, int32_t ci_senone) noexcept nogil:
        """Return a senone's entry in `occupied`, adding an empty entry if there is none."""
        cdef int32_t place = self.senone_place[senone]
        # Two phones can share a senone but have different CI senones. Each pair gets an entry.
        if place < 0 or self.occupied[place].ci_senone != ci_senone:
            place = self.senone_place[senone] = self.n_occupied
            self.n_occupied += 1
            memset(&self.occupied[place], 0, sizeof(Occupied))
            self.occupied[place].senone, self.occupied[place].ci_senone = senone, ci_senone
        return &self.occupied[place]

    cdef inline void occupy(self, const State *state, const float *shares) noexcept nogil:
        """Add a state's occupations in the block's frames, `shares`, to its senone's entry."""
        cdef Occupied *occupied
        cdef unsigned used = bits_above(shares, 0)
        if used and state.senone != GARBAGE:
            occupied = self.place_of(state.senone, state.ci_senone)
            occupied.used |= used
            add_row(occupied.frames, shares)

    cdef void feed_ci_senones(self) noexcept nogil:
        """Add each CD senone's occupations to its CI senone, if their codebooks differ."""
        cdef const int32_t *codebook_of = self.scorer.m.codebook_of
        cdef Py_ssize_t i, n_cd = self.n_occupied
        cdef Occupied *cd
        cdef Occupied *ci
        for i in range(n_cd):
            cd = &self.occupied[i]
            if codebook_of[cd.ci_senone] != codebook_of[cd.senone]:
                ci = self.place_of(cd.ci_senone, cd.ci_senone)
                ci.used |= cd.used
                add_row(ci.frames, cd.frames)

    cdef int add_block(self, const float *frames, Py_ssize_t n_frame,
                       Densities kept) except -1 nogil:
        """Add the counts of the block that starts at `frames`, and clear its occupations.

        `kept` holds the densities that the forward pass saved for this block.
        """
        cdef const Mixtures *m = &self.scorer.m
        cdef Py_ssize_t n_posterior = m.n_stream * m.n_density * BLOCK, i, place, row
        cdef int32_t codebook
        cdef const Occupied *occupied
        cdef float *ci_weight_sums
        cdef const float *rows[BLOCK]
        point_to_block(frames, n_frame, m.n_dim, rows)
        self.scorer.code.pad(m, rows, &self.padded_frames[0])
        self.feed_ci_senones()
        cdef Touched *touched = <Touched *>self.touched_buffer.reserve(
            self.n_occupied * sizeof(Touched))
        cdef Py_ssize_t n_touched = self.list_codebooks(touched)
        self.find_densities(touched, n_touched, kept, rows)
        cdef float *posteriors = <float *>self.posterior_buffer.reserve(
            n_touched * n_posterior * sizeof(float))
        memset(posteriors, 0, n_touched * n_posterior * sizeof(float))
        for i in range(self.n_occupied):
            occupied = &self.occupied[i]
            self.senone_place[occupied.senone] = -1
            codebook = m.codebook_of[occupied.senone]
            place, ci_weight_sums = self.codebook_place[codebook], NULL
            if (occupied.ci_senone != occupied.senone
                    and m.codebook_of[occupied.ci_senone] == codebook):
                ci_weight_sums = &self.weight_rows[self.senone_row[occupied.ci_senone], 0]
            self.scorer.code.share(
                m, occupied.senone, touched[place].densities, occupied.frames, LEAST_POSTERIOR,
                posteriors + place * n_posterior,
                &self.weight_rows[self.senone_row[occupied.senone], 0], ci_weight_sums)
        for place in range(n_touched):
            codebook = touched[place].codebook
            row, self.codebook_place[codebook] = self.codebook_row[codebook], -1
            self.scorer.code.add_moments(
                m, codebook, touched[place].used, posteriors + place * n_posterior,
                &self.padded_frames[0], &self.occupancy_rows[row, 0], &self.moment_rows[row, 0])
        self.n_occupied = 0
        return 0

    cdef Py_ssize_t list_codebooks(self, Touched *touched) noexcept nogil:
        """List the codebooks of the occupied senones, and return their number."""
        cdef Py_ssize_t i, n_touched = 0
        cdef int32_t codebook
        for i in range(self.n_occupied):
            codebook = self.scorer.m.codebook_of[self.occupied[i].senone]
            if self.codebook_place[codebook] < 0:
                self.codebook_place[codebook] = n_touched
                touched[n_touched] = Touched(NULL, codebook, 0)
                n_touched += 1
            touched[self.codebook_place[codebook]].used |= self.occupied[i].used
        return n_touched

    cdef int find_densities(self, Touched *touched, Py_ssize_t n_touched, Densities kept,
                            const float **rows) except -1 nogil:
        """Take each codebook's densities from the forward pass, or else compute them."""
        cdef const Mixtures *m = &self.scorer.m
        cdef Py_ssize_t n_value = self.scorer.n_value, i, place
        cdef float *own = <float *>self.density_buffer.reserve(n_touched * n_value * sizeof(float))
        cdef bint is_laid_out = False
        for i in range(kept.n_slot):
            place = self.codebook_place[kept.codebooks[i]]
            if place >= 0:
                touched[place].densities = kept.values + i * n_value
        for i in range(n_touched):
            if m.n_density == 1:
                touched[i].densities = &self.ones[0]
            elif touched[i].densities == NULL:
                if not is_laid_out:
                    self.scorer.code.lay_out(rows, m.n_dim, &self.columns[0])
                    is_laid_out = True
                self.scorer.code.evaluate(m, touched[i].codebook, &self.columns[0], touched[i].used,
                                          own)
                touched[i].densities, own = own, own + n_value
        return 0

    cdef int add_sorted(self, SenoneFrames occupied, float least) except -1 nogil:
        """Add the counts of frames that are sorted by senone. Their values are their occupations.

        The model must be continuous. A density's share of a frame counts only above `least`.
        """
        cdef const Mixtures *m = &self.scorer.m
        cdef const VectorCode *code = self.scorer.code
        cdef Py_ssize_t n_byte = self.scorer.n_value * sizeof(float), senone, first, n_frame, row
        cdef float *posteriors = <float *>self.posterior_buffer.reserve(n_byte)
        cdef float *densities = <float *>self.density_buffer.reserve(n_byte)
        cdef float occupations[BLOCK]
        cdef const float *rows[BLOCK]
        memcpy(densities, &self.ones[0], n_byte)
        for senone in range(self.scorer.n_senone):
            first, row = occupied.starts[senone], self.senone_row[senone]
            while first < occupied.ends[senone]:
                n_frame = occupied.point_to_block(senone, first, rows)
                if m.n_density > 1:
                    code.lay_out(rows, m.n_dim, &self.columns[0])
                    code.evaluate(m, senone, &self.columns[0], (1 << n_frame) - 1, densities)
                code.copy_lanes(occupied.values + first, 0, n_frame, 0, occupations)
                memset(posteriors, 0, n_byte)
                code.share(m, senone, densities, occupations, least, posteriors,
                           &self.weight_rows[row, 0], NULL)
                code.pad(m, rows, &self.padded_frames[0])
                code.add_moments(m, senone, 0, posteriors, &self.padded_frames[0],
                                 &self.occupancy_rows[row, 0], &self.moment_rows[row, 0])
                first += BLOCK
        return 0


cdef number_rows(used):
    """Return the indices at which `used` is true, and an array that maps each index to its row."""
    return np.flatnonzero(used).astype(np.int32), np.cumsum(used, dtype=np.int32) - 1


def add_rows(double[:, ::1] totals,      # (n_total, n_column), added to
             const int32_t[::1] rows,    # (n_row,)
             const float[:, ::1] sums):  # (n_row, n_column)
    """Add row i of `sums` to row `rows[i]` of `totals`, for every i."""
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
