# Score all the frames in the bands of a chunk, senone by senone, before the search starts.

ctypedef struct Span:  # `state` may be occupied in its utterance's frames from `first` up to `end`
    int32_t state, first, end

ctypedef struct ScoredSpan:
    int32_t first, end
    const float *scores  # (end - first,)

# A state's score outside its span. It is below any real score, and its exponent fits in an int32.
cdef float OUTSIDE = -2e9


cdef inline void copy_scores(const ScoredSpan *span, Py_ssize_t t, float *scores) noexcept nogil:
    """Write a state's scores for the block that starts at frame `t`."""
    cdef Py_ssize_t offset = min(max(t - span.first, -<Py_ssize_t>BLOCK), span.end - span.first)
    copy_lanes(span.scores + offset, span.first - t, span.end - t, OUTSIDE, scores)


@cython.final
cdef class BandScores:
    """Holds the bands of a chunk's utterances, and the score of each frame of each span.

    The spans of all the utterances lie end to end in `spans`, (n_span, 3), and `span_starts` gives
    the first span of each. An utterance with no spans has no band.
    """

    cdef Scorer scorer
    cdef Graphs graphs
    cdef const int64_t[::1] frame_starts, span_starts  # (n_utterance + 1,)
    cdef const int32_t[:, ::1] span_table
    cdef const Span *spans
    cdef SenoneFrames cells
    cdef const float **span_scores  # (n_span,): where each span's scores are in `cells`
    cdef float[::1] columns, densities
    cdef Buffer score_buffer, state_buffer

    def __init__(self, Scorer scorer, Graphs graphs, frames, frame_starts, spans, span_starts):
        self.scorer, self.graphs, self.span_table = scorer, graphs, spans
        self.frame_starts, self.span_starts = frame_starts, span_starts
        if self.span_table.shape[1] != 3 or len(span_starts) != len(frame_starts):
            raise ValueError("bands and frames disagree in shape")
        check_starts(span_starts, len(spans), "span_starts")
        self.spans = <const Span *>&self.span_table[0, 0]
        self.cells = SenoneFrames(frames, scorer.n_senone)
        self.columns = aligned_floats(scorer.m.n_dim * BLOCK)
        self.densities = aligned_floats(scorer.n_value)
        self.score_buffer, self.state_buffer = Buffer(), Buffer()

    cdef bint has_band(self, Py_ssize_t utterance) noexcept nogil:
        """Return whether an utterance has spans, and they lie in order in its states and frames."""
        cdef Py_ssize_t n_frame = self.frame_starts[utterance + 1] - self.frame_starts[utterance], i
        cdef int32_t last_state = -1
        cdef const Span *span
        for i in range(self.span_starts[utterance], self.span_starts[utterance + 1]):
            span = &self.spans[i]
            if span.state <= last_state or not 0 <= span.first < span.end <= n_frame:
                return False
            last_state = span.state
        return 0 <= last_state < self.graphs.n_state(utterance)

    cdef int sort_cells(self) except -1 nogil:
        """List the frames of every span under the senone of its state."""
        cdef Py_ssize_t n_span = self.span_table.shape[0], u, i
        cdef const int32_t *senones
        cdef const Span *span
        cdef int adds
        self.span_scores = <const float **>self.score_buffer.reserve(n_span * sizeof(float *))
        for adds in range(2):
            if adds:
                self.cells.allot()
            for u in range(self.span_starts.shape[0] - 1):
                if not self.has_band(u):
                    continue
                senones = &self.graphs.senones[self.graphs.node_starts[u], 0]
                for i in range(self.span_starts[u], self.span_starts[u + 1]):
                    span = &self.spans[i]
                    if adds:
                        self.span_scores[i] = self.cells.add(
                            senones[span.state], self.frame_starts[u] + span.first,
                            span.end - span.first)
                    else:
                        self.cells.count(senones[span.state], span.end - span.first)
        return 0

    cdef int score(self) except -1 nogil:
        """Compute the score of each frame of each span."""
        cdef const Mixtures *m = &self.scorer.m
        cdef const VectorCode *code = self.scorer.code
        cdef Py_ssize_t senone, first, n_frame
        cdef const float *rows[BLOCK]
        self.sort_cells()
        for senone in range(self.scorer.n_senone):
            first = self.cells.starts[senone]
            while first < self.cells.starts[senone + 1]:
                n_frame = self.cells.point_to_block(senone, first, rows)
                code.lay_out(rows, m.n_dim, &self.columns[0])
                code.evaluate(m, m.codebook_of[senone], &self.columns[0], (1 << n_frame) - 1,
                              &self.densities[0])
                # A short block writes past its senone's items. Later senones overwrite that.
                code.mix(m, senone, &self.densities[0], self.cells.values + first)
                first += BLOCK
        return 0

    cdef const ScoredSpan *choose_states(self, Py_ssize_t utterance,
                                         int32_t *places) except NULL nogil:
        """Choose the nodes of an utterance's graph that have a span, for Graphs.expand.

        Fill in that method's `places`, and return the span of each state that it will write.
        """
        cdef Py_ssize_t n_state = self.graphs.n_state(utterance), n_chosen = 0, i, s
        cdef int32_t per_phone = self.graphs.senones.shape[1], node
        cdef ScoredSpan *chosen = <ScoredSpan *>self.state_buffer.reserve(
            n_state * sizeof(ScoredSpan))
        cdef const Span *span
        for node in range(n_state // per_phone):
            places[node] = -1
        for i in range(self.span_starts[utterance], self.span_starts[utterance + 1]):
            span = &self.spans[i]
            node = span.state // per_phone
            if places[node] < 0:
                places[node] = n_chosen
                for s in range(n_chosen, n_chosen + per_phone):
                    chosen[s] = ScoredSpan(0, 0, self.cells.values)
                n_chosen += per_phone
            chosen[places[node] + span.state % per_phone] = ScoredSpan(
                span.first, span.end, self.span_scores[i])
        return chosen
