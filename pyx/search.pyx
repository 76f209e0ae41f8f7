"""Score Gaussian mixtures, and run the forward-backward and Viterbi searches.

The included files form one extension module, so that they can share C types. Each file uses only
the files that are included before it. They share these terms:

- A senone is a tied HMM state. CI means context-independent, and CD context-dependent.
- A density is one Gaussian. A codebook is a set of densities that one or more senones use.
- A chunk is a batch of utterances that one call searches.
- A block is BLOCK consecutive frames. The vector code scores a whole block at once, with one frame
  in each lane of a vector.
- An emission is the likelihood of a frame in a state.
- An occupation is the posterior probability of being in a state at a frame.
- A state is live in a frame if the beam has not pruned it.
- A span is a range of frames in which one state may be occupied. An utterance's band is the list of
  its spans, in the order of their states. Each Baum-Welch pass can find bands for the next one.
"""

include "checks.pxi"
include "scorer.pxi"
include "buffer.pxi"
include "densities.pxi"
include "states.pxi"
include "senone_frames.pxi"
include "band_scores.pxi"
include "forward.pxi"
include "sums.pxi"
include "posteriors.pxi"
include "backward.pxi"
include "searcher.pxi"
