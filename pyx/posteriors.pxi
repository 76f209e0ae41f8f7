# Collect the posteriors of a chunk's utterances, find the bands for the next pass, and then add the
# posteriors to the sums, senone by senone.

cdef extern from *:
    int __builtin_ctz(unsigned) nogil
    int __builtin_clz(unsigned) nogil

ctypedef struct Run:  # one state's posteriors in consecutive frames of a block
    int32_t senone, ci_senone
    int32_t first, n_frame
    float occupations[BLOCK]

ctypedef struct BandRules:  # the class of this name in hmm/bands.py explains these
    int margin
    float heavy, negligible, widest

cdef enum:
    # Runs to hold (10 MB) before they are added to the sums. Only a very poor model has so many.
    MAX_RUNS = 1 << 17

ctypedef struct Frames:  # a range of frames, which is empty if `end` is 0
    int32_t first, end

ctypedef struct Stay:  # when a state is occupied at all, and when heavily
    Frames light, heavy


cdef inline int32_t bit_length(unsigned bits) noexcept nogil:
    return 32 - __builtin_clz(bits)


cdef inline void extend_back(Frames *frames, Py_ssize_t t, unsigned bits) noexcept nogil:
    """Extend a range to the frames `bits` of the block at frame `t`, which comes before it."""
    if bits:
        frames.first = t + __builtin_ctz(bits)
        frames.end = max(frames.end, <int32_t>t + bit_length(bits))


@cython.final
cdef class Posteriors:
    """Takes each utterance's posteriors from the backward pass, and keeps them if they are trusted.

    Nothing of an utterance counts until `keep` is called. So a search in a band can be discarded,
    and a full search can take its place.
    """

    cdef Sums sums
    cdef BandRules rules
    cdef Trellis trellis
    cdef double[::1] transition_counts  # of the current utterance
    cdef Stay *stays                    # (n_state,): of the current utterance
    cdef Py_ssize_t first_frame         # of the current utterance, in the chunk
    cdef SenoneFrames occupied
    cdef Py_ssize_t n_run, n_kept_run, n_span
    cdef Buffer stay_buffer, run_buffer, span_buffer

    def __init__(self, Trellis trellis, Sums sums, frames, rules):
        self.trellis, self.sums = trellis, sums
        self.rules = rules._asdict()
        self.transition_counts = np.empty_like(sums.transition_counts)
        self.occupied = SenoneFrames(frames, sums.scorer.n_senone)
        self.stay_buffer, self.run_buffer, self.span_buffer = Buffer(), Buffer(), Buffer()

    cdef int begin(self) except -1 nogil:
        """Start on the utterance in the trellis, and discard any posteriors that were not kept."""
        cdef Py_ssize_t n_byte = self.trellis.n_state * sizeof(Stay)
        self.stays = <Stay *>memset(self.stay_buffer.reserve(n_byte), 0, n_byte)
        memset(&self.transition_counts[0], 0, self.transition_counts.shape[0] * sizeof(double))
        self.n_run = self.n_kept_run
        return 0

    cdef int add_block(self, Py_ssize_t t, Py_ssize_t first, Py_ssize_t end,
                       const float *occupations) except -1 nogil:
        """Take the occupations, (n_state, BLOCK), of the block that starts at frame `t`.

        Only the states from `first` up to `end` are occupied. The last block must come first.
        """
        cdef Run *runs = <Run *>self.run_buffer.reserve((self.n_run + end - first) * sizeof(Run))
        cdef Run *run
        cdef const State *state
        cdef const float *row
        cdef unsigned bits
        cdef Py_ssize_t s, lane
        for s in range(first, end):
            state, row = &self.trellis.states[s], occupations + s * BLOCK
            bits = bits_above(row, 0)
            if not bits:
                continue
            extend_back(&self.stays[s].light, t, bits)
            bits = bits_above(row, self.rules.negligible)
            if not bits or state.senone == GARBAGE:
                continue
            extend_back(&self.stays[s].heavy, t, bits_above(row, self.rules.heavy))
            run, lane = &runs[self.n_run], __builtin_ctz(bits)
            run.senone, run.ci_senone = state.senone, state.ci_senone
            run.first, run.n_frame = self.first_frame + t + lane, bit_length(bits) - lane
            memcpy(run.occupations, row + lane, sizeof(run.occupations))
            self.n_run += 1
        return 0

    cdef bint presses_on_band(self) noexcept nogil:
        """Return whether a state is heavily occupied at either end of its span, or beyond it.

        The best paths may then lie outside the band. The utterance's own ends do not count.
        """
        cdef Py_ssize_t s
        cdef Frames heavy
        cdef const ScoredSpan *span
        for s in range(self.trellis.n_state):
            heavy, span = self.stays[s].heavy, &self.trellis.spans[s]
            if heavy.end and (0 < span.first >= heavy.first
                              or self.trellis.n_frame > span.end <= heavy.end):
                return True
        return False

    cdef int keep(self) except -1 nogil:
        """Keep the current utterance's posteriors, and append its new band unless that is wide."""
        cdef Span *spans = <Span *>self.span_buffer.reserve(
            (self.n_span + self.trellis.n_state) * sizeof(Span))
        cdef Py_ssize_t n_span = self.n_span, n_cell = 0, i, s
        cdef int32_t n_frame = self.trellis.n_frame, first, end
        self.n_kept_run = self.n_run
        for i in range(self.transition_counts.shape[0]):
            self.sums.transition_counts[i] += self.transition_counts[i]
        for s in range(self.trellis.n_state):
            if self.stays[s].light.end:
                first, end = self.stays[s].light.first, self.stays[s].light.end
                if self.stays[s].heavy.end:
                    first = min(first, max(self.stays[s].heavy.first - self.rules.margin, 0))
                    end = max(end, min(self.stays[s].heavy.end + self.rules.margin, n_frame))
                spans[n_span] = Span(self.trellis.states[s].number, first, end)
                n_span += 1
                n_cell += end - first
        if n_cell <= self.rules.widest * n_frame:
            self.n_span = n_span
        if self.n_kept_run > MAX_RUNS:
            self.add_to_sums()
        return 0

    cdef int add_to_sums(self) except -1 nogil:
        """Add the kept occupations to the sums of their senones, and of their CI senones."""
        cdef const Run *runs = <Run *>self.run_buffer.reserve(0)
        cdef const Run *run
        cdef Py_ssize_t i
        self.occupied.clear()
        for i in range(self.n_kept_run):
            run = &runs[i]
            self.occupied.count(run.senone, run.n_frame)
            if run.ci_senone != run.senone:
                self.occupied.count(run.ci_senone, run.n_frame)
        self.occupied.allot()
        for i in range(self.n_kept_run):
            run = &runs[i]
            self.add_run(run.senone, run)
            if run.ci_senone != run.senone:
                self.add_run(run.ci_senone, run)
        self.n_kept_run = 0
        return self.sums.add_sorted(self.occupied, self.rules.negligible)

    cdef inline void add_run(self, int32_t senone, const Run *run) noexcept nogil:
        cdef Py_ssize_t item = self.occupied.add(senone, run.first, run.n_frame)
        memcpy(self.occupied.values + item, run.occupations, sizeof(run.occupations))

    cdef spans(self):
        """Return the spans of the kept utterances' bands, (n_span, 3)."""
        data = (<char *>self.span_buffer.reserve(0))[:self.n_span * sizeof(Span)]
        return np.frombuffer(data, np.int32).reshape(-1, 3)
