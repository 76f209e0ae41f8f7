"""Maximum a posteriori (MAP) adaptation: move each parameter as far as its own data justify.

The unadapted model is the prior. `tau`, (n_codebook, n_stream, n_density), is how many frames
each of its Gaussians is worth.
"""

from collections.abc import Iterator

import numpy as np

from pstrain.arrays import Float64, Floats, Ints, Streams
from pstrain.formats.model.counts import GaussianCounts
from pstrain.hmm.probabilities import normalised

_TINY = 1e-5
_TAU_WITHOUT_DATA = 1000


def estimate_tau(
    means: Streams, variances: Streams, counts: GaussianCounts, expected_shares: Floats
) -> Float64:
    """Return tau by stock's rule, which trusts a Gaussian less the farther its frames lie."""
    tau = np.full(counts.occupancy.shape, _TAU_WITHOUT_DATA, np.float64)
    for f, (n, sums) in enumerate(_by_stream(counts)):
        shift = np.square(_ratio(sums, n, means[f]) - means[f])
        numerator = n[..., 0] * shift.shape[-1]
        denominator = n[..., 0] * expected_shares[:, f] * (variances[f] * shift).sum(axis=-1)
        np.divide(
            numerator, denominator, out=tau[:, f], where=(numerator > _TINY) & (denominator > _TINY)
        )
    return tau


def codebook_shares(weights: Floats, weight_counts: Floats, codebooks: Ints, n: int) -> Float64:
    """Average the weights of the senones of each of `n` codebooks, by how often each was seen."""
    frames = weight_counts.sum(axis=-1, keepdims=True)
    totals = np.zeros((n, *weights.shape[1:]))
    np.add.at(totals, codebooks, frames * weights)
    return normalised(totals)


def means_by_tau(means: Streams, counts: GaussianCounts, tau: Floats) -> Streams:
    return [
        _ratio(tau[:, f, :, np.newaxis] * means[f] + sums, tau[:, f, :, np.newaxis] + n, means[f])
        for f, (n, sums) in enumerate(_by_stream(counts))
    ]


def means_by_variance(means: Streams, variances: Streams, counts: GaussianCounts) -> Streams:
    """Weigh the old mean and that of the frames, each by the other's uncertainty."""
    assert counts.second
    adapted: Streams = []
    for f, (n, sums) in enumerate(_by_stream(counts)):
        observed = _ratio(sums, n, means[f])
        spread = _ratio(counts.second[f], n, variances[f]) - (0 if counts.two_pass else observed**2)
        spread[spread < 0] = _TINY
        trust = n * variances[f]
        adapted.append(_ratio(trust * observed + spread * means[f], trust + spread, means[f]))
    return adapted


def adapt_variances(
    means: Streams, variances: Streams, new_means: Streams, counts: GaussianCounts, tau: Floats
) -> Streams:
    """Pool the spread of the prior and that of the frames, both about the new means."""
    assert counts.second and not counts.two_pass
    adapted: Streams = []
    for f, (n, sums) in enumerate(_by_stream(counts)):
        worth, centre = tau[:, f, :, np.newaxis], new_means[f]
        scatter = np.maximum(counts.second[f] + centre * (n * centre - 2 * sums), 0)
        prior_scatter = worth * (variances[f] + np.square(means[f] - centre))
        adapted.append(_ratio(prior_scatter + scatter, worth + n, variances[f]))
    return adapted


def adapt_weights(weights: Floats, weight_counts: Floats, codebooks: Ints, tau: Floats) -> Float64:
    """Adapt weights. A senone's prior is worth the sum of tau over its codebook."""
    worth = tau.sum(axis=-1, keepdims=True)[codebooks]
    frames = weight_counts.sum(axis=-1, keepdims=True)
    return _ratio(worth * weights + weight_counts, worth + frames, weights)


def _by_stream(counts: GaussianCounts) -> Iterator[tuple[Floats, Floats]]:
    """Yield each stream's occupancy, shaped to broadcast against its sums, and those sums."""
    assert counts.first
    return ((counts.occupancy[:, f, :, np.newaxis], sums) for f, sums in enumerate(counts.first))


def _ratio(numerator: Floats, denominator: Floats, otherwise: Floats) -> Float64:
    result = otherwise.astype(np.float64)
    return np.divide(numerator, denominator, out=result, where=denominator > 0)
