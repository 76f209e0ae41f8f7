# The forward pass, which sums or maximises over paths, and the Viterbi backtrace.
#
# Let a[i, j] be the probability of the arc from state i to state j, b[t, j] the likelihood of
# frame t in state j, and T the last frame. Then:
#
#     alpha[0, j] = entry[j] b[0, j]
#     alpha[t, j] = (sum over i of alpha[t-1, i] a[i, j]) b[t, j]
#     P           = sum over i of alpha[T, i] final[i]
#
# Viterbi search takes the maximum in place of each sum. A state is pruned unless its alpha
# exceeds `beam` times the best of its frame.
#
# Probabilities are float64. Each frame's b is divided by 2^exponents[t], which brings the best
# alpha between 1 and 2, so the log likelihood is ln P + ln 2 * sum(exponents). No state needs a
# logarithm, and the scaling adds no rounding.

from libc.math cimport log

ctypedef struct ActiveState:  # a state that survived the beam in one frame
    double alpha
    double emission  # b[t, state], scaled
    int64_t state

cpdef enum Outcome:
    FOUND
    TOO_SHORT  # no path has so few frames
    PRUNED     # the beam lost every path that ends in time
    TOO_LARGE  # more states survive than memory allows

cdef enum:
    MAX_ACTIVE = 1 << 26  # 1.6 GB


@cython.final
cdef class Trellis:
    """Holds one thread's forward pass through one utterance at a time."""

    cdef Scorer scorer
    cdef BlockScores block
    cdef const float *frames
    cdef const float *catch_all  # (n_frame,): the log likelihoods of the senone CATCH_ALL
    cdef Py_ssize_t n_frame, n_state, frames_needed
    cdef State *states
    cdef Arc *arcs
    cdef ActiveState *active
    cdef int64_t *active_starts  # (n_frame + 1,)
    cdef int64_t *exponents    # (n_frame,): the power of two that scales each frame
    cdef double *by_state      # (3, n_state): scratch, which is left zero
    cdef double final          # P, the scaled probability of the utterance
    cdef double log_likelihood
    cdef Emission *emissions   # of the senones scored in the current block
    cdef Py_ssize_t n_emission
    cdef int64_t[::1] senone_block_id
    cdef int32_t[::1] senone_emission
    cdef Buffer state_buffer, arc_buffer, active_buffer
    cdef Buffer frame_buffer, scratch_buffer, emission_buffer

    def __init__(self, Scorer scorer, bint keeps_densities):
        self.scorer, self.block = scorer, BlockScores(scorer, keeps_densities)
        self.senone_block_id = np.zeros(scorer.n_senone, np.int64)
        self.senone_emission = np.empty(scorer.n_senone, np.int32)
        self.state_buffer, self.arc_buffer, self.active_buffer = Buffer(), Buffer(), Buffer()
        self.frame_buffer, self.scratch_buffer, self.emission_buffer = Buffer(), Buffer(), Buffer()

    cdef int load(self, Graphs graphs, Py_ssize_t utterance, const float *frames,
                  const float *catch_all, Py_ssize_t n_frame) except -1 nogil:
        """Expand an utterance's graph into states, and reserve the memory to search it."""
        cdef Py_ssize_t n_state = graphs.n_state(utterance)
        self.frames, self.n_frame, self.n_state = frames, n_frame, n_state
        self.catch_all = catch_all
        self.states = <State *>self.state_buffer.reserve((n_state + 1) * sizeof(State))
        self.arcs = <Arc *>self.arc_buffer.reserve(graphs.max_arcs(utterance) * sizeof(Arc))
        self.emissions = <Emission *>self.emission_buffer.reserve(n_state * sizeof(Emission))
        self.by_state = <double *>self.scratch_buffer.reserve(3 * n_state * sizeof(double))
        self.active_starts = <int64_t *>self.frame_buffer.reserve(
            (2 * n_frame + 1) * sizeof(int64_t))
        self.exponents = self.active_starts + n_frame + 1
        memset(self.by_state, 0, 3 * n_state * sizeof(double))
        self.frames_needed = graphs.expand(utterance, self.states, self.arcs)
        return 0

    cdef inline void begin_block(self, Py_ssize_t t) noexcept nogil:
        self.block.begin(t // BLOCK, self.frames + t * self.scorer.m.n_dim, self.n_frame - t)
        self.n_emission = 0

    cdef int score(self, State *state, Py_ssize_t lane) except -1 nogil:
        """Give a state its emissions for this block. Each senone is scored only once."""
        cdef int32_t senone = state.senone
        cdef Emission *emission = &self.emissions[self.n_emission]
        cdef float scores[BLOCK]
        cdef const float *densities
        cdef Py_ssize_t first, t
        state.block_id = self.block.block_id
        if senone == CATCH_ALL:
            first = (self.block.frames - self.frames) // self.scorer.m.n_dim
            for t in range(BLOCK):
                scores[t] = self.catch_all[first + min(t, self.block.n_frame - 1)] / LN_2
            self.scorer.code.split(scores, emission.mantissas, emission.exponents)
            state.emission = emission
            self.n_emission += 1
            return 0
        if self.senone_block_id[senone] != self.block.block_id:
            self.senone_block_id[senone] = self.block.block_id
            self.senone_emission[senone] = self.n_emission
            self.n_emission += 1
            densities = self.block.densities(self.scorer.m.codebook_of[senone], lane)
            self.scorer.code.mix(&self.scorer.m, senone, densities, scores)
            self.scorer.code.split(scores, emission.mantissas, emission.exponents)
        state.emission = &self.emissions[self.senone_emission[senone]]
        return 0

    cdef int forward(self, double beam, bint best_path, bint must_finish,
                     const int32_t *phones) except -1 nogil:
        """Compute alpha by the equations at the top of this file, and return an Outcome.

        `must_finish` drops states that cannot end in the frames left. `phones`, unless NULL,
        confines each frame to the states of its phone, if any of them is active.
        """
        cdef State *states = self.states
        cdef double *predicted = self.by_state  # alpha[t] before it is multiplied by b[t]
        cdef Py_ssize_t low = 0, high = 0, n_active = 0, n_new = 0, t, s, i, lane
        cdef Py_ssize_t frames_left = NEVER
        cdef int64_t total_exponent = 0
        cdef int32_t top
        cdef double best, threshold, scale
        cdef ActiveState *new = NULL
        cdef Emission *emission
        if self.n_frame < self.frames_needed:
            return TOO_SHORT
        for s in range(self.n_state):
            if states[s].entry > 0:
                predicted[s], high = states[s].entry, s
        for t in range(self.n_frame):
            lane = t & (BLOCK - 1)
            if lane == 0:
                self.begin_block(t)
            if must_finish:
                frames_left = self.n_frame - 1 - t
            self.active = <ActiveState *>self.active_buffer.reserve(
                (n_active + high - low + 1) * sizeof(ActiveState))
            self.active_starts[t], new, n_new = n_active, self.active + n_active, 0
            threshold = 0 if phones != NULL and self.confine(low, high, phones[t]) else beam

            top = -NEVER
            for s in range(low, high + 1):
                if predicted[s] > 0 and states[s].frames_needed <= frames_left:
                    if states[s].block_id != self.block.block_id:
                        self.score(&states[s], lane)
                    top = max(top, states[s].emission.exponents[lane])
                    new[n_new].alpha, new[n_new].state = predicted[s], s
                    n_new += 1
                predicted[s] = 0
            best = 0
            for i in range(n_new):
                emission = states[new[i].state].emission
                new[i].emission = emission.mantissas[lane] * power_of_two(
                    <int64_t>emission.exponents[lane] - top)
                new[i].alpha *= new[i].emission
                best = max(best, new[i].alpha)
            if not best > 1e-305:
                return PRUNED
            if n_active > MAX_ACTIVE:
                return TOO_LARGE

            scale = power_of_two(-exponent_of(best))
            self.exponents[t] = <int64_t>top + exponent_of(best)
            total_exponent += self.exponents[t]
            if best_path:
                n_new = self.advance(new, n_new, threshold * best, scale, True)
            else:
                n_new = self.advance(new, n_new, threshold * best, scale, False)
            n_active += n_new
            low, high = new[0].state, states[new[n_new - 1].state].farthest
        memset(predicted + low, 0, (high - low + 1) * sizeof(double))
        self.active_starts[self.n_frame] = n_active
        self.block.finish((self.n_frame - 1) // BLOCK)
        self.final = 0
        for i in range(n_new):
            self.final = combine(self.final, new[i].alpha * states[new[i].state].final, best_path)
        if not self.final > 1e-305:
            return PRUNED
        self.log_likelihood = log(self.final) + LN_2 * total_exponent
        return FOUND

    cdef inline Py_ssize_t advance(self, ActiveState *active, Py_ssize_t n_active, double threshold,
                                   double scale, bint best_path) noexcept nogil:
        """Prune a frame's states, rescale the rest and follow their arcs. Return their number.

        For speed, the first loop has no branch to predict and loads nothing that it just stored.
        """
        cdef double *predicted = self.by_state
        cdef const State *states = self.states
        cdef const Arc *arc
        cdef Py_ssize_t i, s, a, n_kept = 0, n_far_arc = 0, following = -1
        cdef double alpha, carried = 0
        cdef bint kept
        for i in range(n_active):
            s, kept, alpha = active[i].state, active[i].alpha > threshold, active[i].alpha * scale
            active[n_kept] = ActiveState(alpha, active[i].emission * scale, s)
            n_kept += kept
            n_far_arc += states[s].n_far_arc
            alpha = zero_unless(kept, alpha)
            predicted[s] = combine(
                zero_unless(s == following, carried), alpha * states[s].self_loop, best_path)
            following, carried = s + 1, alpha * states[s].onward
            predicted[following] = carried
        for i in range(n_kept if n_far_arc else 0):
            s = active[i].state
            for a in range(states[s].n_far_arc):
                arc = &self.arcs[states[s + 1].first_arc - 1 - a]
                predicted[arc.target] = combine(
                    predicted[arc.target], active[i].alpha * arc.probability, best_path)
        return n_kept

    cdef bint confine(self, Py_ssize_t low, Py_ssize_t high, int32_t phone) noexcept nogil:
        """If any state of the phone is active, drop all other states and return True."""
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

    cdef Arc arc_between(self, Py_ssize_t source, Py_ssize_t target) noexcept nogil:
        """Return the arc between two states, which has probability 0 if there is none."""
        cdef const State *state = &self.states[source]
        cdef Py_ssize_t a
        if target == self.n_state:
            return Arc(state.final, target, state.exit_transition)
        if target == source:
            return Arc(state.self_loop, target, state.self_transition)
        for a in range(state.first_arc, state[1].first_arc):
            if self.arcs[a].target == target:
                return self.arcs[a]
        return Arc(0, target, 0)

    cdef void trace_back(self, int32_t *path, double *scores, double *best_scores) noexcept nogil:
        """Write each frame's state, and the log probability of its emission and its next arc.

        `best_scores` gets the log of the best emission among the frame's active states.
        """
        cdef Py_ssize_t target = self.n_state, t, i, chosen
        cdef double best, value
        for t in range(self.n_frame - 1, -1, -1):
            best, chosen = 0, self.active_starts[t]
            for i in range(self.active_starts[t], self.active_starts[t + 1]):
                if self.active[i].state > target:
                    break
                if target == self.n_state or self.states[self.active[i].state].farthest >= target:
                    value = self.active[i].alpha * self.arc_between(
                        self.active[i].state, target).probability
                    if value > best:
                        best, chosen = value, i
            value = self.arc_between(self.active[chosen].state, target).probability
            scores[t] = log(value) + log(self.active[chosen].emission) + LN_2 * self.exponents[t]
            path[t] = target = self.active[chosen].state
            best = 0
            for i in range(self.active_starts[t], self.active_starts[t + 1]):
                best = max(best, self.active[i].emission)
            best_scores[t] = log(best) + LN_2 * self.exponents[t]


cdef inline double combine(double a, double b, bint best_path) noexcept nogil:
    return max(a, b) if best_path else a + b
