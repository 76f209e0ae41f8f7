"""Smooth mixture weights by deleted interpolation."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Bools, Float64
from pstrain.formats.mdef import ModelDef
from pstrain.kernels.interpolation import fit_weights

INITIAL_LAMBDAS = (0.6, 0.3, 0.1)
TOLERANCE = 1e-4


class Smoothed(NamedTuple):
    mixw: Float64  # (n_senone, n_stream, n_density)
    lambdas: Float64  # (n_senone, 3): the shares of its own, its parents' and uniform weights
    converged: Bools  # (n_senone,)


def deleted(halves: Float64, model: ModelDef, ci_share: float, max_iterations: int) -> Smoothed:
    """Mix each CD senone with its CI parents and the uniform, as best predicts unseen counts.

    `halves` holds the counts from two halves of a corpus: (n_senone, 2, n_stream, n_density).
    """
    n_senone, _, n_stream, n_density = halves.shape
    mixw = np.full((n_senone, n_stream, n_density), 1 / n_density)
    lambdas, converged = np.full((n_senone, 3), 1 / 3), np.ones(n_senone, bool)
    ci = halves[: model.n_ci_senone].sum(axis=1)
    mixw[: len(ci)] = ci_share * ci + (1 - ci_share) * ci.mean(axis=2, keepdims=True)
    for senone, uses in _parents(model).items():
        own, parents = halves[senone], halves[list(uses)]
        lambdas[senone] = INITIAL_LAMBDAS
        converged[senone] = _fit(own, parents, lambdas[senone], max_iterations)
        parent = np.average(_pooled(parents), axis=0, weights=list(uses.values()))
        own_share, parent_share, uniform_share = lambdas[senone]
        mixw[senone] = own_share * _pooled(own) + parent_share * parent + uniform_share / n_density
    return Smoothed(mixw, lambdas, converged)


def _parents(model: ModelDef) -> dict[int, dict[int, int]]:
    """Return the CI senones that each CD senone refines, and in how many triphone states."""
    senones = model.senones[model.n_phone :].astype(np.int64)
    parents = model.senones[model.triphones[model.n_phone :, 0]]
    pairs, n_uses = np.unique(senones * model.n_senone + parents, return_counts=True)
    uses: dict[int, dict[int, int]] = defaultdict(dict)
    for pair, n_use in zip(pairs.tolist(), n_uses.tolist(), strict=True):
        senone, parent = divmod(pair, model.n_senone)
        if senone >= model.n_ci_senone:
            uses[senone][parent] = n_use
    return uses


def _fit(own: Float64, parents: Float64, lambdas: Float64, max_iterations: int) -> bool:
    """Fit `lambdas` so that each half best predicts the other. Return whether they converged."""
    counts, by_own, by_parent = np.broadcast_arrays(
        own[::-1], own / _totals(own), parents / _totals(parents)
    )
    seen = counts > 0
    events = counts[seen], by_own[seen], by_parent[seen]
    return fit_weights(*events, 1 / own.shape[-1], lambdas, max_iterations, TOLERANCE)


def _totals(halves: Float64) -> Float64:
    """Return each half's frames. A senone that either half lacks gets no probability at all."""
    totals = halves[..., :1, :].sum(axis=-1, keepdims=True)
    return np.where((totals > 0).all(axis=-3, keepdims=True), totals, np.inf)


def _pooled(halves: Float64) -> Float64:
    return np.asarray(halves.sum(axis=-3) / _totals(halves).sum(axis=-3))
