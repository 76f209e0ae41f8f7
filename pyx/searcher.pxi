# The entry point of the search: `search` runs the passes on every utterance of a chunk.

from types import SimpleNamespace

# The numpy layout of the struct Visit in backward.pxi.
VISIT = np.dtype([("frame", "i4"), ("senone", "i4"), ("ci_senone", "i4"), ("occupation", "f4")])

cdef enum:  # how an utterance fits its band
    FITS
    PRESSED  # the posteriors press on the band's edge
    NO_PATH


def search(Scorer scorer, Graphs graphs,
           const float[:, ::1] frames,       # (n_frame, n_dim)
           const int64_t[::1] starts,        # (n_utterance + 1,)
           const double[::1] beams,          # tried in turn until a path survives
           # The remaining arguments choose what is computed.
           *,
           Sums sums=None,                   # counts are added to this, if it is given
           const int32_t[::1] phones=None,   # (n_frame,): the phone to force in each frame
           const float[::1] garbage=None,  # (n_frame,): the garbage model's log likelihoods
           bint best_path=False,             # maximise over paths instead of summing
           bint traces=False,                # return each frame's state and score
           bint counts_path=False,           # accumulate only the path that was traced back
           bint notes_visits=False,          # return every occupation that was counted
           band_rules=None,                  # find each utterance's band, by these BandRules
           bands=None,                       # (spans, ranges), as BandScores takes them
           double backward_beam=0, double least_arc=0):
    """Run the forward pass on each utterance, and the backward pass too if `sums` is given.

    `frames` holds the utterances end to end, and `starts` gives the first frame of each. A beam is
    a ratio of probabilities, so a smaller value prunes less. The backward pass drops a state whose
    posterior is below `backward_beam`, and an arc whose posterior is below `least_arc`.

    The result has these arrays, with one entry for each utterance:
        outcomes         an Outcome: whether a path was found, or why not
        attempts         the number of beams that were tried
        frames_needed    the length of the shortest path through the graph
        log_likelihoods  the natural log likelihood
        efforts          the four fields of PruningStatistics
        visit_ends       the index in `visits` at which the utterance's entries end

    If the path is traced, `states`, `scores` and `best_scores` have one entry for each frame, as
    Trellis.trace_back describes. If `notes_visits` is set, `visits` lists every nonzero occupation.

    With `band_rules`, an utterance is first searched within its band in `bands`, if it has one. It
    gets the full search if that finds no path, or if its posteriors press on the band's edge.
    `in_band` says for each utterance whether the band's result was used. The new bands are returned
    as `spans`, (n_span, 3), with each utterance's first span in `span_starts`.
    """
    cdef Py_ssize_t n_utterance = starts.shape[0] - 1, n_beam = beams.shape[0], u, first
    scorer.check_frames(frames)
    check_starts(starts, frames.shape[0], "starts")
    cdef bint has_garbage = garbage is not None
    check_range(np.add(graphs.senones, has_garbage), scorer.n_senone + has_garbage, "senones")
    if has_garbage and (garbage.shape[0] != frames.shape[0] or not np.isfinite(garbage).all()):
        raise ValueError("garbage must have a finite score for each frame")
    check_range(graphs.ci_senones, scorer.n_senone, "ci_senones")
    if graphs.node_starts.shape[0] != starts.shape[0] or (
            phones is not None and phones.shape[0] != frames.shape[0]):
        raise ValueError("graphs, frames and phones disagree in shape")
    if not n_beam or not 0 <= np.min(beams) <= np.max(beams) < 1:
        raise ValueError("beams must be from 0 to below 1")
    if sums is not None and (sums.scorer is not scorer or sums.graphs is not graphs):
        raise ValueError("the sums were made for another search")
    traces |= counts_path
    cdef bint counts = sums is not None, confined = phones is not None
    cdef bint finds_bands = band_rules is not None, has_bands = bands is not None
    if (finds_bands or has_bands) and (
            not (finds_bands and counts and scorer.is_continuous)
            or traces or best_path or notes_visits):
        raise ValueError("bands are only for counting all paths under a continuous model")
    cdef BandScores band_scores = (
        BandScores(scorer, graphs, frames, starts, *bands) if has_bands else None)
    cdef Trellis trellis = Trellis(
        scorer, graphs, counts and not finds_bands and scorer.m.n_density > 1, band_scores)
    cdef Posteriors posteriors = (
        Posteriors(trellis, sums, frames, band_rules) if finds_bands else None)
    cdef BackwardPass backward = BackwardPass(
        trellis, sums, posteriors, backward_beam, least_arc, notes_visits)
    cdef unsigned char[::1] in_band = np.zeros(n_utterance, np.uint8)
    cdef int64_t[::1] span_starts = np.zeros(n_utterance + 1, np.int64)
    cdef const int32_t *own_phones
    cdef int fit
    cdef double band_likelihood
    cdef int32_t[::1] outcomes = np.full(n_utterance, FOUND, np.int32)
    cdef int32_t[::1] attempts = np.ones(n_utterance, np.int32)
    cdef int32_t[::1] frames_needed = np.zeros(n_utterance, np.int32)
    cdef int64_t[::1] visit_ends = np.zeros(n_utterance, np.int64)
    cdef double[::1] log_likelihoods = np.zeros(n_utterance)
    cdef double[:, ::1] efforts = np.zeros((n_utterance, 4))
    cdef int32_t[::1] states = np.full(frames.shape[0] * traces, -1, np.int32)
    cdef double[::1] scores = np.zeros(frames.shape[0] * traces)
    cdef double[::1] best_scores = np.zeros(frames.shape[0] * traces)
    cdef unsigned mode = flush_denormals()
    try:
        with nogil:
            if has_bands:
                band_scores.score()
            for u in range(n_utterance):
                first = starts[u]
                own_phones = &phones[first] if confined else NULL
                trellis.choose(u, &frames[first, 0], &garbage[first] if has_garbage else NULL,
                               starts[u + 1] - first)
                if finds_bands:
                    posteriors.first_frame = first
                fit = NO_PATH
                if has_bands and band_scores.has_band(u):
                    fit = search_band(backward, beams[n_beam - 1], own_phones)
                if fit != FITS:
                    band_likelihood = trellis.log_likelihood
                    outcomes[u] = try_beams(trellis, beams, best_path, own_phones, &attempts[u])
                    # The beam can prune a path that the band holds. The band is then the better.
                    if fit == PRESSED and outcomes[u] == FOUND and (
                            trellis.log_likelihood < band_likelihood - 1):
                        search_band(backward, beams[n_beam - 1], own_phones)
                        fit = FITS
                in_band[u] = fit == FITS
                frames_needed[u] = trellis.frames_needed
                if outcomes[u] == FOUND:
                    log_likelihoods[u] = trellis.log_likelihood
                    if traces:
                        trellis.trace_back(&states[first], &scores[first], &best_scores[first])
                    if counts and counts_path:
                        backward.count_path(&states[first])
                    elif counts and not in_band[u]:
                        backward.count_all_paths()
                    if finds_bands:
                        posteriors.keep()
                    backward.pruning.n_forward = trellis.r.n_live
                    memcpy(&efforts[u, 0], &backward.pruning, sizeof(PruningStatistics))
                visit_ends[u] = backward.n_visit
                span_starts[u + 1] = posteriors.n_span if finds_bands else 0
            if finds_bands:
                posteriors.add_to_sums()
    finally:
        restore_denormals(mode)
    visits = (<char *>backward.visit_buffer.reserve(0))[:backward.n_visit * sizeof(Visit)]
    return SimpleNamespace(
        outcomes=np.asarray(outcomes), attempts=np.asarray(attempts),
        frames_needed=np.asarray(frames_needed), log_likelihoods=np.asarray(log_likelihoods),
        efforts=np.asarray(efforts), visit_ends=np.asarray(visit_ends),
        states=np.asarray(states), scores=np.asarray(scores), best_scores=np.asarray(best_scores),
        visits=np.frombuffer(visits, VISIT), in_band=np.asarray(in_band).view(bool),
        spans=posteriors.spans() if finds_bands else None, span_starts=np.asarray(span_starts))


cdef int search_band(BackwardPass backward, double beam, const int32_t *phones) except -1 nogil:
    """Run both passes within the utterance's band, and return how it fits."""
    backward.trellis.load(True)
    if (backward.trellis.forward(beam, False, False, phones) != FOUND
            or backward.trellis.log_likelihood < OUTSIDE * LN_2 / 2):
        return NO_PATH
    backward.count_all_paths()
    return PRESSED if backward.posteriors.presses_on_band() else FITS


cdef int try_beams(Trellis trellis, const double[::1] beams, bint best_path, const int32_t *phones,
                   int32_t *n_attempt) except -1 nogil:
    """Run the forward pass with each beam in turn until a path survives. Return an Outcome.

    The first attempt prunes as SphinxTrain does. The last retry also drops the states that cannot
    reach the end in time, so that the surviving paths finish.
    """
    cdef Py_ssize_t n_beam = beams.shape[0], attempt
    cdef int outcome = PRUNED
    trellis.load(False)
    for attempt in range(n_beam):
        n_attempt[0] = attempt + 1
        outcome = trellis.forward(beams[attempt], best_path, 0 < attempt == n_beam - 1, phones)
        if outcome != PRUNED:
            break
    return outcome
