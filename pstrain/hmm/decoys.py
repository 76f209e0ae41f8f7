"""Decoys: recordings paired with texts that are not theirs, to show how wrong texts fit."""

import itertools
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Float64, Ints

_DEGREES = 4  # of freedom; with such heavy tails, an odd but right utterance stays right
_MIN_SHARE = 0.01
_PRIOR = 5  # utterances' worth of belief that texts are right, and spread as the decoys are
_N_ITERATION = 50


def choose(texts: Sequence[Hashable], lengths: Ints) -> Ints | None:
    """Return for each recording one of like length with another text; None if there is none."""
    order = np.argsort(lengths, kind="stable").tolist()
    runs = [list(run) for _, run in itertools.groupby(order, texts.__getitem__)]
    if len(runs) < 2:
        return None
    chosen = np.empty(len(texts), int)
    for run, neighbour in zip(runs, [runs[1], *runs[:-1]], strict=True):
        chosen[run] = neighbour[-1]
    return chosen


class Boundary(NamedTuple):
    min_fit: float  # below it, a text is likelier wrong than right
    separation: float  # of the right texts from the decoys, in the decoys' spreads


def boundary(fits: Float64, decoy_fits: Float64) -> Boundary:
    """Model `fits` as a mixture of right and wrong texts, each in a Student's t distribution.

    The decoys fix the distribution of the wrong ones. EM finds their share and the other
    distribution, so the boundary is low where few texts are wrong.
    """
    # A text of the wrong length can fit absurdly badly, so only the upper half is informative.
    wrong_centre, upper = np.percentile(decoy_fits, [50, 84]).tolist()
    wrong_scale = max(0.9 * (upper - wrong_centre), 1e-3)
    fits = np.maximum(fits, wrong_centre)
    centre, scale, wrong_share = float(np.percentile(fits, 75)), wrong_scale, 0.25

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
        wrong_share = max(float(np.sum(1 - chances)) / (len(fits) + _PRIOR), _MIN_SHARE)
    between = np.linspace(wrong_centre, centre, 200, dtype=np.float64)
    min_fit = between[chance_right(between) < 0.5].max(initial=-np.inf)
    return Boundary(float(min_fit), (centre - wrong_centre) / wrong_scale)


def _density(values: Float64, centre: float, scale: float) -> Float64:
    """Return Student's t density, but for a constant factor."""
    return np.asarray(
        (1 + ((values - centre) / scale) ** 2 / _DEGREES) ** (-(_DEGREES + 1) / 2) / scale
    )
