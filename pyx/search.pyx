"""Score Gaussian mixtures, and run the forward-backward and Viterbi searches.

The parts form one extension so that they can share types. Each uses only those included before it.
"""

include "checks.pxi"
include "scorer.pxi"
include "buffer.pxi"
include "densities.pxi"
include "states.pxi"
include "forward.pxi"
include "sums.pxi"
include "backward.pxi"
include "searcher.pxi"
