"""Give each tied senone a Gaussian of its base phone, for contexts and voices that it never met."""

from dataclasses import replace

import numpy as np

from pstrain.formats.counts import Counts
from pstrain.formats.mdef import ModelDef


def with_backoff(counts: Counts, mdef: ModelDef, weight: float) -> Counts:
    """Replace each mixture's lightest Gaussian by one of all the frames of its base phone's state.

    The counts are those of a continuous model, with diagonal variances.
    """
    seen = counts.gauden
    assert seen and seen.first and seen.second and counts.mixw is not None
    bases = np.arange(mdef.n_senone)
    bases[mdef.senones] = mdef.senones[mdef.triphones[:, 0]]
    tied = np.arange(mdef.n_ci_senone, mdef.n_senone)
    occupancy, mixw, firsts, seconds = seen.occupancy.copy(), counts.mixw.copy(), [], []
    for stream, (first, second) in enumerate(zip(seen.first, seen.second, strict=True)):
        sizes = seen.occupancy[:, stream, :, np.newaxis].astype(np.float64)
        own = np.square(first) / sizes.clip(1e-10)  # the part of the squares that the means explain
        squares = (second + own if seen.two_pass else second).sum(axis=1)
        n_frame, total = sizes.sum(axis=1), first.sum(axis=1, dtype=np.float64)
        if seen.two_pass:
            squares -= np.square(total) / n_frame.clip(1e-10)
        place = tied, seen.occupancy[tied, stream].argmin(axis=1)
        firsts.append(first.copy())
        seconds.append(second.copy())
        firsts[-1][place], seconds[-1][place] = total[bases[tied]], squares[bases[tied]]
        occupancy[:, stream][place] = n_frame[bases[tied], 0]
        mixw[:, stream][place] = 0
        mixw[:, stream][place] = weight / (1 - weight) * mixw[tied, stream].sum(axis=1)
    gauden = replace(seen, occupancy=occupancy, first=firsts, second=seconds)
    return replace(counts, mixw=mixw, gauden=gauden)
