"""The methods of `pstrain adapt`: MLLR, MAP or both, and the choice between them.

MLLR moves all of the means by one linear transform, so it needs little speech. MAP moves each
Gaussian by the frames that it has seen, so it gains more when there is much speech.
"""

import logging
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

log = logging.getLogger(__name__)

NAMES = ("auto", "mllr", "map", "both")
MAP_MIN_SECONDS = 30  # with less speech, most Gaussians see no frame

# These say how many frames the unadapted model is worth. They did well on held-out speech.
_MLLR_PRIOR_FRAMES = 500 / 14  # for each value in a row of the transform: 500 for 13 features
_TAUS = (10.0, 3.0, 30.0)  # MAP's tau, for each Gaussian's mean; the usual value comes first
_VARIANCE_TAU_FACTOR = 2  # a Gaussian's variance is worth this many times tau
_WEIGHT_TAU_FACTOR = 3  # a senone's mixture weights are worth this many times tau

_HELD_OUT_EVERY = 5  # one utterance in this many is held out, to compare the methods on
_MAX_HELD_OUT = 200  # about this many utterances are enough for that comparison


class Method(NamedTuple):
    """A way to adapt a model: by MLLR, by MAP, by MLLR and then MAP, or not at all."""

    mllr: bool
    tau: float | None  # the weight of MAP's prior, in frames; None for no MAP

    def __str__(self) -> str:
        steps = []
        if self.mllr:
            steps.append("MLLR")
        if self.tau:
            steps.append(f"MAP (tau {self.tau:g})")
        return " and ".join(steps) or "none"


UNCHANGED = Method(False, None)


class MethodChoice(NamedTuple):
    """The chosen way to adapt, with the held-out log likelihood per frame before and after."""

    method: Method
    n_held_out: int  # utterances; with none, the likelihoods are those of the adaptation speech
    likelihood_before: float
    likelihood_after: float


def candidates(name: str, seconds: float) -> list[Method]:
    """Return the adaptation methods to try, with the safest first.

    `name` is the user's choice: "auto", "mllr", "map" or "both". `seconds` is the length of the
    adaptation speech. With little speech, "auto" tries only MLLR.
    """
    mllr_alone = [Method(True, None)]
    map_alone = [Method(False, tau) for tau in _TAUS]
    both = [Method(True, tau) for tau in _TAUS]
    auto = mllr_alone if seconds < MAP_MIN_SECONDS else both + map_alone + mllr_alone
    return {"auto": auto, "mllr": mllr_alone, "map": map_alone, "both": both}[name]


def choose(model: Hmm, speech: UtteranceSet, name: str, seconds: float) -> MethodChoice:
    """Choose the adaptation method that gives held-out speech the highest likelihood.

    Each method is tried on most of `speech`, and tested on the rest. `name` is "auto", "mllr",
    "map" or "both", and `seconds` is the length of the speech. If every method makes the held-out
    speech less likely, "auto" chooses to leave the model unchanged.
    """
    utterances = speech.utterances
    step = max(min(_HELD_OUT_EVERY, len(utterances)), len(utterances) // _MAX_HELD_OUT)
    held_out = utterances[step - 1 :: step] if len(utterances) > 1 else []
    methods = candidates(name, seconds)
    if len(utterances) < _HELD_OUT_EVERY:
        # Too large a share of the speech is held out for a fair comparison.
        methods = methods[:1]
    adapter = Adapter(model, speech.of(sorted(set(utterances) - set(held_out))))
    validation = speech.of(held_out or utterances)

    likelihoods = {}
    for method in (UNCHANGED, *methods):
        summary, _ = search(adapter.adapted(method), validation)
        summary.check()
        likelihoods[method] = summary.log_likelihood / summary.n_frame
    best = max(methods, key=likelihoods.__getitem__)
    loss = likelihoods[UNCHANGED] - likelihoods[best]
    if loss > 0:
        outcome = "the original may be better"
        if name == "auto":
            best = UNCHANGED
            outcome = "the model is copied unchanged"
        log.warning("adapting made held-out speech less likely, by %.2f, so %s", loss, outcome)
    return MethodChoice(best, len(held_out), likelihoods[UNCHANGED], likelihoods[best])


def search(
    model: Hmm, speech: UtteranceSet, *, counts: bool = False
) -> tuple[SearchSummary, Accumulator]:
    """Make one Baum-Welch pass over `speech`, and return its summary and its statistics.

    Unless `counts` is set, only likelihoods are computed, and the statistics stay zero.
    """
    this_pass = Pass(Scorer(model, Scoring()), ADAPTATION, counts=counts)
    return accumulate(this_pass, speech.batches(), speech.n_threads)


@dataclass(eq=False)
class Adapter:
    """Adapts one model to one set of speech, by MLLR, MAP or both.

    The Baum-Welch counts are cached, so that trying several kinds of adaptation repeats no pass.
    """

    model: Hmm
    speech: UtteranceSet

    def adapted(self, method: Method) -> Hmm:
        """Return the model adapted by `method`. The original model is not changed."""
        start = self._after_mllr if method.mllr else self
        return _by_map(start.model, start._counts, method.tau) if method.tau else start.model

    @cached_property
    def _counts(self) -> Counts:
        _, totals = search(self.model, self.speech, counts=True)
        return totals.counts(two_pass=False)

    @cached_property
    def _after_mllr(self) -> "Adapter":
        return replace(self, model=_by_mllr(self.model, self._counts))


def mllr_transform(model: Hmm, counts: Counts) -> MllrTransform:
    """Return one MLLR transform for all of the means. A prior draws it towards the identity."""
    assert counts.gauden
    one_class = np.zeros(model.n_codebook, int)
    options = mllr.MllrOptions(prior=_MLLR_PRIOR_FRAMES * (max(model.lengths) + 1))
    return mllr.solve(model.means, model.variances, counts.gauden, one_class, options=options)


def _by_mllr(model: Hmm, counts: Counts) -> Hmm:
    one_class = np.zeros(model.n_codebook, int)
    means = mllr.transform_means(model.means, mllr_transform(model, counts), one_class)
    for new, old, variances in zip(means, model.means, model.variances, strict=True):
        # Gaussians with no variance only pad a small mixture, so they stay as they are.
        unused = ~variances.reshape(*old.shape[:2], -1).any(axis=2)
        new[unused] = old[unused]
    return replace(model, means=means)


def _by_map(model: Hmm, counts: Counts, tau_frames: float) -> Hmm:
    """Adapt by MAP. Full covariances stay as they are, since they need far more speech."""
    assert counts.gauden and counts.mixw is not None
    tau = np.full(counts.gauden.occupancy.shape, tau_frames)
    means = map_estimation.means_by_tau(model.means, counts.gauden, tau)
    variances = model.variances
    if not parameters.is_full(variances):
        variance_tau = _VARIANCE_TAU_FACTOR * tau
        variances = map_estimation.adapt_variances(
            model.means, variances, means, counts.gauden, variance_tau
        )
    weight_tau = _WEIGHT_TAU_FACTOR * tau / model.n_density
    mixw = map_estimation.adapt_weights(
        normalised(model.mixw), counts.mixw, model.codebooks, weight_tau
    )
    return replace(model, means=means, variances=variances, mixw=mixw)
