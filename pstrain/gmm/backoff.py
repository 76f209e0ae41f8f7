"""Give each context-dependent senone one broad Gaussian, estimated from its base phone.

The model then copes better with contexts and speakers that were not in the training data.
"""

from dataclasses import replace

import numpy as np

from pstrain.formats.model.counts import Counts
from pstrain.formats.model.mdef import ModelDef

_MIN_FRAMES = 1e-10  # avoids dividing by zero for a Gaussian that had no frames


def with_backoff(counts: Counts, mdef: ModelDef, weight: float) -> Counts:
    """Return Baum-Welch counts that give each context-dependent senone a back-off Gaussian.

    The back-off Gaussian is estimated from all the frames of the same state of the base phone. It
    replaces the senone's Gaussian with the fewest frames, and gets the mixture weight `weight`. The
    counts must come from a continuous model with diagonal variances.
    """
    old = counts.gauden
    assert old and old.first and old.second and counts.mixw is not None
    base_of_senone = np.arange(mdef.n_senone)
    base_of_senone[mdef.senones] = mdef.senones[mdef.triphones[:, 0]]
    tied = np.arange(mdef.n_ci_senone, mdef.n_senone)
    bases = base_of_senone[tied]
    occupancy = old.occupancy.copy()
    mixw = counts.mixw.copy()
    firsts = [first.copy() for first in old.first]
    seconds = [second.copy() for second in old.second]
    for stream, (first, second) in enumerate(zip(old.first, old.second, strict=True)):
        # Merge the Gaussians of each senone into one.
        sizes = old.occupancy[:, stream, :, np.newaxis].astype(np.float64)
        n_frame = sizes.sum(axis=1)
        total = first.sum(axis=1, dtype=np.float64)
        if old.two_pass:
            # The squares are about each Gaussian's mean. Move them to the senone's mean.
            squared_means = np.square(first) / sizes.clip(_MIN_FRAMES)
            squares = (second + squared_means).sum(axis=1)
            squares -= np.square(total) / n_frame.clip(_MIN_FRAMES)
        else:
            squares = second.sum(axis=1)

        replaced = tied, old.occupancy[tied, stream].argmin(axis=1)
        firsts[stream][replaced] = total[bases]
        seconds[stream][replaced] = squares[bases]
        occupancy[:, stream][replaced] = n_frame[bases, 0]
        mixw[:, stream][replaced] = 0  # so that the next line sums only the other Gaussians
        mixw[:, stream][replaced] = weight / (1 - weight) * mixw[tied, stream].sum(axis=1)
    gauden = replace(old, occupancy=occupancy, first=firsts, second=seconds)
    return replace(counts, mixw=mixw, gauden=gauden)
