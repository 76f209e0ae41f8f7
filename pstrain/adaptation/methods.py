"""The ways to adapt a model, and the choice among them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pstrain import parallel
from pstrain.adaptation import evidence, map_estimation, mllr
from pstrain.formats import parameters
from pstrain.formats.counts import Counts
from pstrain.hmm.batches import Batch
from pstrain.hmm.baum_welch import Accumulator, Pass
from pstrain.hmm.graph import Contexts
from pstrain.hmm.model import Hmm
from pstrain.hmm.probabilities import normalised
from pstrain.hmm.scorer import Scorer, Scoring
from pstrain.hmm.search import SearchSummary

NAMES = ("auto", "mllr", "map", "both")
MAP_LEAST_SECONDS = 30  # in less, most Gaussians see no frame
_CONTEXTS = Contexts(as_decoder=True)  # adapt the senones that PocketSphinx will use

# What the unadapted model is worth, in frames. These did well on held-out speech.
_MLLR_PRIOR = 500 / 14  # for each value in a row of the transform: 500 for a stream of 13
_TAUS = (10.0, 3.0, 30.0)  # for each Gaussian's mean, the usual one first
_VARIANCE_TAUS, _WEIGHT_TAUS = 2, 3  # for its variance, and for a senone's weights, in taus


class Method(NamedTuple):
    mllr: bool
    tau: float | None  # of MAP, which follows MLLR; None for no MAP

    def __str__(self) -> str:
        steps = ["MLLR"] * self.mllr + ([f"MAP (tau {self.tau:g})"] if self.tau else [])
        return " and ".join(steps) or "none"


UNCHANGED = Method(False, None)


def candidates(name: str, seconds: float) -> list[Method]:
    """Return the methods worth trying on so much speech, the safest bet first."""
    linear = [Method(True, None)]
    alone, both = ([Method(first, tau) for tau in _TAUS] for first in (False, True))
    auto = linear if seconds < MAP_LEAST_SECONDS else both + alone + linear
    return {"auto": auto, "mllr": linear, "map": alone, "both": both}[name]


def survey(
    model: Hmm, batches: Iterable[Batch], n_threads: int, *, counting: bool = False
) -> tuple[SearchSummary, Accumulator]:
    """Make one pass of Baum-Welch. Without `counting`, the totals stay at zero."""
    scorer = Scorer(model, Scoring())
    this_pass = Pass(scorer, retry_factors=(1e50, 1e200), contexts=_CONTEXTS, counts=counting)
    summary, totals = SearchSummary(), Accumulator(scorer)
    for done in parallel.ordered_map(this_pass.accumulate, batches, n_threads):
        summary.add(done.results)
        if done.sums:
            totals.add(done.sums)
    return summary, totals


@dataclass(eq=False)
class Adapter:
    """Adapts one model to one set of speech. Methods share the passes that they have in common."""

    model: Hmm
    batches: Sequence[Batch]
    n_threads: int

    def adapted(self, method: Method) -> Hmm:
        start = self._transformed if method.mllr else self
        return _by_map(start.model, start._counts, method.tau) if method.tau else start.model

    @cached_property
    def _counts(self) -> Counts:
        _, totals = survey(self.model, self.batches, self.n_threads, counting=True)
        return totals.counts(two_pass=False)

    @cached_property
    def _transformed(self) -> "Adapter":
        return replace(self, model=_by_mllr(self.model, self._counts))


def _by_mllr(model: Hmm, counts: Counts) -> Hmm:
    seen, classes = evidence.checked(counts.gauden, model.means), np.zeros(model.n_codebook, int)
    method = mllr.MllrOptions(prior=_MLLR_PRIOR * (max(model.lengths) + 1))
    transform = mllr.solve(model.means, model.variances, seen, classes, method=method)
    means = mllr.transform_means(model.means, transform, classes)
    for new, old, variances in zip(means, model.means, model.variances, strict=True):
        unused = ~variances.reshape(*old.shape[:2], -1).any(axis=2)  # as in a small mixture's tail
        new[unused] = old[unused]
    return replace(model, means=means)


def _by_map(model: Hmm, counts: Counts, frames: float) -> Hmm:
    """Full covariances stay as they are: they need far more speech."""
    assert counts.mixw is not None
    seen, variances = evidence.checked(counts.gauden, model.means), model.variances
    tau = np.full(seen.occupancy.shape, frames)
    means = map_estimation.means_by_tau(model.means, seen, tau)
    if not parameters.is_full(variances):
        worth = _VARIANCE_TAUS * tau
        variances = map_estimation.adapt_variances(model.means, variances, means, seen, worth)
    shares = _WEIGHT_TAUS * tau / model.n_density
    mixw = map_estimation.adapt_weights(
        normalised(model.mixw), counts.mixw, model.codebooks, shares
    )
    return replace(model, means=means, variances=variances, mixw=mixw)
