"""Re-estimate Gaussians from their sums. Each function takes one stream.

`occupancy` is (n_codebook, n_density). A density that was never seen comes out as zeros.
The work is done in the result's own memory, since the arrays can be large.
"""

import numpy as np

from pstrain.arrays import Float32, Floats


def means(occupancy: Floats, first: Floats) -> Float32:
    return _averaged(first, occupancy, np.empty(first.shape, np.float32))


def variances(occupancy: Floats, first: Floats | None, second: Floats, prior: float) -> Float32:
    """Return variances smoothed by `prior` frames of the pooled variance.

    `first` is None if `second` is already centred.
    """
    scatter = _scatter(occupancy, first, second)
    if prior and (total := occupancy.sum(dtype=np.float64)):
        pooled = scatter.sum(axis=(0, 1), dtype=np.float64) / total
        scatter += (prior * pooled).astype(np.float32)
        occupancy = np.where(occupancy > 0, occupancy + prior, 0)
    return _averaged(scatter, occupancy, scatter)


def tied_variances(occupancy: Floats, first: Floats | None, second: Floats) -> Floats:
    """Give every density the variance that comes of adding all the sums together."""

    def total(sums: Floats) -> Floats:
        return np.asarray(sums.sum(axis=(0, 1), dtype=np.float64, keepdims=True))

    tied = variances(total(occupancy), None if first is None else total(first), total(second), 0)
    return np.broadcast_to(tied, second.shape)


def with_fallback(values: Floats, occupancy: Floats, fallback: Floats) -> Floats:
    """Take `fallback` wherever the occupancy, which has the leading axes, is zero."""
    return np.where(_per_value(occupancy, values) > 0, values, fallback)


def _scatter(occupancy: Floats, first: Floats | None, second: Floats) -> Float32:
    """Return the sums of squares, or outer products, about the means."""
    if first is None:
        scatter = second.astype(np.float32)
    else:
        scatter = means(occupancy, first)
        if second.ndim == 3:
            scatter *= first
        else:  # the same factor on both sides keeps each matrix exactly symmetric
            scatter *= np.sqrt(_per_value(occupancy, scatter))
            scatter = scatter[..., :, np.newaxis] * scatter[..., np.newaxis, :]
        np.subtract(second, scatter, out=scatter)
    diagonal = scatter if scatter.ndim == 3 else np.einsum("...ii->...i", scatter)
    np.maximum(diagonal, 0, out=diagonal)  # rounding can leave a little less than nothing
    return scatter


def _averaged(sums: Floats, occupancy: Floats, out: Float32) -> Float32:
    divisors = np.where(occupancy > 0, occupancy, np.inf).astype(sums.dtype)
    np.divide(sums, _per_value(divisors, sums), out=out)
    out[occupancy == 0] = 0  # never minus zero
    return out


def _per_value(occupancy: Floats, values: Floats) -> Floats:
    return occupancy.reshape(occupancy.shape + (1,) * (values.ndim - occupancy.ndim))
