# Score all the frames in the bands of a chunk, senone by senone, before the search starts.

ctypedef struct Span:  # `state` may be occupied in its utterance's frames from `first` up to `end`
    int32_t state, first, end

ctypedef struct ScoredSpan:
    int32_t first, end
    Py_ssize_t item  # where the score of frame `first` is in the values of BandScores.cells

# A state's score outside its span. It is below any real score, and its exponent fits in an int32.
cdef float OUTSIDE = -2e9


@cython.final
cdef class BandScores:
    """Holds the bands of a chunk's utterances, and the score of each frame of each span.

    An utterance's band is a range of the rows of `spans`, (n_span, 3). `ranges`, (n_utterance, 2),
    gives the first row and the end of each. An utterance with an empty range has no band.
    """

    cdef Scorer scorer
    cdef Graphs graphs
    cdef const int64_t[::1] frame_starts  # (n_utterance + 1,)
    cdef int64_t[:, ::1] ranges
    cdef const int32_t[:, ::1] span_table
    cdef const Span *spans
    cdef SenoneFrames cells
    cdef Py_ssize_t *span_items    # where the scores of each span in `ranges` start in `cells`
    cdef int64_t[::1] item_starts  # (n_utterance + 1,): into `span_items`
    cdef float[::1] columns, densities
    cdef Buffer item_buffer, state_buffer

    def __init__(self, Scorer scorer, Graphs graphs, frames, frame_starts, spans, ranges):
        self.scorer, self.graphs, self.span_table = scorer, graphs, spans
        self.frame_starts, self.ranges = frame_starts, ranges.copy()
        if self.span_table.shape[1] != 3 or ranges.shape != (len(frame_starts) - 1, 2):
            raise ValueError("bands and frames disagree in shape")
        check_range(ranges, len(spans) + 1, "ranges")
        self.item_starts = np.zeros(len(frame_starts), np.int64)
        self.spans = <const Span *>&self.span_table[0, 0]
        self.cells = SenoneFrames(frames, scorer.n_senone)
        self.columns = aligned_floats(scorer.m.n_dim * BLOCK)
        self.densities = aligned_floats(scorer.n_value)
        self.item_buffer, self.state_buffer = Buffer(), Buffer()

    cdef inline bint has_band(self, Py_ssize_t utterance) noexcept nogil:
        return self.ranges[utterance, 0] < self.ranges[utterance, 1]

    cdef bint fits(self, Py_ssize_t utterance) noexcept nogil:
        """Return whether an utterance's spans lie in order in its states and frames.

        A band that has the garbage model does not fit, since only the full search scores that.
        """
        cdef Py_ssize_t n_frame = self.frame_starts[utterance + 1] - self.frame_starts[utterance]
        cdef Py_ssize_t n_state = self.graphs.n_state(utterance), last_state = -1, i
        cdef const int32_t *senones = &self.graphs.senones[self.graphs.node_starts[utterance], 0]
        cdef const Span *span
        for i in range(self.ranges[utterance, 0], self.ranges[utterance, 1]):
            span = &self.spans[i]
            if not (last_state < span.state < n_state and 0 <= span.first < span.end <= n_frame
                    and senones[span.state] != GARBAGE):
                return False
            last_state = span.state
        return True

    cdef int sort_cells(self) except -1 nogil:
        """Drop the bands that do not fit. List the frames of the others under their senones."""
        cdef Py_ssize_t n_utterance = self.ranges.shape[0], n_span = 0, u, i
        cdef const int32_t *senones
        cdef const Span *span
        for u in range(n_utterance):
            if not self.fits(u):
                self.ranges[u, 1] = self.ranges[u, 0]
            senones = &self.graphs.senones[self.graphs.node_starts[u], 0]
            for i in range(self.ranges[u, 0], self.ranges[u, 1]):
                span = &self.spans[i]
                self.cells.count(senones[span.state], span.end - span.first)
            self.item_starts[u + 1] = self.item_starts[u] + self.ranges[u, 1] - self.ranges[u, 0]
        self.cells.allot()
        self.span_items = <Py_ssize_t *>self.item_buffer.reserve(
            self.item_starts[n_utterance] * sizeof(Py_ssize_t))
        for u in range(n_utterance):
            senones = &self.graphs.senones[self.graphs.node_starts[u], 0]
            for i in range(self.ranges[u, 0], self.ranges[u, 1]):
                span = &self.spans[i]
                self.span_items[n_span] = self.cells.add(
                    senones[span.state], self.frame_starts[u] + span.first, span.end - span.first)
                n_span += 1
        return 0

    cdef int score(self) except -1 nogil:
        """Compute the score of each frame of each span. The model must be continuous."""
        cdef const Mixtures *m = &self.scorer.m
        cdef const VectorCode *code = self.scorer.code
        cdef Py_ssize_t senone, first, n_frame
        cdef const float *rows[BLOCK]
        self.sort_cells()
        for senone in range(self.scorer.n_senone):
            first = self.cells.starts[senone]
            while first < self.cells.ends[senone]:
                n_frame = self.cells.point_to_block(senone, first, rows)
                code.lay_out(rows, m.n_dim, &self.columns[0])
                code.evaluate(m, senone, &self.columns[0], (1 << n_frame) - 1, &self.densities[0])
                code.mix(m, senone, &self.densities[0], self.cells.values + first)
                first += BLOCK
        return 0

    cdef ScoredSpan *choose_states(self, Py_ssize_t utterance, int32_t *places) except NULL nogil:
        """Choose the nodes of an utterance's graph that have a span, for Graphs.expand.

        Fill in that method's `places`, and return the span of each state that it will write.
        """
        cdef Py_ssize_t n_state = self.graphs.n_state(utterance), n_chosen = 0, i, s, item
        cdef int32_t per_phone = self.graphs.senones.shape[1], node
        cdef ScoredSpan *chosen = <ScoredSpan *>self.state_buffer.reserve(
            n_state * sizeof(ScoredSpan))
        cdef const Span *span
        for node in range(n_state // per_phone):
            places[node] = -1
        for i in range(self.ranges[utterance, 1] - self.ranges[utterance, 0]):
            span = &self.spans[self.ranges[utterance, 0] + i]
            node = span.state // per_phone
            if places[node] < 0:
                places[node] = n_chosen
                for s in range(n_chosen, n_chosen + per_phone):
                    chosen[s] = ScoredSpan(0, 0, BLOCK)
                n_chosen += per_phone
            item = self.span_items[self.item_starts[utterance] + i]
            chosen[places[node] + span.state % per_phone] = ScoredSpan(span.first, span.end, item)
            prefetch(self.cells.values, item, 2 * BLOCK)
        return chosen
