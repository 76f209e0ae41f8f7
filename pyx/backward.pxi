# The backward pass. It visits the states that the forward pass kept, computes the posteriors of
# those states and their arcs, and adds them to a Sums object.

cdef extern from "recursion.h" nogil:
    ctypedef struct Backward:
        double *next_betas
        double *far_betas
        double *far_gammas
        double *self_counts
        double *onward_counts
        double *least_onwards
        int32_t *first_sources
        float *occupations
        double *transition_counts
        double beam, least_arc, pruned_mass
        int64_t n_survivor, n_arc
        int32_t lowest, end, lowest_yet
    ctypedef void (*Retreat)(const Recursion *, Backward *, int64_t, int64_t) noexcept nogil
    const Retreat RETREAT[]

ctypedef struct Visit:  # one state's posterior in one frame
    int32_t frame
    int32_t senone
    int32_t ci_senone
    float occupation

ctypedef struct PruningStatistics:  # totals over an utterance's frames
    double n_forward    # states that survived the forward beam
    double n_backward   # states that survived the backward beam
    double n_arc        # arcs whose posterior was counted
    double pruned_mass  # the posterior of the states that the backward beam dropped


@cython.final
cdef class BackwardPass:
    """Accumulates the state and transition posteriors of the utterance in a Trellis."""

    cdef Trellis trellis
    cdef Sums sums
    cdef Posteriors posteriors  # unless None, this gets the posteriors in place of `sums`
    cdef Backward b
    cdef Retreat retreat
    cdef PruningStatistics pruning
    cdef bint notes_visits
    cdef Py_ssize_t n_visit
    cdef Buffer visit_buffer, row_buffer, occupation_buffer

    def __init__(self, Trellis trellis, Sums sums, Posteriors posteriors, double beam,
                 double least_arc, bint notes_visits):
        self.posteriors = posteriors
        self.trellis, self.sums, self.notes_visits = trellis, sums, notes_visits
        self.b.beam, self.b.least_arc, self.retreat = beam, least_arc, RETREAT[vector_path()]
        self.visit_buffer, self.row_buffer, self.occupation_buffer = Buffer(), Buffer(), Buffer()

    cdef int begin(self) except -1 nogil:
        """Clear the occupations, and reserve memory for the current utterance."""
        cdef Py_ssize_t n_byte = padded(self.trellis.n_state) * BLOCK * sizeof(float)
        self.b.occupations = <float *>memset(self.occupation_buffer.reserve(n_byte), 0, n_byte)
        if self.posteriors is not None:
            self.b.transition_counts = &self.posteriors.transition_counts[0]
            return self.posteriors.begin()
        self.b.transition_counts = &self.sums.transition_counts[0]
        return self.sums.reserve(self.trellis.n_state)

    cdef int add_block(self, Py_ssize_t t, Py_ssize_t first, Py_ssize_t end) except -1 nogil:
        """Add one block's occupations to the sums, and then clear them.

        The block starts at frame `t`. Only the states from `first` up to `end` are occupied.
        """
        cdef Py_ssize_t s
        if self.notes_visits:
            self.note_visits(t, first, end)
        if self.posteriors is not None:
            self.posteriors.add_block(t, first, end, self.b.occupations)
            memset(self.b.occupations + first * BLOCK, 0, (end - first) * BLOCK * sizeof(float))
            return 0
        for s in range(first, end):
            self.sums.occupy(&self.trellis.states[s], self.b.occupations + s * BLOCK)
            memset(self.b.occupations + s * BLOCK, 0, BLOCK * sizeof(float))
        return self.sums.add_block(self.trellis.frames + t * self.sums.scorer.m.n_dim,
                                   self.trellis.n_frame - t, self.trellis.block.kept(t // BLOCK))

    cdef int note_visits(self, Py_ssize_t t, Py_ssize_t first, Py_ssize_t end) except -1 nogil:
        """Append a Visit for each nonzero occupation in the block that starts at frame `t`."""
        cdef Visit *visits = <Visit *>self.visit_buffer.reserve(
            (self.n_visit + BLOCK * (end - first)) * sizeof(Visit))
        cdef const State *states = self.trellis.states
        cdef Py_ssize_t lane, s
        cdef float share
        for lane in range(BLOCK - 1, -1, -1):
            for s in range(first, end):
                share = self.b.occupations[s * BLOCK + lane]
                visits[self.n_visit] = Visit(t + lane, states[s].senone, states[s].ci_senone, share)
                self.n_visit += share > 0
        return 0

    cdef int count_path(self, const int32_t *path) except -1 nogil:
        """Count one path, as Viterbi training does: each of its states has posterior 1."""
        cdef Py_ssize_t n_frame = self.trellis.n_frame, target = self.trellis.n_state, t
        self.begin()
        for t in range(n_frame - 1, -1, -1):
            self.b.transition_counts[self.trellis.arc_between(path[t], target).transition] += 1
            self.b.occupations[path[t] * BLOCK + t % BLOCK] = 1
            if not t % BLOCK:
                self.add_block(t, path[t], path[min(t + BLOCK, n_frame) - 1] + 1)
            target = path[t]
        return 0

    cdef int count_all_paths(self) except -1 nogil:
        """Count every path by its posterior, as Baum-Welch training does.

        With a, b, alpha, final and P scaled as in forward.pxi, and T the last frame:

            beta[T, i]  = final[i] / P
            beta[t, i]  = sum over j of a[i, j] b[t+1, j] beta[t+1, j]
            xi[t, i, j] = alpha[t, i] a[i, j] b[t+1, j] beta[t+1, j]
            gamma[t, j] = alpha[t, j] beta[t, j] = sum over i of xi[t-1, i, j]

        Since beta starts divided by P, xi and gamma are the posteriors of an arc and of a state.
        Each xi is added to its transition's count, as is gamma[T, i] to that of i's exit. Each
        gamma is an occupation for Sums.

        A state is pruned, and passes no beta back, unless alpha * beta exceeds `beam`. After
        frame 0, gamma is taken as the sum of the xi that exceed `least_arc`. A smaller xi is
        left out of the transition counts too, unless its arc leaves the phone.
        backward_body.h has the vector code.
        """
        cdef Backward *b = &self.b
        cdef const Recursion *r = &self.trellis.r
        cdef Py_ssize_t t = self.trellis.n_frame - 1, start, end
        self.begin()
        self.lay_out_states()
        self.enter_last_frame()
        self.retreat(r, b, t, t)
        while t >= 0:  # frame t has its betas, but not yet its occupations
            start, end = t - t % BLOCK, min(<Py_ssize_t>b.end, self.trellis.n_state)
            self.retreat(r, b, t - 1, max(start - 1, 0))
            if not start:
                self.occupy_first_frame()
            self.add_block(start, min(<Py_ssize_t>b.lowest_yet, end), end)
            t = start - 1
        self.count_near_arcs()
        self.pruning.n_backward, self.pruning.n_arc = b.n_survivor, b.n_arc
        self.pruning.pruned_mass = b.pruned_mass
        return 0

    cdef int lay_out_states(self) except -1 nogil:
        """Fill in the arrays of `self.b` that have an entry for each state."""
        cdef Backward *b = &self.b
        cdef const State *states = self.trellis.states
        cdef Py_ssize_t size = padded(self.trellis.n_state), source = 0, s
        cdef double *rows = <double *>self.row_buffer.reserve(7 * size * sizeof(double))
        memset(rows, 0, 7 * size * sizeof(double))
        b.next_betas, b.far_betas, b.far_gammas = rows, rows + size, rows + 2 * size
        b.self_counts, b.onward_counts = rows + 3 * size, rows + 4 * size
        b.least_onwards, b.first_sources = rows + 5 * size, <int32_t *>(rows + 6 * size)
        for s in range(self.trellis.n_state):
            while states[source].farthest < s:
                source += 1
            b.first_sources[s] = source
            if self.trellis.arc_between(s, s + 1).transition != states[s].exit_transition:
                b.least_onwards[s] = b.least_arc
        b.n_survivor, b.n_arc, b.pruned_mass = 0, 0, 0
        return 0

    cdef void enter_last_frame(self) noexcept nogil:
        """Start the recursion at the last frame, and count the transitions that end the utterance.

        The first betas go in `far_betas`, which the vector code adds to each state's beta.
        """
        cdef const Window *window = &self.trellis.r.windows[self.trellis.n_frame - 1]
        cdef const State *states = self.trellis.states
        cdef Backward *b = &self.b
        cdef Py_ssize_t s
        b.lowest, b.end, b.lowest_yet = window.first, window.end, window.end
        for s in range(window.first, min(<Py_ssize_t>window.end, self.trellis.n_state)):
            b.far_betas[s] = states[s].final / self.trellis.final
            b.transition_counts[states[s].exit_transition] += (
                self.trellis.r.cells[window.offset + s].alpha * b.far_betas[s])

    cdef void occupy_first_frame(self) noexcept nogil:
        """Set the occupations of frame 0 to alpha * beta.

        In other frames, a state's occupation is the sum of the posteriors of the arcs into it. No
        arcs lead into frame 0.
        """
        cdef const Cell *cell
        cdef Py_ssize_t s
        for s in range(self.b.lowest, self.b.end):
            cell = &self.trellis.r.cells[self.trellis.r.windows[0].offset + s]
            if cell.alpha:
                self.b.occupations[s * BLOCK] = cell.alpha * (self.b.next_betas[s] / cell.emission)

    cdef void count_near_arcs(self) noexcept nogil:
        """Add the posteriors of self-loops and of arcs to the next state to the counts."""
        cdef double *counts = self.b.transition_counts
        cdef Py_ssize_t s
        for s in range(self.trellis.n_state):
            counts[self.trellis.states[s].self_transition] += self.b.self_counts[s]
            counts[self.trellis.arc_between(s, s + 1).transition] += self.b.onward_counts[s]
