"""Fit one mixture of Gaussians to a set of frames.

The mixture starts from k-means clusters, and is improved by expectation-maximisation (EM).
"""

from typing import NamedTuple

import numpy as np

from pstrain import parallel
from pstrain.arrays import Float32, Float64
from pstrain.gmm.kmeans import Clusters

VARIANCE_FLOOR = 1e-4  # keeps the density of a cluster of equal frames finite
_CHUNK_FRAMES = 2048  # in one thread's task; fixed, so that the threads do not change the sums


class Mixture(NamedTuple):
    """The weights, means and variances of one mixture of Gaussians."""

    weights: Float64  # (n_density,)
    means: Float64  # (n_density, n_dim)
    variances: Float64  # (n_density, n_dim), or (n_density, n_dim, n_dim) if full


def from_clusters(frames: Float32, clusters: Clusters, *, full: bool = False) -> Mixture:
    """Return a mixture with a Gaussian for each cluster. `full` asks for full covariances."""
    if full:
        offsets = (frames[clusters.labels == k] - mean for k, mean in enumerate(clusters.centres))
        variances = np.array([members.T @ members / len(members) for members in offsets])
    else:
        variances = clusters.scatter / clusters.sizes[:, np.newaxis]
    return Mixture(clusters.sizes / len(frames), clusters.centres, variances)


def reestimate(
    frames: Float32, mixture: Mixture, *, tied: bool = False, n_threads: int = 1
) -> Mixture:
    """Return the mixture after one EM pass over `frames`, (n_frame, n_dim).

    As in SphinxTrain, the new variances are measured about the old means. If `tied` is true, every
    Gaussian gets the same variance, pooled over all of them.
    """
    origin = mixture.weights @ mixture.means
    means = mixture.means - origin
    variances = np.maximum(mixture.variances, VARIANCE_FLOOR)
    # A log density is a linear function of (1, x, x^2), and the pass needs the weighted sums of
    # the same three terms. So each of the two steps is one matrix product.
    log_weights = np.log(np.maximum(mixture.weights, np.finfo(np.float64).tiny))
    constants = log_weights - (np.log(variances) + means**2 / variances).sum(axis=1) / 2
    coefficients = np.column_stack([constants, means / variances, -0.5 / variances])

    def chunk_totals(first: int) -> Float64:
        chunk = frames[first : first + _CHUNK_FRAMES] - origin
        powers = np.column_stack([np.ones(len(chunk)), chunk, chunk**2])
        posteriors = coefficients @ powers.T
        posteriors -= posteriors.max(axis=0)
        np.exp(posteriors, out=posteriors)
        return np.asarray(posteriors @ (powers / posteriors.sum(axis=0)[:, np.newaxis]))

    totals = np.zeros_like(coefficients)
    for part in parallel.ordered_map(chunk_totals, range(0, len(frames), _CHUNK_FRAMES), n_threads):
        totals += part
    sizes, sums, squares = np.split(totals, [1, 1 + len(origin)], axis=1)
    scatter = np.maximum(squares + means * (sizes * means - 2 * sums), 0)
    np.divide(sums, sizes, out=means, where=sizes > 0)
    np.divide(scatter, sizes, out=variances, where=sizes > 0)
    if tied:
        variances[:] = scatter.sum(axis=0) / len(frames)
    return Mixture(sizes[:, 0] / len(frames), means + origin, variances)
