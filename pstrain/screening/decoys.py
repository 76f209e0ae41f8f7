"""Tell wrong transcripts from right ones, by comparing them with decoys.

A decoy is the text of another recording. Aligning it shows how well a wrong text fits by chance.
"""

import itertools
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Bools, Float64, Ints

# The degrees of freedom of the t distributions. Their heavy tails keep an unusual but right text
# from being taken for a wrong one.
_DEGREES = 4
_MIN_WRONG_SHARE = 0.01  # the lowest estimate of the share of wrong texts
# The weight, in utterances, of a prior that texts are right, and vary in fit as the decoys do.
_PRIOR = 5
_N_ITERATION = 50  # of EM
_PRIOR_WRONG = 3  # this many suspects are assumed to be wrong, besides those that the ranks show
_MAX_WRONG_SHARE = 1 / 4  # of the suspects that are kept, at most this share may be wrong


def choose(texts: Sequence[Hashable], lengths: Ints, turn: int = 0) -> Ints | None:
    """Return for each recording the index of another, with a similar length and a different text.

    That text serves as a decoy: a text that is known to be wrong. `turn` 0 gives the recording that
    is nearest in length. Higher values go farther from that length, alternately shorter and longer.
    The result is None if all the texts are the same.
    """
    order = np.argsort(lengths, kind="stable").tolist()
    runs = [list(run) for _, run in itertools.groupby(order, texts.__getitem__)]
    if len(runs) < 2:
        return None
    chosen = np.empty(len(texts), int)
    for index, run in enumerate(runs):
        others = (runs[n][-1] for n in _nearest_first(index, len(runs)))
        usable = (other for other in others if texts[other] != texts[run[0]])
        chosen[run] = list(itertools.islice(usable, turn + 1))[-1]
    return chosen


def _nearest_first(index: int, n_index: int) -> Iterator[int]:
    for distance in range(1, n_index):
        yield from (n for n in (index - distance, index + distance) if 0 <= n < n_index)


def are_right(n_loss: Ints, n_decoy: int) -> Bools:
    """Return which of some badly fitting texts are right after all.

    Each text was compared, on its own speech, with `n_decoy` decoys (texts of other recordings).
    `n_loss` counts the decoys that fitted better. A right text beats its decoys, even if the model
    fits the voice or the noise badly. A wrong text is like one more decoy, so every rank is equally
    likely for it. The texts in the lower half of the ranks thus show how many are wrong, and how
    many of those reach the top by chance.
    """
    n_rank = n_decoy + 1
    n_wrong = 2 * np.count_nonzero(n_loss > n_decoy / 2) + _PRIOR_WRONG
    n_up_to_rank = np.bincount(n_loss, minlength=n_rank).cumsum()
    n_by_chance = n_wrong * np.arange(1, n_rank + 1) / n_rank
    trusted_ranks = np.flatnonzero(n_by_chance < _MAX_WRONG_SHARE * n_up_to_rank)
    return np.asarray(n_loss <= min(trusted_ranks.max(initial=-1), n_decoy // 4))


class Boundary(NamedTuple):
    """The threshold on a text's fit to its speech that separates right texts from wrong ones."""

    min_fit: float  # a text with a lower fit is more likely wrong than right
    separation: float  # how much better right texts fit than decoys, in the decoys' deviations


def boundary(fits: Float64, decoy_fits: Float64) -> Boundary:
    """Estimate the threshold on a text's fit to its speech, under which it is probably wrong.

    `fits` is modelled as a mixture of right and wrong texts, each with a Student's t distribution.
    `decoy_fits` come from texts that are known to be wrong, and give the distribution of the wrong
    texts. EM estimates the share of wrong texts, and the distribution of the right ones. So the
    threshold is low if few texts are wrong.
    """
    # A text of the wrong length can fit absurdly badly, so the scale comes from the upper half.
    wrong_centre, upper = np.percentile(decoy_fits, [50, 84]).tolist()
    wrong_scale = max(0.9 * (upper - wrong_centre), 1e-3)
    fits = np.maximum(fits, wrong_centre)
    centre = float(np.percentile(fits, 75))
    scale = wrong_scale
    wrong_share = 0.25

    def chance_right(values: Float64) -> Float64:
        wrong = wrong_share * _density(values, wrong_centre, wrong_scale)
        right = (1 - wrong_share) * _density(values, centre, scale)
        return right / (right + wrong)

    for _ in range(_N_ITERATION):
        chances = chance_right(fits)
        weights = chances * (_DEGREES + 1) / (_DEGREES + ((fits - centre) / scale) ** 2)
        centre = float(np.average(fits, weights=weights))
        squares = np.sum(weights * (fits - centre) ** 2) + _PRIOR * wrong_scale**2
        scale = float(np.sqrt(squares / (chances.sum() + _PRIOR)))
        wrong_share = max(float(np.sum(1 - chances)) / (len(fits) + _PRIOR), _MIN_WRONG_SHARE)
    between = np.linspace(wrong_centre, centre, 200, dtype=np.float64)
    min_fit = between[chance_right(between) < 0.5].max(initial=-np.inf)
    return Boundary(float(min_fit), (centre - wrong_centre) / wrong_scale)


def _density(values: Float64, centre: float, scale: float) -> Float64:
    """Return Student's t density, without its constant factor."""
    return np.asarray(
        (1 + ((values - centre) / scale) ** 2 / _DEGREES) ** (-(_DEGREES + 1) / 2) / scale
    )
