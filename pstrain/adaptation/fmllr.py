"""Diagonal fMLLR: take the speaker and the microphone out of an aligned utterance's features."""

import numpy as np

from pstrain.arrays import Float32, Float64, Int32
from pstrain.formats.model.parameters import is_full
from pstrain.hmm.model import Hmm
from pstrain.hmm.probabilities import normalised
from pstrain.hmm.viterbi import Alignment

_PRIOR_FRAMES = 50  # for no change, or a short word's errors would pass for its speaker's voice
_MAX_DEVIATION = 3  # standard deviations, so that one ruined phone does not move the others
_MIN_VARIANCE = 1e-4


def compensated(features: Float32, alignment: Alignment, model: Hmm) -> Float32:
    """Shift and scale each dimension so that the speech is likeliest on its path."""
    mdef = model.mdef
    is_speech = ~mdef.is_filler[mdef.triphones[alignment.rows, 0]]
    if not (n_frame := is_speech.sum()):
        return features
    path = mdef.senones[alignment.rows, alignment.states][is_speech]
    senones, places = np.unique(path, return_inverse=True)
    means, variances = (each[places] for each in _as_one_gaussian(model, senones))
    reach, precisions = _MAX_DEVIATION * np.sqrt(variances), 1 / variances
    frames = features[is_speech].clip(means - reach, means + reach)
    centre, expected = (np.average(each, 0, precisions) for each in (frames, means))
    n_total = n_frame + _PRIOR_FRAMES
    # The scale s maximises: n_total * log(s) - spread * s^2 / 2 + agreement * s.
    spread = (precisions * (frames - centre) ** 2).sum(axis=0) + _PRIOR_FRAMES
    agreement = (precisions * (frames - centre) * (means - expected)).sum(axis=0)
    scale = (agreement + np.sqrt(agreement**2 + 4 * spread * n_total)) / (2 * spread)
    shift = (expected - centre) * n_frame / n_total
    return np.asarray((features - centre) * scale + centre + shift, np.float32)


def _as_one_gaussian(model: Hmm, senones: Int32) -> tuple[Float64, Float64]:
    """Return the mean and the variance of each senone's mixture: (len(senones), n_dim)."""
    weights, codebooks = normalised(model.mixw[senones]), model.codebooks[senones]
    firsts, seconds = [], []
    for f, (means, variances) in enumerate(zip(model.means, model.variances, strict=True)):
        diagonals = np.diagonal(variances, 0, 2, 3) if is_full(model.variances) else variances
        shares, own = weights[:, f, np.newaxis].astype(means.dtype), means[codebooks]
        firsts.append((shares @ own)[:, 0])
        seconds.append((shares @ (diagonals[codebooks] + own**2))[:, 0])
    mean, square = np.hstack(firsts, dtype=np.float64), np.hstack(seconds, dtype=np.float64)
    # A senone that was never trained says nothing, unless nothing else does.
    variance = np.where(square > 0, np.maximum(square - mean**2, _MIN_VARIANCE), 1e10)
    return mean, variance
