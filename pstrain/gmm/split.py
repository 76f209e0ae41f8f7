"""Enlarge the mixtures of a continuous model by splitting the Gaussians with the most frames.

A mixture has a fixed number of slots, and each slot either holds a Gaussian or is free.
"""

from typing import NamedTuple

import numpy as np

from pstrain.arrays import Bools, Floats, Ints
from pstrain.formats.model.parameters import SMALLEST_STORED

# How far the means of the two new Gaussians move from the old mean, in standard deviations.
# SphinxTrain uses the same distance.
SHIFT = 0.2


class Mixtures(NamedTuple):
    """The Gaussian mixtures of all the senones, for one feature stream.

    Every array's shape begins with (n_senone, n_density).
    """

    counts: Floats  # the frames of each Gaussian; the one with the most is split first
    weights: Floats
    means: Floats
    variances: Floats

    def in_use(self) -> Bools:
        """Return whether each slot of each mixture holds a Gaussian: (n_senone, n_density).

        A slot is free if its weight, mean and variance are all zero.
        """
        used: Bools = self.weights != 0
        for values in self.means, self.variances:
            doubtful = np.nonzero(~used)
            used[doubtful] = values[doubtful].any(axis=tuple(range(1, values.ndim - 1)))
        return used


def grown(mixtures: Mixtures, size: int, min_count: float) -> Mixtures:
    """Return the mixtures, enlarged to `size` Gaussians each by splitting Gaussians.

    If `min_count` is not 0, a senone grows only to one Gaussian for every `min_count` frames that
    it has. The rest of its mixture is filled with zeros.
    """
    result = Mixtures(*(_padded(values, size) for values in mixtures))
    used = result.in_use()
    wanted = np.full(len(used), size)
    if min_count:
        used = _move_free_slots_last(result, used)
        totals = mixtures.counts.sum(axis=1, dtype=np.float64)
        wanted = (totals.clip(max=size * min_count + min_count) / min_count).astype(int)
    n_used = (used * np.arange(1, size + 1)).max(axis=1).clip(min=1)
    shift = SHIFT
    wanted = wanted.clip(max=size)
    while True:
        n_split = (wanted - n_used).clip(0, n_used)  # a round at most doubles a mixture
        if not n_split.any():
            return result
        _split(result, n_used, n_split, shift)
        n_used += n_split
        # With the same shift, two of the four Gaussians from two rounds would have the same mean.
        shift /= 2


def _padded(values: Floats, size: int) -> Floats:
    """Return a float32 copy of `values`, padded with zeros to `size` Gaussians per mixture."""
    result = np.zeros((len(values), size, *values.shape[2:]), np.float32)
    result[:, : values.shape[1]] = values
    return result


def _move_free_slots_last(mixtures: Mixtures, used: Bools) -> Bools:
    """Reorder the Gaussians of each mixture in place, so that the unused ones come last.

    `used` marks the Gaussians that are in use. It is reordered in the same way, and returned.
    """
    with_gaps = np.flatnonzero((used[:, 1:] > used[:, :-1]).any(axis=1))
    order = np.argsort(~used[with_gaps], axis=1, kind="stable")
    for values in (*mixtures, used):
        values[with_gaps] = values[with_gaps[:, np.newaxis], order]
    return used


def _split(mixtures: Mixtures, n_used: Ints, n_split: Ints, shift: float) -> None:
    """In each senone's mixture, split the Gaussians that have the most frames, in place.

    Senone s has `n_used[s]` Gaussians, of which `n_split[s]` are split. The new Gaussians are
    stored after the existing ones. The two halves of a split move `shift` standard deviations from
    the old mean, in opposite directions.
    """
    counts, weights, means, variances = mixtures
    slots = np.arange(counts.shape[1])
    heaviest = np.argsort(np.where(slots < n_used[:, np.newaxis], -counts, 1), kind="stable")
    senones, ranks = np.nonzero(slots < n_split[:, np.newaxis])
    parents = heaviest[senones, ranks]
    children = n_used[senones] + ranks
    seen = counts[senones, parents] >= SMALLEST_STORED
    old = senones[seen], parents[seen]
    new = senones[seen], children[seen]

    # A Gaussian without frames cannot be split. The new slot gets a copy of the senone's first
    # Gaussian instead, with a weight of zero.
    for values in means, variances:
        values[senones[~seen], children[~seen]] = values[senones[~seen], 0]

    for values in counts, weights:
        values[old] = values[new] = values[old] / 2
    spread = variances[old]
    variances[new] = spread
    offsets = spread if spread.ndim == 2 else spread.diagonal(axis1=1, axis2=2).copy()
    np.sqrt(offsets.clip(min=0, out=offsets), out=offsets)
    offsets *= shift
    centres = means[old]
    means[new] = centres - offsets
    centres += offsets
    means[old] = centres
