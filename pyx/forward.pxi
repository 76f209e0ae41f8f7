# The forward pass, summing or maximising, and the trace back through what it kept.
#
# Probabilities are float64, rescaled in each frame by a power of two. So no state needs a
# logarithm, and the scaling adds no rounding.

from libc.math cimport log

ctypedef struct Live:  # a state that survived the beam in one frame
    double alpha
    double emission  # scaled as alpha is
    int64_t state

cpdef enum Outcome:
    FOUND
    TOO_SHORT  # no path has so few frames
    PRUNED     # the beam lost every path that ends in time
    TOO_LARGE  # more states survive than memory allows

cdef enum:
    MOST_LIVE = 1 << 26  # 1.6 GB


@cython.final
cdef class Trellis:
    """One thread's search through one utterance at a time."""

    cdef Scorer scorer
    cdef BlockScores block
    cdef const float *frames
    cdef Py_ssize_t n_frame, n_state, frames_needed
    cdef State *states
    cdef Arc *arcs
    cdef Live *live
    cdef int64_t *live_starts  # (n_frame + 1,)
    cdef int64_t *exponents    # (n_frame,): what each frame's scaling took out
    cdef double *by_state      # (3, n_state): scratch, which is left zero
    cdef double final          # the scaled probability of the utterance
    cdef double log_likelihood
    cdef Emission *emissions   # this block's
    cdef Py_ssize_t n_emission
    cdef int64_t[::1] senone_tick
    cdef int32_t[::1] senone_emission
    cdef Buffer state_room, arc_room, live_room, frame_room, scratch_room, emission_room

    def __init__(self, Scorer scorer):
        self.scorer, self.block = scorer, BlockScores(scorer)
        self.senone_tick = np.zeros(scorer.n_senone, np.int64)
        self.senone_emission = np.empty(scorer.n_senone, np.int32)
        self.state_room, self.arc_room, self.live_room = Buffer(), Buffer(), Buffer()
        self.frame_room, self.scratch_room, self.emission_room = Buffer(), Buffer(), Buffer()

    cdef int load(self, Graphs graphs, Py_ssize_t utterance, const float *frames,
                  Py_ssize_t n_frame) except -1 nogil:
        cdef Py_ssize_t n_state = graphs.n_state(utterance)
        self.frames, self.n_frame, self.n_state = frames, n_frame, n_state
        self.states = <State *>self.state_room.fit((n_state + 1) * sizeof(State))
        self.arcs = <Arc *>self.arc_room.fit(graphs.most_arcs(utterance) * sizeof(Arc))
        self.emissions = <Emission *>self.emission_room.fit(n_state * sizeof(Emission))
        self.by_state = <double *>self.scratch_room.fit(3 * n_state * sizeof(double))
        self.live_starts = <int64_t *>self.frame_room.fit((2 * n_frame + 1) * sizeof(int64_t))
        self.exponents = self.live_starts + n_frame + 1
        memset(self.by_state, 0, 3 * n_state * sizeof(double))
        self.frames_needed = graphs.expand(utterance, self.states, self.arcs)
        return 0

    cdef inline void begin_block(self, Py_ssize_t t) noexcept nogil:
        self.block.begin(self.frames + t * self.scorer.m.n_dim, self.n_frame - t)
        self.n_emission = 0

    cdef int score(self, State *state) except -1 nogil:
        cdef int32_t senone = state.senone
        cdef Emission *emission = &self.emissions[self.n_emission]
        cdef float scores[BLOCK]
        cdef Py_ssize_t slot
        if self.senone_tick[senone] != self.block.tick:
            self.senone_tick[senone] = self.block.tick
            self.senone_emission[senone] = self.n_emission
            self.n_emission += 1
            slot = self.block.slot(self.scorer.m.codebook_of[senone], False)
            self.scorer.code.mix(&self.scorer.m, senone, self.block.densities(slot), scores)
            self.scorer.code.split(scores, emission.mantissas, emission.exponents)
        state.tick, state.emission = self.block.tick, &self.emissions[self.senone_emission[senone]]
        return 0

    cdef int forward(self, double beam, bint best_path, bint must_finish,
                     const int32_t *phones) except -1 nogil:
        """Return an Outcome. `must_finish` drops states that cannot end in the frames left.
        `phones`, unless NULL, confines each frame to that phone wherever it is live."""
        cdef State *states = self.states
        cdef double *arriving = self.by_state
        cdef Py_ssize_t low = 0, high = 0, n_live = 0, n_new = 0, t, s, i, lane, frames_left = NEVER
        cdef int64_t total_exponent = 0
        cdef int32_t top
        cdef double best, least, scale
        cdef Live *new = NULL
        cdef Emission *emission
        if self.n_frame < self.frames_needed:
            return TOO_SHORT
        for s in range(self.n_state):
            if states[s].entry > 0:
                arriving[s], high = states[s].entry, s
        for t in range(self.n_frame):
            lane = t & (BLOCK - 1)
            if lane == 0:
                self.begin_block(t)
            if must_finish:
                frames_left = self.n_frame - 1 - t
            self.live = <Live *>self.live_room.fit((n_live + high - low + 1) * sizeof(Live))
            self.live_starts[t], new, n_new = n_live, self.live + n_live, 0
            least = 0 if phones != NULL and self.confine(low, high, phones[t]) else beam

            top = -NEVER
            for s in range(low, high + 1):
                if arriving[s] > 0 and states[s].frames_needed <= frames_left:
                    if states[s].tick != self.block.tick:
                        self.score(&states[s])
                    top = max(top, states[s].emission.exponents[lane])
                    new[n_new].alpha, new[n_new].state = arriving[s], s
                    n_new += 1
                arriving[s] = 0
            best = 0
            for i in range(n_new):
                emission = states[new[i].state].emission
                new[i].emission = emission.mantissas[lane] * power_of_two(
                    <int64_t>emission.exponents[lane] - top)
                new[i].alpha *= new[i].emission
                best = max(best, new[i].alpha)
            if not best > 1e-305:
                return PRUNED
            if n_live > MOST_LIVE:
                return TOO_LARGE

            scale = power_of_two(-exponent_of(best))
            self.exponents[t] = <int64_t>top + exponent_of(best)
            total_exponent += self.exponents[t]
            if best_path:
                n_new = self.advance(new, n_new, least * best, scale, True)
            else:
                n_new = self.advance(new, n_new, least * best, scale, False)
            n_live += n_new
            low, high = new[0].state, states[new[n_new - 1].state].farthest
        memset(arriving + low, 0, (high - low + 1) * sizeof(double))
        self.live_starts[self.n_frame] = n_live
        self.final = 0
        for i in range(n_new):
            self.final = combine(self.final, new[i].alpha * states[new[i].state].final, best_path)
        if not self.final > 1e-305:
            return PRUNED
        self.log_likelihood = log(self.final) + LN_2 * total_exponent
        return FOUND

    cdef inline Py_ssize_t advance(self, Live *live, Py_ssize_t n_live, double least, double scale,
                                   bint best_path) noexcept nogil:
        """Drop the weak, rescale the rest and pass them on. Return how many are left.

        The first loop has no branch to guess, and loads nothing that it has just stored.
        """
        cdef double *arriving = self.by_state
        cdef const State *states = self.states
        cdef const Arc *arc
        cdef Py_ssize_t i, s, a, n_kept = 0, n_far_arc = 0, following = -1
        cdef double alpha, carried = 0
        cdef bint kept
        for i in range(n_live):
            s, kept, alpha = live[i].state, live[i].alpha > least, live[i].alpha * scale
            live[n_kept] = Live(alpha, live[i].emission * scale, s)
            n_kept += kept
            n_far_arc += states[s].n_far_arc
            alpha = zero_unless(kept, alpha)
            arriving[s] = combine(
                zero_unless(s == following, carried), alpha * states[s].stay, best_path)
            following, carried = s + 1, alpha * states[s].onward
            arriving[following] = carried
        for i in range(n_kept if n_far_arc else 0):
            s = live[i].state
            for a in range(states[s].n_far_arc):
                arc = &self.arcs[states[s + 1].first_arc - 1 - a]
                arriving[arc.target] = combine(
                    arriving[arc.target], live[i].alpha * arc.probability, best_path)
        return n_kept

    cdef bint confine(self, Py_ssize_t low, Py_ssize_t high, int32_t phone) noexcept nogil:
        cdef Py_ssize_t s
        for s in range(low, high + 1):
            if self.by_state[s] > 0 and self.states[s].phone == phone:
                break
        else:
            return False
        for s in range(low, high + 1):
            if self.states[s].phone != phone:
                self.by_state[s] = 0
        return True

    cdef Arc step(self, Py_ssize_t source, Py_ssize_t target) noexcept nogil:
        """The arc between two states, which has probability 0 if there is none."""
        cdef const State *state = &self.states[source]
        cdef Py_ssize_t a
        if target == self.n_state:
            return Arc(state.final, target, state.exit_cell)
        if target == source:
            return Arc(state.stay, target, state.stay_cell)
        for a in range(state.first_arc, state[1].first_arc):
            if self.arcs[a].target == target:
                return self.arcs[a]
        return Arc(0, target, 0)

    cdef void trace_back(self, int32_t *path, double *scores) noexcept nogil:
        """Write each frame's state, and the log probability of its emission and its next arc."""
        cdef Py_ssize_t target = self.n_state, t, i, chosen
        cdef double best, value
        for t in range(self.n_frame - 1, -1, -1):
            best, chosen = 0, self.live_starts[t]
            for i in range(self.live_starts[t], self.live_starts[t + 1]):
                if self.live[i].state > target:
                    break
                if target == self.n_state or self.states[self.live[i].state].farthest >= target:
                    value = self.live[i].alpha * self.step(self.live[i].state, target).probability
                    if value > best:
                        best, chosen = value, i
            value = self.step(self.live[chosen].state, target).probability
            scores[t] = log(value) + log(self.live[chosen].emission) + LN_2 * self.exponents[t]
            path[t] = target = self.live[chosen].state


cdef inline double combine(double a, double b, bint best_path) noexcept nogil:
    return max(a, b) if best_path else a + b
