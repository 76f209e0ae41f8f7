"""Grow the mixtures of a continuous model by splitting their heaviest Gaussians."""

from typing import NamedTuple

import numpy as np

from pstrain.arrays import Bools, Floats, Ints
from pstrain.formats.parameters import SMALLEST_STORED

SHIFT = 0.2  # of each half's mean, in standard deviations


class Mixtures(NamedTuple):
    """The mixtures of one stream. Every array's shape begins with (n_senone, n_density)."""

    counts: Floats  # which decide what is split
    weights: Floats
    means: Floats
    variances: Floats

    def in_use(self) -> Bools:
        """Mark the slots in use. A free one has weight, mean and variance all zero."""
        used: Bools = self.weights != 0
        for values in self.means, self.variances:
            doubtful = np.nonzero(~used)
            used[doubtful] = values[doubtful].any(axis=tuple(range(1, values.ndim - 1)))
        return used


def grown(mixtures: Mixtures, size: int, min_count: float) -> Mixtures:
    """Return mixtures of `size` slots; if `min_count` is not 0, use one for each such count."""
    result = Mixtures(*(_padded(values, size) for values in mixtures))
    used = result.in_use()
    wanted = np.full(len(used), size)
    if min_count:
        used = _move_free_slots_last(result, used)
        totals = mixtures.counts.sum(axis=1, dtype=np.float64)
        wanted = (totals.clip(max=size * min_count + min_count) / min_count).astype(int)
    n_used = (used * np.arange(1, size + 1)).max(axis=1).clip(min=1)
    shift = SHIFT
    while (n_split := (wanted.clip(max=size) - n_used).clip(0, n_used)).any():
        _split(result, n_used, n_split, shift)
        n_used += n_split
        shift /= 2  # equal shifts would bring the halves of two halves together again
    return result


def _padded(values: Floats, size: int) -> Floats:
    result = np.zeros((len(values), size, *values.shape[2:]), np.float32)
    result[:, : values.shape[1]] = values
    return result


def _move_free_slots_last(mixtures: Mixtures, used: Bools) -> Bools:
    gappy = np.flatnonzero((used[:, 1:] > used[:, :-1]).any(axis=1))
    order = np.argsort(~used[gappy], axis=1, kind="stable")
    for values in (*mixtures, used):
        values[gappy] = values[gappy[:, np.newaxis], order]
    return used


def _split(mixtures: Mixtures, n_used: Ints, n_split: Ints, shift: float) -> None:
    """Split each senone's `n_split` heaviest densities into the slots after its `n_used`."""
    counts, weights, means, variances = mixtures
    slots = np.arange(counts.shape[1])
    heaviest = np.argsort(np.where(slots < n_used[:, np.newaxis], -counts, 1), kind="stable")
    senones, ranks = np.nonzero(slots < n_split[:, np.newaxis])
    parents, children = heaviest[senones, ranks], n_used[senones] + ranks
    seen = counts[senones, parents] >= SMALLEST_STORED
    old, new = (senones[seen], parents[seen]), (senones[seen], children[seen])

    # An unseen density has nothing to split, so its slot gets a weightless copy of the first.
    for values in means, variances:
        values[senones[~seen], children[~seen]] = values[senones[~seen], 0]

    for values in counts, weights:
        values[old] = values[new] = values[old] / 2
    variances[new] = spread = variances[old]
    offsets = spread if spread.ndim == 2 else spread.diagonal(axis1=1, axis2=2).copy()
    np.sqrt(offsets.clip(min=0, out=offsets), out=offsets)
    offsets *= shift
    centres = means[old]
    means[new] = centres - offsets
    centres += offsets
    means[old] = centres
