"""Turn the counts that model files hold into probabilities."""

import numpy as np

from pstrain.arrays import Float64, Floats


def normalised(counts: Floats) -> Float64:
    """Return `counts` scaled so that the last axis sums to 1. A row of zeros stays as it is."""
    totals = counts.sum(axis=-1, keepdims=True, dtype=np.float64)
    return np.asarray(counts / np.where(totals > 0, totals, 1))


def weights(mixw: Floats, floor: float) -> Float64:
    """Return mixture weights from counts: normalised, raised to `floor`, and normalised again.

    A senone that had no frames gets uniform weights.
    """
    return normalised(np.maximum(normalised(mixw), max(floor, np.finfo(np.float64).tiny)))


def transitions(tmat: Floats, floor: float) -> Float64:
    """Return transition probabilities from counts.

    Small probabilities are raised to `floor`, but an arc with a count of zero stays impossible.
    """
    return normalised(np.where(tmat > 0, np.maximum(normalised(tmat), floor), 0))
