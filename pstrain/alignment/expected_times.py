"""Move each boundary between phones from the best path to its mean over all the nearby paths.

Where two sounds are alike, as a vowel and a glide are, the best path may give one of them nearly
all of the frames for a very small gain. So the forward-backward algorithm is run on the aligned
phones with much flattened likelihoods. A clear boundary stays where it is, and a doubtful one goes
to the middle of the places that are plausible.
"""

import numpy as np

from pstrain.arrays import Bools, Float64, Ints
from pstrain.hmm.garbage import STEPS, BaseScores

_REACH_FRAMES = 20  # the farthest that a boundary may move
# Log likelihoods are scaled so that, in a usual frame, the best state beats the median one by this.
_FLAT_SPREAD = 0.6


def expected_firsts(
    scores: BaseScores, n_state: int, labels: Ints, firsts: Ints, is_fixed: Bools
) -> Float64:
    """Return the expected first frame of each aligned phone, and the end of the last.

    `scores` are those of the base phones' states, of which each has `n_state`. `labels` has each
    phone's base phone, and `firsts` has the boundaries on the best path. `is_fixed` marks those
    that must stay, which must include the first and the last.
    """
    reach = np.where(is_fixed, 0, _REACH_FRAMES)
    # No boundary may pass a fixed one.
    lows = np.maximum.accumulate(firsts - reach).tolist()
    highs = np.minimum.accumulate((firsts + reach)[::-1])[::-1].tolist()
    by_state = scores.costs.reshape(len(scores.costs), -1, n_state)
    scales = scores.spreads * np.float64(-_FLAT_SPREAD / STEPS / np.median(scores.spreads))
    # A phone with skipped states keeps only as many states as it has frames.
    log_likelihoods = [
        by_state[low:high, label, :length].T * scales[low:high]
        for low, high, label, length in zip(lows, highs[1:], labels, np.diff(firsts), strict=False)
    ]
    widths = [high - low + 1 for low, high in zip(lows, highs, strict=True)]
    forward = _forward(log_likelihoods, widths)
    backward = _forward([phone[::-1, ::-1] for phone in log_likelihoods[::-1]], widths[::-1])
    moves = []
    for before, after in zip(forward, reversed(backward), strict=True):
        posteriors = np.exp(before + after[::-1] - forward[-1][0])
        moves.append(posteriors @ np.arange(len(posteriors)))
    return np.asarray(np.add(lows, moves))


def _forward(log_likelihoods: list[Float64], widths: list[int]) -> list[Float64]:
    """Return, for each place of each boundary, the log likelihood of all the paths up to it.

    `widths` has the number of places that each boundary may take. `log_likelihoods` has an array
    (state, frame) for each phone, from the first place of its start to the last place of its end.
    """
    result = [np.zeros(1)]
    for scores, width in zip(log_likelihoods, widths[1:], strict=True):
        paths = np.full(scores.shape[1] + 1, -np.inf)
        paths[: len(result[-1])] = result[-1]
        totals = np.zeros((len(scores), len(paths)))
        np.cumsum(scores, axis=1, out=totals[:, 1:])
        for total in totals:  # a state ends after at least one frame, wherever it began
            paths[1:] = np.logaddexp.accumulate(paths - total)[:-1] + total[1:]
            paths[0] = -np.inf
        result.append(paths[-width:])
    return result
