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
# logarithm, and the scaling adds no rounding. recursion_body.h has the vector code.

from libc.math cimport log


cdef extern from "recursion.h" nogil:
    enum:
        WIDEST
        UNSCORED

    ctypedef struct Emission:
        float mantissas[BLOCK]
        int32_t exponents[BLOCK]

    ctypedef struct FarArc:
        double probability
        int32_t source, target, transition, is_exit

    ctypedef struct Window:
        int64_t offset, exponent
        int32_t first, end

    ctypedef struct Cell:
        double alpha, emission

    ctypedef struct Recursion:
        double *self_loops
        double *onwards
        int32_t *far_starts
        const Emission **emissions
        double *predicted
        double *scratch
        FarArc *far_arcs
        Window *windows
        Cell *cells
        int64_t n_cell, max_cells, n_live
        int32_t first, end

    ctypedef int64_t (*Advance)(Recursion *, int64_t, int64_t, double, bint) noexcept nogil
    const Advance ADVANCE[]


cpdef enum Outcome:
    FOUND
    TOO_SHORT  # the utterance has fewer frames than the shortest path through its graph
    PRUNED     # the beam pruned every path that reaches the end by the last frame
    TOO_LARGE  # more states survive than memory allows

cdef enum:
    MAX_CELLS = 100_000_000  # the most (frame, state) pairs in one trellis, which take 1.6 GB


cdef inline Py_ssize_t padded(Py_ssize_t n_state) noexcept nogil:
    """Return the length for an array with an entry for each state.

    The array is padded, because the vector code reads whole vectors past the last state.
    """
    return (n_state // WIDEST + 3) * WIDEST


@cython.final
cdef class Trellis:
    """Runs the forward pass on one utterance at a time, and holds its alpha values.

    Each thread has its own instance. The struct Recursion in recursion.h describes the storage.
    """

    cdef Scorer scorer
    cdef Graphs graphs
    cdef Py_ssize_t utterance
    cdef BlockScores block
    cdef const float *frames
    cdef const float *garbage  # (n_frame,): the garbage model's log likelihoods
    cdef Py_ssize_t n_frame, n_state, frames_needed
    cdef State *states
    cdef Arc *arcs
    cdef Recursion r
    cdef Advance advance
    cdef double final          # P, the scaled probability of the utterance
    cdef double log_likelihood
    cdef Emission unscored
    cdef Emission *emissions   # the emissions of the senones scored so far in the current block
    cdef Py_ssize_t n_emission
    cdef Py_ssize_t first_scored, end_scored  # the range of states that may point into `emissions`
    cdef int64_t[::1] senone_block_id
    cdef int32_t[::1] senone_emission
    cdef BandScores band_scores
    cdef const ScoredSpan *spans  # (n_state,): each state's part of the band; NULL without a band
    cdef Buffer state_buffer, arc_buffer, far_buffer, row_buffer, place_buffer
    cdef Buffer window_buffer, cell_buffer, emission_buffer

    def __init__(self, Scorer scorer, Graphs graphs, bint keeps_densities, BandScores band_scores):
        cdef Py_ssize_t lane
        self.scorer, self.block = scorer, BlockScores(scorer, keeps_densities)
        self.graphs, self.band_scores = graphs, band_scores
        self.advance = ADVANCE[vector_path()]
        for lane in range(BLOCK):
            self.unscored.exponents[lane] = UNSCORED
        self.senone_block_id = np.zeros(scorer.n_senone, np.int64)
        self.senone_emission = np.empty(scorer.n_senone, np.int32)
        self.state_buffer, self.arc_buffer, self.far_buffer = Buffer(), Buffer(), Buffer()
        self.row_buffer, self.window_buffer, self.cell_buffer = Buffer(), Buffer(), Buffer()
        self.emission_buffer, self.place_buffer = Buffer(), Buffer()

    cdef void choose(self, Py_ssize_t utterance, const float *frames, const float *garbage,
                     Py_ssize_t n_frame) noexcept nogil:
        """Turn to one of the chunk's utterances. `load` must be called next."""
        self.utterance, self.n_frame = utterance, n_frame
        self.frames, self.garbage = frames, garbage

    cdef int load(self, bint in_band) except -1 nogil:
        """Expand the utterance's graph into states, and reserve the memory to search it.

        With `in_band`, only the utterance's band is searched, and only its phones get states.
        """
        cdef Py_ssize_t n_state = self.graphs.n_state(self.utterance), node
        cdef Py_ssize_t max_arcs = self.graphs.max_arcs(self.utterance)
        cdef Py_ssize_t per_phone = self.graphs.senones.shape[1]
        cdef int32_t *places = <int32_t *>self.place_buffer.reserve(n_state * sizeof(int32_t))
        self.spans = NULL
        if in_band:
            self.spans = self.band_scores.choose_states(self.utterance, places)
        else:
            for node in range(n_state // per_phone):
                places[node] = node * per_phone
        self.states = <State *>self.state_buffer.reserve((n_state + 1) * sizeof(State))
        self.arcs = <Arc *>self.arc_buffer.reserve(max_arcs * sizeof(Arc))
        self.emissions = <Emission *>self.emission_buffer.reserve(n_state * sizeof(Emission))
        self.r.far_arcs = <FarArc *>self.far_buffer.reserve(max_arcs * sizeof(FarArc))
        self.r.windows = <Window *>self.window_buffer.reserve(self.n_frame * sizeof(Window))
        self.n_state = self.graphs.expand(self.utterance, places, self.states, self.arcs)
        self.frames_needed = count_frames_needed(self.states, self.n_state, self.arcs)
        return self.lay_out_states()

    cdef int lay_out_states(self) except -1 nogil:
        """Fill in the arrays of `self.r` that have an entry for each state.

        A state's arcs are sorted into its self-loop, its arc to the next state, and all others (the
        far arcs). The padding states at the end get no arcs, so they never become live.
        """
        cdef Recursion *r = &self.r
        cdef Py_ssize_t size = padded(self.n_state), n_far = 0, s, a
        cdef const Arc *arc
        r.self_loops = <double *>self.row_buffer.reserve(6 * size * sizeof(double))
        memset(r.self_loops, 0, 4 * size * sizeof(double))
        r.onwards, r.predicted = r.self_loops + size, r.self_loops + 2 * size
        r.scratch = r.self_loops + 3 * size
        r.emissions = <const Emission **>(r.self_loops + 4 * size)
        r.far_starts = <int32_t *>(r.self_loops + 5 * size)
        for s in range(size):
            r.far_starts[s], r.emissions[s] = n_far, &self.unscored
            if s >= self.n_state:
                continue
            r.self_loops[s] = self.states[s].self_loop
            for a in range(self.states[s].first_arc, self.states[s + 1].first_arc):
                if self.arcs[a].target == s + 1 and not r.onwards[s]:
                    r.onwards[s] = self.arcs[a].probability
                else:
                    arc = &self.arcs[a]
                    r.far_arcs[n_far] = FarArc(arc.probability, s, arc.target, arc.transition,
                                               arc.transition == self.states[s].exit_transition)
                    n_far += 1
        self.first_scored = self.end_scored = 0
        return 0

    cdef void begin_block(self, Py_ssize_t t) noexcept nogil:
        """Start the block of frames at frame `t`, and forget the previous block's emissions."""
        cdef Py_ssize_t s
        for s in range(self.first_scored, self.end_scored):
            self.r.emissions[s] = &self.unscored
        self.n_emission, self.first_scored, self.end_scored = 0, self.r.first, 0
        if self.spans == NULL:
            self.block.begin(t // BLOCK, self.frames + t * self.scorer.m.n_dim, self.n_frame - t)
            return
        # The band shows which states come next. Supplying them now saves interrupting `advance`.
        for s in range(self.r.first, self.n_state):
            if self.spans[s].first >= t + BLOCK:
                break
            self.r.emissions[s], self.end_scored = self.look_up(s, t), s + 1

    cdef const Emission *look_up(self, Py_ssize_t state, Py_ssize_t t) noexcept nogil:
        """Return a state's emissions in the block of frame `t`, from the scores of the band."""
        cdef Emission *emission = &self.emissions[self.n_emission]
        cdef float scores[BLOCK]
        cdef const ScoredSpan *span = &self.spans[state]
        cdef Py_ssize_t first = span.first - (t - t % BLOCK), end = span.end - (t - t % BLOCK)
        if first >= BLOCK or end <= 0:
            first = end = 0
        self.scorer.code.copy_lanes(self.band_scores.cells.values + span.item - first, first, end,
                                    OUTSIDE, scores)
        self.scorer.code.split(scores, emission.mantissas, emission.exponents)
        self.n_emission += 1
        return emission

    cdef const Emission *score(self, int32_t senone, Py_ssize_t t) except NULL nogil:
        """Return a senone's emissions from frame `t` to the end of the block.

        A senone is scored only once in a block, even if several states use it.
        """
        cdef Emission *emission = &self.emissions[self.n_emission]
        cdef float scores[BLOCK]
        cdef const float *densities
        cdef Py_ssize_t lane = t & (BLOCK - 1), i
        if senone == GARBAGE:
            for i in range(BLOCK):
                scores[i] = self.garbage[t - lane + min(i, self.block.n_frame - 1)] / LN_2
        elif self.senone_block_id[senone] == self.block.block_id:
            return &self.emissions[self.senone_emission[senone]]
        else:
            self.senone_block_id[senone] = self.block.block_id
            self.senone_emission[senone] = self.n_emission
            densities = self.block.densities(self.scorer.m.codebook_of[senone], lane)
            self.scorer.code.mix(&self.scorer.m, senone, densities, scores)
        self.scorer.code.split(scores, emission.mantissas, emission.exponents)
        self.n_emission += 1
        return emission

    cdef int forward(self, double beam, bint best_path, bint must_finish,
                     const int32_t *phones) except -1 nogil:
        """Compute alpha by the equations at the top of this file, and return an Outcome.

        `best_path` selects Viterbi search. `must_finish` drops the states that cannot reach the end
        in the remaining frames. `phones`, unless NULL, gives a phone for each frame. The frame is
        then restricted to that phone's states, provided that one of them is live.
        """
        cdef Recursion *r = &self.r
        cdef Py_ssize_t t = 0, block_end = 0, s
        cdef bint is_confined
        if self.n_frame < self.frames_needed:
            return TOO_SHORT
        r.first = r.end = r.n_cell = r.n_live = 0
        for s in range(self.n_state):
            r.predicted[s] = self.states[s].entry
            if r.predicted[s] > 0:
                r.end = s + 1
        while t < self.n_frame:
            if t == block_end:
                self.begin_block(t)
                block_end = min(t + BLOCK, self.n_frame)
            is_confined = phones != NULL and self.confine(phones[t])
            for s in range(r.first, r.end):
                if r.predicted[s] > 0:
                    if must_finish and self.states[s].frames_needed >= self.n_frame - t:
                        r.predicted[s] = 0
                    elif r.emissions[s] == &self.unscored:
                        r.emissions[s] = (self.look_up(s, t) if self.spans
                                          else self.score(self.states[s].senone, t))
            self.end_scored = max(self.end_scored, r.end)
            if r.n_cell > MAX_CELLS:
                return TOO_LARGE
            r.cells = <Cell *>self.cell_buffer.reserve(
                (r.n_cell + r.end - r.first + WIDEST) * sizeof(Cell))
            r.max_cells = self.cell_buffer.size // sizeof(Cell)
            t = self.advance(r, t, t + 1 if must_finish or phones != NULL else block_end,
                             0 if is_confined else beam, best_path)
            if t < 0:
                return PRUNED
        if self.spans == NULL:
            self.block.finish((self.n_frame - 1) // BLOCK)
        return self.finish(best_path)

    cdef int finish(self, bint best_path) noexcept nogil:
        """Compute the utterance's log likelihood from the last frame, and return an Outcome."""
        cdef const Window *window = &self.r.windows[self.n_frame - 1]
        cdef Py_ssize_t s, t
        cdef int64_t exponent = 0
        cdef double ending
        self.final = 0
        for s in range(window.first, min(<Py_ssize_t>window.end, self.n_state)):
            ending = self.r.cells[window.offset + s].alpha * self.states[s].final
            self.final = max(self.final, ending) if best_path else self.final + ending
        if not self.final > 1e-305:
            return PRUNED
        for t in range(self.n_frame):
            exponent += self.r.windows[t].exponent
        self.log_likelihood = log(self.final) + LN_2 * exponent
        return FOUND

    cdef bint confine(self, int32_t phone) noexcept nogil:
        """If any state of the phone is live, drop all other states and return True."""
        cdef Py_ssize_t s, end = min(<Py_ssize_t>self.r.end, self.n_state)
        for s in range(self.r.first, end):
            if self.r.predicted[s] > 0 and self.states[s].phone == phone:
                break
        else:
            return False
        for s in range(self.r.first, end):
            if self.states[s].phone != phone:
                self.r.predicted[s] = 0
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
        """Trace the best path back from the last frame, and write three values for each frame.

        `path` gets the frame's state. `scores` gets the log of that state's emission times the
        probability of the arc by which the path leaves it. `best_scores` gets the log of the best
        emission among the frame's live states.
        """
        cdef Py_ssize_t target = self.n_state, t, s, chosen
        cdef double best, value, best_emission
        cdef const Window *window
        cdef const Cell *cell
        for t in range(self.n_frame - 1, -1, -1):
            window = &self.r.windows[t]
            best, best_emission, chosen = 0, 0, window.first
            for s in range(window.first, window.end):
                cell = &self.r.cells[window.offset + s]
                best_emission = max(best_emission, cell.emission)
                if cell.alpha > 0 and s <= target and (
                        target == self.n_state or self.states[s].farthest >= target):
                    value = cell.alpha * self.arc_between(s, target).probability
                    if value > best:
                        best, chosen = value, s
            value = self.arc_between(chosen, target).probability
            scores[t] = log(value) + log(self.r.cells[window.offset + chosen].emission)
            scores[t] += LN_2 * window.exponent
            best_scores[t] = log(best_emission) + LN_2 * window.exponent
            path[t] = target = chosen
