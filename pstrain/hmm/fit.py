"""How well a transcript fits its speech."""

import numpy as np

from pstrain.arrays import Float32
from pstrain.hmm.alignment import Alignment
from pstrain.hmm.scorer import Scorer


def text_fit(features: Float32, alignment: Alignment, scorer: Scorer) -> float:
    """Return the path's log likelihood, less that of each frame's best CI senone, per frame.

    The difference cancels the speaker and the channel. Frames that both take for silence are
    left out, so that long pauses do not hide a wrong text.
    """
    mdef = scorer.model.mdef
    senones = mdef.senones[: mdef.n_phone].ravel()
    free = scorer.log_likelihoods(features, senones)
    best, expected = free.argmax(axis=1) // mdef.n_state, mdef.triphones[alignment.rows, 0]
    spoken = ~(mdef.is_filler[best] & mdef.is_filler[expected])
    return float(np.sum(alignment.scores - free.max(axis=1), where=spoken) / max(spoken.sum(), 1))
