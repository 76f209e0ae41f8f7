"""Smooth mixture weights by deleted interpolation.

The weights of each context-dependent (CD) senone are mixed with those of its context-independent
(CI) senones, called its parents, and with uniform weights. The three shares, called lambdas, are
chosen so that each half of the corpus best predicts the other half.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Bools, Float64
from pstrain.formats.model.mdef import ModelDef
from pstrain.kernels.interpolation import fit_weights

INITIAL_LAMBDAS = (0.6, 0.3, 0.1)  # the first guess at the CD, CI and uniform shares
TOLERANCE = 1e-4  # the lambdas have converged when they change by less than this


class Smoothed(NamedTuple):
    """Mixture weights after deleted interpolation, with each senone's interpolation weights."""

    mixw: Float64  # (n_senone, n_stream, n_density)
    lambdas: Float64  # (n_senone, 3): the shares of the CD, CI and uniform weights
    converged: Bools  # (n_senone,)


def deleted(halves: Float64, model: ModelDef, ci_share: float, max_iterations: int) -> Smoothed:
    """Return the mixture weights of all senones, smoothed by deleted interpolation.

    `halves` holds the counts from two halves of a corpus: (n_senone, 2, n_stream, n_density). A
    context-independent senone is only mixed with uniform weights, and `ci_share` is the share of
    its own weights in that mix.
    """
    n_senone, _, n_stream, n_density = halves.shape
    mixw = np.full((n_senone, n_stream, n_density), 1 / n_density)
    lambdas = np.full((n_senone, 3), 1 / 3)
    converged = np.ones(n_senone, bool)
    ci = halves[: model.n_ci_senone].sum(axis=1)
    mixw[: len(ci)] = ci_share * ci + (1 - ci_share) * ci.mean(axis=2, keepdims=True)
    for senone, uses in _parents(model).items():
        cd = halves[senone]
        parents = halves[list(uses)]
        lambdas[senone] = INITIAL_LAMBDAS
        converged[senone] = _fit(cd, parents, lambdas[senone], max_iterations)
        parent = np.average(_pooled(parents), axis=0, weights=list(uses.values()))
        cd_share, parent_share, uniform_share = lambdas[senone]
        mixw[senone] = cd_share * _pooled(cd) + parent_share * parent + uniform_share / n_density
    return Smoothed(mixw, lambdas, converged)


def _parents(model: ModelDef) -> dict[int, dict[int, int]]:
    """Map each context-dependent senone to its parents, the senones of its base phones.

    A parent is the context-independent senone of the same HMM state. The result is {senone:
    {parent: the number of triphone states that link the two}}.
    """
    senones = model.senones[model.n_phone :].astype(np.int64)
    parents = model.senones[model.triphones[model.n_phone :, 0]]
    pairs, n_uses = np.unique(senones * model.n_senone + parents, return_counts=True)
    uses: dict[int, dict[int, int]] = defaultdict(dict)
    for pair, n_use in zip(pairs.tolist(), n_uses.tolist(), strict=True):
        senone, parent = divmod(pair, model.n_senone)
        if senone >= model.n_ci_senone:
            uses[senone][parent] = n_use
    return uses


def _fit(cd: Float64, parents: Float64, lambdas: Float64, max_iterations: int) -> bool:
    """Fit a senone's interpolation weights `lambdas`, and return whether they converged.

    `lambdas` is changed in place. `cd` holds the mixture weight counts of the context-dependent
    senone in both halves of the corpus. `parents` holds those of the context-independent senones
    with which it is smoothed.
    """
    other_half = cd[::-1]
    counts, by_cd, by_parent = np.broadcast_arrays(
        other_half, cd / _totals(cd), parents / _totals(parents)
    )
    seen = counts > 0
    uniform = 1 / cd.shape[-1]
    return fit_weights(
        counts[seen], by_cd[seen], by_parent[seen], uniform, lambdas, max_iterations, TOLERANCE
    )


def _totals(halves: Float64) -> Float64:
    """Return a senone's number of frames in each half of the corpus.

    If either half has no frames, both totals are infinite, so that dividing by them gives zeros.
    """
    totals = halves[..., :1, :].sum(axis=-1, keepdims=True)
    return np.where((totals > 0).all(axis=-3, keepdims=True), totals, np.inf)


def _pooled(halves: Float64) -> Float64:
    """Return a senone's mixture weights, estimated from both halves of the corpus together."""
    return np.asarray(halves.sum(axis=-3) / _totals(halves).sum(axis=-3))
