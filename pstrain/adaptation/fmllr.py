"""Diagonal fMLLR: normalise an aligned utterance's features for its speaker and microphone.

fMLLR is a linear transform of the features that makes them likeliest under the model. The diagonal
form only shifts and scales each dimension, so one sentence is enough to estimate it.
"""

import numpy as np

from pstrain.arrays import Float32, Float64, Int32
from pstrain.formats.model.parameters import is_full
from pstrain.hmm.model import Hmm
from pstrain.hmm.probabilities import normalised
from pstrain.hmm.viterbi import Alignment

# The prior for no change is worth this many frames. Without it, the errors in one short word
# would be taken for the speaker's voice.
_PRIOR_FRAMES = 50
# Frames are clipped at this many standard deviations, so that one bad phone cannot move the others.
_MAX_DEVIATION = 3
_MIN_VARIANCE = 1e-4
# A senone that was never trained gets this variance, so that it has almost no weight.
_UNTRAINED_VARIANCE = 1e10


def compensated(features: Float32, alignment: Alignment, model: Hmm) -> Float32:
    """Shift and scale each dimension of the features to fit the aligned senones best.

    `features` has the shape (n_frame, n_dim). Frames of silence and noise do not count in the fit.
    """
    mdef = model.mdef
    is_speech = ~mdef.is_filler[mdef.triphones[alignment.rows, 0]]
    n_frame = is_speech.sum()
    if not n_frame:
        return features
    path = mdef.senones[alignment.rows, alignment.states][is_speech]
    senones, senone_of_frame = np.unique(path, return_inverse=True)
    senone_means, senone_variances = _as_one_gaussian(model, senones)
    means = senone_means[senone_of_frame]
    variances = senone_variances[senone_of_frame]
    precisions = 1 / variances
    limit = _MAX_DEVIATION * np.sqrt(variances)
    frames = features[is_speech].clip(means - limit, means + limit)

    centre = np.average(frames, 0, precisions)
    expected = np.average(means, 0, precisions)
    n_total = n_frame + _PRIOR_FRAMES
    # The scale s maximises: n_total * log(s) - spread * s^2 / 2 + agreement * s.
    spread = (precisions * (frames - centre) ** 2).sum(axis=0) + _PRIOR_FRAMES
    agreement = (precisions * (frames - centre) * (means - expected)).sum(axis=0)
    scale = (agreement + np.sqrt(agreement**2 + 4 * spread * n_total)) / (2 * spread)
    shift = (expected - centre) * n_frame / n_total
    return np.asarray((features - centre) * scale + centre + shift, np.float32)


def _as_one_gaussian(model: Hmm, senones: Int32) -> tuple[Float64, Float64]:
    """Return the mean and the variance of each senone's whole mixture: (len(senones), n_dim)."""
    weights = normalised(model.mixw[senones])
    codebooks = model.codebooks[senones]
    first_moments = []
    second_moments = []
    for stream, (means, variances) in enumerate(zip(model.means, model.variances, strict=True)):
        diagonals = np.diagonal(variances, 0, 2, 3) if is_full(model.variances) else variances
        shares = weights[:, stream, np.newaxis].astype(means.dtype)
        senone_means = means[codebooks]
        first_moments.append((shares @ senone_means)[:, 0])
        second_moments.append((shares @ (diagonals[codebooks] + senone_means**2))[:, 0])
    mean = np.hstack(first_moments, dtype=np.float64)
    square = np.hstack(second_moments, dtype=np.float64)
    variance = np.maximum(square - mean**2, _MIN_VARIANCE)
    return mean, np.where(square > 0, variance, _UNTRAINED_VARIANCE)
