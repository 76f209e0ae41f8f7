"""Move each boundary between phones to where the sound changes, using no labels.

The search sees 25 ms windows, with deltas that reach farther still. Here each phone gets one
Gaussian of static cepstra from short windows, fitted to the middles of its aligned stretches. Its
mean is drawn halfway to that of the stretch in hand. A boundary then goes to its expected place
between the two Gaussians, under a prior that keeps it near where the search put it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float32, Float64, Ints
from pstrain.frontend.settings import FrontEnd

_REACH, _PRIOR_SPREAD = 7, 2.0  # in frames of 5 ms
_TEMPERATURE = 5.0  # windows overlap, so frames repeat each other's evidence
_OWN_SHARE, _N_PASS = 0.5, 2
_POOLED_FRAMES, _SPHERICAL_SHARE = 200, 0.15  # of the priors for a phone's covariance
_BLOCK = 4096  # boundaries that are moved at once


class Phones(NamedTuple):
    """The phones of one recording, with its cepstra from `front_end`."""

    labels: Ints  # (n_phone,)
    times: Float64  # (n_phone + 1,), in milliseconds
    cepstra: Float32


def front_end(model: FrontEnd) -> FrontEnd:
    upper = min(6800, 0.45 * model.samprate)
    return FrontEnd(
        samprate=model.samprate,
        frate=200,
        wlen=0.015,
        nfilt=25 if upper > 4000 else 15,
        lowerf=upper / 52,
        upperf=upper,
        transform="dct",
        remove_noise=False,
        round_filters=False,
    )


def refined(recordings: Sequence[Phones], settings: FrontEnd) -> list[Float64]:
    """Return each recording's new times. They share the Gaussians, so more speech is better."""
    step = 1000 * settings.shift / settings.samprate
    offset = 500 * (settings.width - settings.shift) / settings.samprate
    starts = np.cumsum([0, *(len(each.cepstra) for each in recordings)])
    frames = np.concatenate([_centred(each.cepstra) for each in recordings])
    origins = np.concatenate(
        [
            np.append(0, (each.times[1:-1] - offset) / step).clip(0, len(each.cepstra)) + start
            for each, start in zip(recordings, starts, strict=False)
        ]
        + [starts[-1:]]
    )
    labels = np.unique(np.concatenate([each.labels for each in recordings]), return_inverse=True)[1]
    edges = np.cumsum([0, *(len(each.labels) for each in recordings)])
    inner, places = np.setdiff1d(np.arange(len(origins)), edges), origins.copy()
    for _ in range(_N_PASS):
        gaussians = _fit(frames, labels, np.rint(places).astype(int))
        for first in range(0, len(inner), _BLOCK):
            own = inner[first : first + _BLOCK]
            places[own] = _moved(frames, labels, origins, own, gaussians)
    moves = np.split(step * (places - origins)[:-1], edges[1:-1])
    return [each.times + np.append(move, 0) for each, move in zip(recordings, moves, strict=True)]


def _centred(cepstra: Float32) -> Float32:
    """Subtract the recording's mean. Digital silence becomes its quietest sound."""
    has_energy = cepstra[:, 0] >= 0
    if has_energy.any() and not has_energy.all():
        quietest = cepstra[has_energy][cepstra[has_energy, 0].argmin()]
        cepstra = np.where(has_energy[:, None], cepstra, quietest)
    return np.asarray(cepstra - cepstra.mean(axis=0))


class _Gaussians(NamedTuple):
    means: Float64  # of each stretch
    whitenings: Float64  # (n_label, n_dim, n_dim)
    log_determinants: Float64  # (n_label,), of those


def _fit(frames: Float32, labels: Ints, bounds: Ints) -> _Gaussians:
    lengths, n_dim, n_label = np.diff(bounds), frames.shape[1], labels.max() + 1
    firsts = np.minimum(bounds[:-1] + lengths // 4, len(frames) - 1)
    sizes = (lengths - 2 * (lengths // 4)).clip(1)
    middles = frames[np.repeat(firsts - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())]
    own_means = np.add.reduceat(middles, sizes.cumsum() - sizes) / sizes[:, None]
    frame_labels = np.repeat(labels, sizes)
    means, scatters = np.empty((n_label, n_dim)), np.empty((n_label, n_dim, n_dim))
    for label in range(n_label):
        own = middles[frame_labels == label].astype(np.float64)
        means[label] = own.mean(axis=0)
        scatters[label] = (own - means[label]).T @ (own - means[label])
    pooled = scatters.sum(axis=0) / len(middles)
    pooled += (_SPHERICAL_SHARE * pooled.trace() / n_dim + 1e-3) * np.eye(n_dim)
    counts = np.bincount(frame_labels)[:, None, None]
    roots = np.linalg.cholesky((scatters + _POOLED_FRAMES * pooled) / (counts + _POOLED_FRAMES))
    blended = _OWN_SHARE * own_means + (1 - _OWN_SHARE) * means[labels]
    log_determinants = -np.log(np.diagonal(roots, 0, 1, 2)).sum(axis=1)
    return _Gaussians(blended, np.linalg.inv(roots).swapaxes(1, 2), log_determinants)


def _moved(
    frames: Float32, labels: Ints, origins: Float64, chosen: Ints, fit: _Gaussians
) -> Float64:
    """Return the new places of the chosen boundaries. None passes the middle of its phones."""
    origin = origins[chosen, None]
    places = np.rint(origin).astype(int) + np.arange(-_REACH, _REACH + 1)
    window = frames[places[:, :-1].clip(0, len(frames) - 1)]

    def log_likelihoods(stretch: Ints) -> Float64:
        white = (window - fit.means[stretch, None]) @ fit.whitenings[labels[stretch]]
        return np.asarray(fit.log_determinants[labels[stretch], None] - np.square(white).sum(2) / 2)

    gains = np.cumsum(log_likelihoods(chosen - 1) - log_likelihoods(chosen), axis=1)
    scores = np.pad(gains, ((0, 0), (1, 0))) / _TEMPERATURE
    scores -= np.square((places - origin) / _PRIOR_SPREAD) / 2
    low, high = ((origin + origins[chosen + side, None]) / 2 for side in (-1, 1))
    is_allowed = (places >= low + 0.5) & (places <= high - 0.5)
    scores[~is_allowed] = -1e30
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    expected = (weights * places).sum(axis=1) / weights.sum(axis=1)
    return np.where(is_allowed.any(axis=1), expected, origin[:, 0])
