"""MLLR, MAP or both, as `pstrain adapt` applies them to a model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pstrain.adaptation import map_estimation, mllr
from pstrain.formats.model import parameters
from pstrain.formats.model.counts import Counts
from pstrain.formats.model.mllr import MllrTransform
from pstrain.hmm.batches import UtteranceSet
from pstrain.hmm.baum_welch import Accumulator, Pass, accumulate
from pstrain.hmm.model import Hmm
from pstrain.hmm.probabilities import normalised
from pstrain.hmm.scorer import Scorer, Scoring
from pstrain.hmm.search import ADAPTATION, SearchSummary

NAMES = ("auto", "mllr", "map", "both")
MAP_MIN_SECONDS = 30  # in less, most Gaussians see no frame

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
    auto = linear if seconds < MAP_MIN_SECONDS else both + alone + linear
    return {"auto": auto, "mllr": linear, "map": alone, "both": both}[name]


def search(
    model: Hmm, speech: UtteranceSet, *, counts: bool = False
) -> tuple[SearchSummary, Accumulator]:
    """Make one pass of Baum-Welch. Without `counts` it only scores, and the totals stay zero."""
    this_pass = Pass(Scorer(model, Scoring()), ADAPTATION, counts=counts)
    return accumulate(this_pass, speech.batches(), speech.n_threads)


@dataclass(eq=False)
class Adapter:
    """Adapts one model to one set of speech. Methods share the passes that they have in common."""

    model: Hmm
    speech: UtteranceSet

    def adapted(self, method: Method) -> Hmm:
        start = self._transformed if method.mllr else self
        return _by_map(start.model, start._counts, method.tau) if method.tau else start.model

    @cached_property
    def _counts(self) -> Counts:
        _, totals = search(self.model, self.speech, counts=True)
        return totals.counts(two_pass=False)

    @cached_property
    def _transformed(self) -> "Adapter":
        return replace(self, model=_by_mllr(self.model, self._counts))


def mllr_transform(model: Hmm, counts: Counts) -> MllrTransform:
    """Return one transform of all the means, drawn towards the identity."""
    assert counts.gauden
    seen, classes = counts.gauden, np.zeros(model.n_codebook, int)
    options = mllr.MllrOptions(prior=_MLLR_PRIOR * (max(model.lengths) + 1))
    return mllr.solve(model.means, model.variances, seen, classes, options=options)


def _by_mllr(model: Hmm, counts: Counts) -> Hmm:
    transform, classes = mllr_transform(model, counts), np.zeros(model.n_codebook, int)
    means = mllr.transform_means(model.means, transform, classes)
    for new, old, variances in zip(means, model.means, model.variances, strict=True):
        unused = ~variances.reshape(*old.shape[:2], -1).any(axis=2)  # as in a small mixture's tail
        new[unused] = old[unused]
    return replace(model, means=means)


def _by_map(model: Hmm, counts: Counts, frames: float) -> Hmm:
    """Adapt by MAP. Full covariances stay as they are, since they need far more speech."""
    assert counts.gauden and counts.mixw is not None
    seen, variances = counts.gauden, model.variances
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
