"""Scoring, forward-backward and Viterbi search. The parts share one extension to share types."""

include "checks.pxi"
include "scorer.pxi"
include "states.pxi"
include "forward.pxi"
include "sums.pxi"
include "backward.pxi"
include "searcher.pxi"
