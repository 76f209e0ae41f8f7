# The backward pass, which visits what the forward pass kept and hands its occupations to Sums.

ctypedef struct Visit:
    int32_t frame
    int32_t senone
    int32_t ci_senone
    float occupation

ctypedef struct Effort:  # totals over an utterance's frames
    double n_forward
    double n_backward
    double n_arc
    double pruned_mass


@cython.final
cdef class Counter:
    cdef Trellis trellis
    cdef Sums sums
    cdef double beam, least_arc
    cdef Effort effort
    cdef bint notes_visits
    cdef Py_ssize_t n_visit
    cdef Buffer visit_room, survivor_room

    def __init__(self, Trellis trellis, Sums sums, double beam, double least_arc,
                 bint notes_visits):
        self.trellis, self.sums, self.beam, self.least_arc = trellis, sums, beam, least_arc
        self.notes_visits = notes_visits
        self.visit_room, self.survivor_room = Buffer(), Buffer()

    cdef int note(self, Py_ssize_t t, const State *state, double occupation) except -1 nogil:
        cdef Visit *visits = <Visit *>self.visit_room.fit((self.n_visit + 1) * sizeof(Visit))
        visits[self.n_visit] = Visit(t, state.senone, state.ci_senone, occupation)
        self.n_visit += 1
        return 0

    cdef inline int occupy(self, Py_ssize_t s, Py_ssize_t t, double occupation) except -1 nogil:
        self.sums.occupy(&self.trellis.states[s], t, occupation)
        return self.note(t, &self.trellis.states[s], occupation) if self.notes_visits else 0

    cdef inline int finish_frame(self, Py_ssize_t t) except -1 nogil:
        if t & (BLOCK - 1):
            return 0
        return self.sums.add_block(self.trellis.frames + t * self.sums.scorer.m.n_dim,
                                   self.trellis.n_frame - t)

    cdef int count_path(self, const int32_t *path) except -1 nogil:
        cdef Py_ssize_t target = self.trellis.n_state, t
        self.sums.expect(self.trellis.n_state)
        for t in range(self.trellis.n_frame - 1, -1, -1):
            self.sums.cells[self.trellis.step(path[t], target).cell] += 1
            self.occupy(path[t], t, 1)
            self.finish_frame(t)
            target = path[t]
        return 0

    cdef int count_all_paths(self) except -1 nogil:
        """beta is scaled so that alpha * beta is a posterior. A state whose posterior is within
        the beam survives, and offers emission * beta to the frame before."""
        cdef const State *states = self.trellis.states
        cdef const Arc *arcs = self.trellis.arcs
        cdef const Live *live = self.trellis.live
        cdef Py_ssize_t n_state = self.trellis.n_state, last = self.trellis.n_frame - 1
        cdef double *offered = self.trellis.by_state  # by the survivors of frame t + 1
        cdef double *offering = offered + n_state     # by those of frame t
        cdef double *entered = offering + n_state     # frame t + 1's occupations
        cdef double *cells = &self.sums.cells[0]
        cdef int32_t *later = <int32_t *>self.survivor_room.fit(2 * n_state * sizeof(int32_t))
        cdef int32_t *survivors = later + n_state
        cdef Py_ssize_t n_later = 0, n_survivor, low = 0, high = n_state, t, i, s, a, n_arc = 0
        cdef double alpha, beta, onward, flow, least = self.least_arc, beam = self.beam, lost = 0
        cdef const State *state
        cdef bint counted, survives
        self.sums.expect(n_state)
        for t in range(last, -1, -1):
            n_survivor = 0
            for i in range(self.trellis.live_starts[t], self.trellis.live_starts[t + 1]):
                s, alpha = live[i].state, live[i].alpha
                state = &states[s]
                if s > high:
                    break
                if state.farthest < low:
                    continue
                if t == last:
                    beta = state.final / self.trellis.final
                    cells[state.exit_cell] += alpha * beta
                else:
                    beta = state.stay * offered[s]
                    flow = zero_unless(alpha * beta > least, alpha * beta)
                    cells[state.stay_cell] += flow
                    entered[s] += flow
                    n_arc += flow > 0
                    for a in range(state.first_arc, state[1].first_arc):
                        onward = arcs[a].probability * offered[arcs[a].target]
                        beta += onward
                        flow = zero_unless(alpha * onward > least, alpha * onward)
                        counted = (arcs[a].cell == state.exit_cell) | (flow > 0)
                        cells[arcs[a].cell] += zero_unless(counted, alpha * onward)
                        entered[arcs[a].target] += flow
                        n_arc += flow > 0
                survives = alpha * beta > beam
                # Frame 0 is entered by no arc, so its survivors offer their occupations.
                offering[s] = zero_unless(survives, beta * (live[i].emission if t else alpha))
                survivors[n_survivor] = s
                n_survivor += survives
                lost += zero_unless(not survives, alpha * beta)
            if t < last:
                for i in range(n_later):
                    s = later[i]
                    self.occupy(s, t + 1, entered[s])
                    entered[s] = offered[s] = 0
                self.finish_frame(t + 1)
            offered, offering = offering, offered
            later, survivors, n_later = survivors, later, n_survivor
            self.effort.n_backward += n_later
            if n_later:
                low, high = later[0], later[n_later - 1]
        for i in range(n_later):
            self.occupy(later[i], 0, offered[later[i]])
            offered[later[i]] = 0
        self.effort.n_arc, self.effort.pruned_mass = n_arc, lost
        return self.finish_frame(0)
