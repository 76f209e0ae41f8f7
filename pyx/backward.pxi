# The backward pass visits the states that the forward pass kept, and adds their posteriors to Sums.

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
    cdef double beam, least_arc
    cdef PruningStatistics pruning
    cdef bint notes_visits
    cdef Py_ssize_t n_visit
    cdef Buffer visit_buffer, survivor_buffer, beta_buffer

    def __init__(self, Trellis trellis, Sums sums, double beam, double least_arc,
                 bint notes_visits):
        self.trellis, self.sums, self.beam, self.least_arc = trellis, sums, beam, least_arc
        self.notes_visits = notes_visits
        self.visit_buffer, self.survivor_buffer, self.beta_buffer = Buffer(), Buffer(), Buffer()

    cdef int record(self, Py_ssize_t t, const State *state, double occupation) except -1 nogil:
        cdef Visit *visits = <Visit *>self.visit_buffer.reserve((self.n_visit + 1) * sizeof(Visit))
        visits[self.n_visit] = Visit(t, state.senone, state.ci_senone, occupation)
        self.n_visit += 1
        return 0

    cdef inline int occupy(self, Py_ssize_t s, Py_ssize_t t, double occupation) except -1 nogil:
        self.sums.occupy(&self.trellis.states[s], t, occupation)
        return self.record(t, &self.trellis.states[s], occupation) if self.notes_visits else 0

    cdef inline int finish_frame(self, Py_ssize_t t) except -1 nogil:
        """Accumulate a block once its first frame, which is visited last, is done."""
        if t & (BLOCK - 1):
            return 0
        return self.sums.add_block(self.trellis.frames + t * self.sums.scorer.m.n_dim,
                                   self.trellis.n_frame - t, self.trellis.block.kept(t // BLOCK))

    cdef int count_path(self, const int32_t *path) except -1 nogil:
        """Count one path, as Viterbi training does: each of its states has posterior 1."""
        cdef Py_ssize_t target = self.trellis.n_state, t
        self.sums.reserve(self.trellis.n_state)
        for t in range(self.trellis.n_frame - 1, -1, -1):
            self.sums.transition_counts[self.trellis.arc_between(path[t], target).transition] += 1
            self.occupy(path[t], t, 1)
            self.finish_frame(t)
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
        """
        cdef const State *states = self.trellis.states
        cdef const Arc *arcs = self.trellis.arcs
        cdef const Band *band
        cdef const Cell *cell
        cdef Py_ssize_t n_state = self.trellis.n_state, last = self.trellis.n_frame - 1
        # b[t+1] * beta[t+1], or 0 if pruned
        cdef double *next_beta = <double *>self.beta_buffer.reserve(3 * n_state * sizeof(double))
        cdef double *this_beta = next_beta + n_state    # b[t] * beta[t], or 0 if pruned
        cdef double *next_gamma = this_beta + n_state   # gamma[t+1]
        cdef double *transition_counts = &self.sums.transition_counts[0]
        cdef int32_t *next_survivors = <int32_t *>self.survivor_buffer.reserve(
            2 * n_state * sizeof(int32_t))
        cdef int32_t *survivors = next_survivors + n_state
        cdef Py_ssize_t n_next = 0, n_survivor, low = 0, high = n_state - 1, t, i, s, a, n_arc = 0
        cdef Py_ssize_t lowest = 0  # of the next frame's survivors; `low` is the first to reach it
        cdef double alpha, beta, onward, xi, least_arc = self.least_arc, beam = self.beam
        cdef double pruned_mass = 0
        cdef const State *state
        cdef bint counted, survives
        self.sums.reserve(n_state)
        memset(next_beta, 0, 3 * n_state * sizeof(double))
        for t in range(last, -1, -1):
            n_survivor, band = 0, &self.trellis.r.bands[t]
            while low > band.first and states[low - 1].farthest >= lowest:
                low -= 1
            for s in range(max(low, <Py_ssize_t>band.first), min(high + 1, <Py_ssize_t>band.end)):
                state, cell = &states[s], &self.trellis.r.cells[band.offset + s]
                alpha = cell.alpha
                if not alpha:
                    continue
                if t == last:
                    beta = state.final / self.trellis.final
                    transition_counts[state.exit_transition] += alpha * beta
                else:
                    beta = state.self_loop * next_beta[s]
                    xi = zero_unless(alpha * beta > least_arc, alpha * beta)
                    transition_counts[state.self_transition] += xi
                    next_gamma[s] += xi
                    n_arc += xi > 0
                    for a in range(state.first_arc, state[1].first_arc):
                        onward = arcs[a].probability * next_beta[arcs[a].target]
                        beta += onward
                        xi = zero_unless(alpha * onward > least_arc, alpha * onward)
                        counted = (arcs[a].transition == state.exit_transition) | (xi > 0)
                        transition_counts[arcs[a].transition] += zero_unless(
                            counted, alpha * onward)
                        next_gamma[arcs[a].target] += xi
                        n_arc += xi > 0
                survives = alpha * beta > beam
                # No arc enters frame 0, so there this array takes gamma itself.
                this_beta[s] = zero_unless(survives, beta * (cell.emission if t else alpha))
                survivors[n_survivor] = s
                n_survivor += survives
                pruned_mass += zero_unless(not survives, alpha * beta)
            if t < last:
                for i in range(n_next):
                    s = next_survivors[i]
                    self.occupy(s, t + 1, next_gamma[s])
                    next_gamma[s] = next_beta[s] = 0
                self.finish_frame(t + 1)
            next_beta, this_beta = this_beta, next_beta
            next_survivors, survivors, n_next = survivors, next_survivors, n_survivor
            self.pruning.n_backward += n_next
            if n_next:
                low = lowest = next_survivors[0]
                high = next_survivors[n_next - 1]
        for i in range(n_next):
            self.occupy(next_survivors[i], 0, next_beta[next_survivors[i]])
        self.pruning.n_arc, self.pruning.pruned_mass = n_arc, pruned_mass
        return self.finish_frame(0)
