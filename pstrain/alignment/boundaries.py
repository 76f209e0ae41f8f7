"""Move each boundary between phones to where the sound changes. No labelled speech is needed.

The Viterbi search sees 25 ms windows, with deltas that reach farther still, so its boundaries are
blurred. Here each base phone gets one Gaussian of static cepstra from short windows, fitted to the
middles of its occurrences. For each occurrence, the mean is moved halfway to the mean of that
occurrence. A boundary then goes to its expected place between the Gaussians on its two sides, under
a prior that keeps it near where the search put it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float32, Float64, Ints
from pstrain.frontend.settings import AnyFrontEnd, FrontEnd

# The frames here are 5 ms apart.
_REACH_FRAMES = 7  # the farthest that a boundary may move
_PRIOR_DEVIATION_FRAMES = 2.0  # the standard deviation of the prior on that move
# Log likelihoods are divided by this, because overlapping windows repeat each other's evidence.
_TEMPERATURE = 5.0
_OCCURRENCE_SHARE = 0.5  # of a Gaussian's mean; the rest is the mean of the whole base phone
_N_PASS = 2  # the second pass fits the Gaussians to the boundaries of the first
# A phone's covariance is smoothed with this many frames of the covariance of all phones.
_POOLED_FRAMES = 200
# A model with mapped phones misplaces some of them every time, and their own covariances would
# learn that error. So it gets more smoothing.
_POOLED_FRAMES_IF_MAPPED = 2000
# This share of the mean variance is added to the diagonal of that pooled covariance.
_SPHERICAL_SHARE = 0.15
_BLOCK_BOUNDARIES = 4096  # are moved at once, to limit the memory


class Phones(NamedTuple):
    """The aligned phones of one recording, with the short-window cepstra that refine them."""

    labels: Ints  # (n_phone,): the same number for all occurrences of a base phone
    times: Float64  # (n_phone + 1,): the boundaries, in milliseconds
    cepstra: Float32  # after `centre`


class _Gaussians(NamedTuple):
    """A mean for each occurrence of a phone, and a covariance for each base phone."""

    means: Float64  # (n_occurrence, n_dim)
    whitenings: Float64  # (n_label, n_dim, n_dim): matrices that turn the covariance to identity
    log_determinants: Float64  # (n_label,): of those matrices


def front_end(model: AnyFrontEnd) -> FrontEnd:
    """Return the front end for refining phone boundaries, with 15 ms windows every 5 ms.

    `model` is the acoustic model's front end. Only its sample rate is used.
    """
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


def refined(
    recordings: Sequence[Phones], settings: FrontEnd, *, is_mapped: bool = False
) -> list[Float64]:
    """Move each phone boundary to where the sound changes, and return the new times in ms.

    The result has an array for each recording. `settings` is the front end of their cepstra. One
    Gaussian for each phone is estimated from all the recordings, so more speech gives a better
    result. `is_mapped` says that the aligner's phones were borrowed from another language.
    """
    step_ms = 1000 * settings.shift / settings.samprate
    # A boundary between two frames lies midway between the centres of their windows.
    offset_ms = 500 * (settings.width - settings.shift) / settings.samprate
    # The recordings are put end to end. `origins` has all their boundaries, in frames.
    parts = [recording.cepstra for recording in recordings]
    frames = np.concatenate(parts) if len(parts) > 1 else parts[0]  # a lone one may be very long
    origins_by_recording = []
    start = 0
    for recording in recordings:
        firsts = np.append(0, (recording.times[1:-1] - offset_ms) / step_ms)
        origins_by_recording.append(firsts.clip(0, len(recording.cepstra)) + start)
        start += len(recording.cepstra)
    origins = np.concatenate([*origins_by_recording, [start]])
    all_labels = np.concatenate([recording.labels for recording in recordings])
    _, labels = np.unique(all_labels, return_inverse=True)
    edges = np.cumsum([0, *(len(recording.labels) for recording in recordings)])
    movable = np.setdiff1d(np.arange(len(origins)), edges)  # a recording's ends stay in place
    places = origins.copy()
    n_pooled = _POOLED_FRAMES_IF_MAPPED if is_mapped else _POOLED_FRAMES
    for _ in range(_N_PASS):
        gaussians = _fit(frames, labels, np.rint(places).astype(int), n_pooled)
        for first in range(0, len(movable), _BLOCK_BOUNDARIES):
            block = movable[first : first + _BLOCK_BOUNDARIES]
            places[block] = _moved(frames, labels, origins, block, gaussians)
    moves_ms = np.split(step_ms * (places - origins)[:-1], edges[1:-1])
    return [
        recording.times + np.append(moves, 0)
        for recording, moves in zip(recordings, moves_ms, strict=True)
    ]


def centre(cepstra: Float32) -> None:
    """Replace a recording's digital silence by its quietest real frame, and subtract the mean.

    `cepstra` is changed in place.
    """
    has_energy = cepstra[:, 0] >= 0
    if has_energy.any() and not has_energy.all():
        quietest = np.where(has_energy, cepstra[:, 0], np.inf).argmin()
        cepstra[~has_energy] = cepstra[quietest]
    if len(cepstra):
        cepstra -= cepstra.mean(axis=0)


def _fit(frames: Float32, labels: Ints, bounds: Ints, n_pooled: int) -> _Gaussians:
    """Estimate a Gaussian for each aligned phone, from the middle half of its frames.

    `labels` has each phone's base phone. `bounds` has each phone's first frame, and then the end of
    the last phone. The covariance of all the phones counts as `n_pooled` frames of each.
    """
    n_dim = frames.shape[1]
    n_label = labels.max() + 1
    lengths = np.diff(bounds)
    firsts = np.minimum(bounds[:-1] + lengths // 4, len(frames) - 1)
    sizes = (lengths - 2 * (lengths // 4)).clip(1)
    means = np.empty((len(labels), n_dim))  # for each occurrence
    scatters = np.empty((n_label, n_dim, n_dim))
    for label in range(n_label):
        own = np.flatnonzero(labels == label)
        own_sizes = sizes[own]
        # `middles` has the middle frames of all the phone's occurrences, end to end.
        offsets = own_sizes.cumsum() - own_sizes
        middles = frames[np.repeat(firsts[own] - offsets, own_sizes) + np.arange(own_sizes.sum())]
        occurrence_means = np.add.reduceat(middles, offsets) / own_sizes[:, None]
        deviations = middles.astype(np.float64)
        phone_mean = deviations.mean(axis=0)
        deviations -= phone_mean
        scatters[label] = deviations.T @ deviations
        means[own] = _OCCURRENCE_SHARE * occurrence_means + (1 - _OCCURRENCE_SHARE) * phone_mean
    pooled = scatters.sum(axis=0) / sizes.sum()
    pooled += (_SPHERICAL_SHARE * pooled.trace() / n_dim + 1e-3) * np.eye(n_dim)
    counts = np.bincount(labels, sizes)[:, None, None]
    covariances = (scatters + n_pooled * pooled) / (counts + n_pooled)
    roots = np.linalg.cholesky(covariances)
    log_determinants = -np.log(np.diagonal(roots, 0, 1, 2)).sum(axis=1)
    return _Gaussians(means, np.linalg.inv(roots).swapaxes(1, 2), log_determinants)


def _moved(
    frames: Float32, labels: Ints, origins: Float64, chosen: Ints, gaussians: _Gaussians
) -> Float64:
    """Return the refined positions, in frames, of the phone boundaries with the indices `chosen`.

    `origins` has the original position of every boundary. Boundary n lies between the phones n - 1
    and n. It never passes the middle of either.
    """
    origin = origins[chosen, None]
    candidates = np.rint(origin).astype(int) + np.arange(-_REACH_FRAMES, _REACH_FRAMES + 1)
    window = frames[candidates[:, :-1].clip(0, len(frames) - 1)]

    def log_likelihoods(phones: Ints) -> Float64:
        whitened = (window - gaussians.means[phones, None]) @ gaussians.whitenings[labels[phones]]
        distances = np.square(whitened).sum(axis=2)
        return np.asarray(gaussians.log_determinants[labels[phones], None] - distances / 2)

    # Each later candidate gives one more frame of the window to the earlier phone.
    gains = np.cumsum(log_likelihoods(chosen - 1) - log_likelihoods(chosen), axis=1)
    scores = np.pad(gains, ((0, 0), (1, 0))) / _TEMPERATURE
    scores -= np.square((candidates - origin) / _PRIOR_DEVIATION_FRAMES) / 2
    middle_before = (origin + origins[chosen - 1, None]) / 2
    middle_after = (origin + origins[chosen + 1, None]) / 2
    is_allowed = (candidates >= middle_before + 0.5) & (candidates <= middle_after - 0.5)
    scores[~is_allowed] = -1e30
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    expected = (weights * candidates).sum(axis=1) / weights.sum(axis=1)
    return np.where(is_allowed.any(axis=1), expected, origin[:, 0])
