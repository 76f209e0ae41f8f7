"""Maximum a posteriori (MAP) adaptation: move each parameter as far as its own data justify.

The unadapted model is the prior. `tau` says how many frames each of its Gaussians is worth, and
has the shape (n_codebook, n_stream, n_density). `counts` are the Baum-Welch statistics of the
adaptation speech.
"""

from collections.abc import Iterator

import numpy as np

from pstrain.arrays import Float64, Floats, Ints, Streams
from pstrain.formats.model.counts import GaussianCounts
from pstrain.hmm.probabilities import normalised

_TINY = 1e-5  # a smaller sum is taken for zero
_TAU_WITHOUT_DATA = 1000  # in frames; a Gaussian that saw no speech keeps to its prior


def estimate_tau(
    means: Streams, variances: Streams, counts: GaussianCounts, expected_shares: Floats
) -> Float64:
    """Return tau, the weight in frames of each Gaussian's MAP prior, by SphinxTrain's rule.

    The farther a Gaussian's mean is from the mean of its adaptation frames, the lower its tau.
    `expected_shares` is each Gaussian's mean mixture weight, as `codebook_shares` returns it.
    """
    tau = np.full(counts.occupancy.shape, _TAU_WITHOUT_DATA, np.float64)
    for stream, (n_frame, sums) in enumerate(_by_stream(counts)):
        squared_shift = np.square(_ratio(sums, n_frame, means[stream]) - means[stream])
        distance = (variances[stream] * squared_shift).sum(axis=-1)
        numerator = n_frame[..., 0] * squared_shift.shape[-1]
        denominator = n_frame[..., 0] * expected_shares[:, stream] * distance
        has_data = (numerator > _TINY) & (denominator > _TINY)
        np.divide(numerator, denominator, out=tau[:, stream], where=has_data)
    return tau


def codebook_shares(
    weights: Floats, weight_counts: Floats, codebooks: Ints, n_codebook: int
) -> Float64:
    """Return each codebook's mixture weights, averaged over the senones that share the codebook.

    Each senone is weighted by its number of adaptation frames. `codebooks` has each senone's
    codebook.
    """
    frames = weight_counts.sum(axis=-1, keepdims=True)
    totals = np.zeros((n_codebook, *weights.shape[1:]))
    np.add.at(totals, codebooks, frames * weights)
    return normalised(totals)


def means_by_tau(means: Streams, counts: GaussianCounts, tau: Floats) -> Streams:
    """Return the MAP estimate of each Gaussian's mean. The old mean counts as `tau` frames."""
    adapted: Streams = []
    for stream, (n_frame, sums) in enumerate(_by_stream(counts)):
        n_prior = tau[:, stream, :, np.newaxis]
        adapted.append(_ratio(n_prior * means[stream] + sums, n_prior + n_frame, means[stream]))
    return adapted


def means_by_variance(means: Streams, variances: Streams, counts: GaussianCounts) -> Streams:
    """Return MAP means that weight the old mean and the data's mean by inverse variance.

    The variance of the old mean is taken to be the Gaussian's variance. That of the data's mean is
    the variance of the Gaussian's adaptation frames, divided by their number. So no prior weight
    (tau) is needed.
    """
    assert counts.second
    adapted: Streams = []
    for stream, (n_frame, sums) in enumerate(_by_stream(counts)):
        old = means[stream]
        observed = _ratio(sums, n_frame, old)
        spread = _ratio(counts.second[stream], n_frame, variances[stream])
        if not counts.two_pass:  # then the squares were summed about zero, not about the mean
            spread -= observed**2
        spread[spread < 0] = _TINY
        trust = n_frame * variances[stream]
        adapted.append(_ratio(trust * observed + spread * old, trust + spread, old))
    return adapted


def adapt_variances(
    means: Streams, variances: Streams, new_means: Streams, counts: GaussianCounts, tau: Floats
) -> Streams:
    """Return the MAP estimate of each Gaussian's variance about its adapted mean, `new_means`.

    The old Gaussian counts as `tau` frames, and is pooled with the adaptation frames.
    """
    assert counts.second and not counts.two_pass
    adapted: Streams = []
    for stream, (n_frame, sums) in enumerate(_by_stream(counts)):
        n_prior = tau[:, stream, :, np.newaxis]
        centre = new_means[stream]
        scatter = np.maximum(counts.second[stream] + centre * (n_frame * centre - 2 * sums), 0)
        prior_scatter = n_prior * (variances[stream] + np.square(means[stream] - centre))
        adapted.append(_ratio(prior_scatter + scatter, n_prior + n_frame, variances[stream]))
    return adapted


def adapt_weights(weights: Floats, weight_counts: Floats, codebooks: Ints, tau: Floats) -> Float64:
    """Return the MAP estimate of each senone's mixture weights.

    The old weights count as a number of frames: the sum of `tau` over the senone's codebook.
    """
    n_prior = tau.sum(axis=-1, keepdims=True)[codebooks]
    n_frame = weight_counts.sum(axis=-1, keepdims=True)
    return _ratio(n_prior * weights + weight_counts, n_prior + n_frame, weights)


def _by_stream(counts: GaussianCounts) -> Iterator[tuple[Floats, Floats]]:
    """Yield, for each feature stream, the number of frames and their sum for every Gaussian.

    The shapes are (n_codebook, n_density, 1) and (n_codebook, n_density, n_dim).
    """
    assert counts.first
    for stream, sums in enumerate(counts.first):
        yield counts.occupancy[:, stream, :, np.newaxis], sums


def _ratio(numerator: Floats, denominator: Floats, otherwise: Floats) -> Float64:
    """Divide, but give `otherwise` wherever the denominator is not positive."""
    result = otherwise.astype(np.float64)
    return np.divide(numerator, denominator, out=result, where=denominator > 0)
