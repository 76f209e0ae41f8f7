"""Turn the counts that model files hold into probabilities."""

import numpy as np

from pstrain.arrays import Float64, Floats


def normalised(counts: Floats) -> Float64:
    """Return `counts` scaled so that the last axis sums to 1. A row of zeros stays as it is."""
    totals = counts.sum(axis=-1, keepdims=True, dtype=np.float64)
    return np.asarray(counts / np.where(totals > 0, totals, 1))


def weights(mixw: Floats, floor: float) -> Float64:
    """Convert counts to mixture weights: normalise, apply the minimum `floor`, renormalise.

    A senone that had no training frames gets uniform weights.
    """
    return normalised(np.maximum(normalised(mixw), max(floor, np.finfo(np.float64).tiny)))


def transitions(tmat: Floats, floor: float) -> Float64:
    """Convert transition counts to transition probabilities.

    A probability below `floor` is set to `floor`, and its row is normalised again. A transition
    with a count of zero stays impossible.
    """
    return normalised(np.where(tmat > 0, np.maximum(normalised(tmat), floor), 0))
