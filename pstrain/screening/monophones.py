"""Train a small context-independent model in memory, quickly, from a flat start."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pstrain.formats.model.mdef import ModelDef
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.formats.model.parameters import streams_of
from pstrain.gmm import split, update
from pstrain.hmm.batches import Batch
from pstrain.hmm.baum_welch import Pass, accumulate
from pstrain.hmm.model import Hmm
from pstrain.hmm.scorer import Scorer, Scoring
from pstrain.hmm.search import SearchOptions
from pstrain.trees.inventory import Inventory

N_STATE = 3  # in each phone's HMM
_QUIET_SHARE = 0.25  # of the frames; about this much of a corpus is silence
_VARIANCE_PRIOR = 40  # in frames; it keeps a rare phone's variance from becoming too small


def flat(phones: tuple[str, ...], batches: Sequence[Batch]) -> Hmm:
    """Return a flat-start monophone model, with one Gaussian in each state.

    Silence gets the mean of the quiet frames, and every other phone the mean of the other frames.
    With only a few minutes of speech, a start from one mean for all phones often makes some phone
    learn the pauses. The first feature of each frame must be its energy, such as c0.
    """
    frames = np.concatenate([batch.chunk.features() for batch in batches])
    is_quiet = frames[:, 0] <= np.quantile(frames[:, 0], _QUIET_SHARE)
    n_phone = len(phones)
    inventory = Inventory(phones, [phone == SILENCE for phone in phones])
    definition = ModelDef.of_table(inventory.model([], N_STATE))
    senones = definition.senones.ravel()
    means = np.tile(frames[~is_quiet].mean(axis=0), (len(senones), 1, 1))
    variances = np.tile(frames.var(axis=0), (len(senones), 1, 1))
    means[definition.senones[definition.phone_index[SILENCE]]] = frames[is_quiet].mean(axis=0)
    arcs = 0.75 * np.eye(N_STATE, N_STATE + 1) + 0.25 * np.eye(N_STATE, N_STATE + 1, 1)
    transitions = np.tile(arcs, (n_phone, 1, 1))
    weights = np.ones((len(senones), 1, 1))
    return Hmm(definition, [means], [variances], weights, transitions, senones)


def trained(model: Hmm, batches: Sequence[Batch], n_pass: int, n_threads: int) -> Hmm:
    """Re-estimate a model with one feature stream, by `n_pass` passes of Baum-Welch.

    Parameters that get no training frames keep their values.
    """
    for _ in range(n_pass):
        this_pass = Pass(Scorer(model, Scoring()), SearchOptions(retry_factors=()))
        _, totals = accumulate(this_pass, batches, n_threads)
        seen = totals.counts(two_pass=False).gauden
        assert seen
        sums = seen.tables()
        (means,) = streams_of(update.means(sums))
        (variances,) = streams_of(update.variances(sums, _VARIANCE_PRIOR))
        weights = seen.occupancy
        arcs = totals.transitions
        has_frames = weights[:, 0, :, np.newaxis] > 0
        model = replace(
            model,
            means=[np.where(has_frames, means, model.means[0])],
            variances=[np.where(has_frames, variances, model.variances[0])],
            mixw=np.where(weights.any(axis=2, keepdims=True), weights, model.mixw),
            tmat=np.where(arcs.any(axis=2, keepdims=True), arcs, model.tmat),
        )
    return model


def doubled(model: Hmm) -> Hmm:
    """Split each Gaussian in two. The model must have only one feature stream."""
    weights = model.mixw[:, 0]
    mixtures = split.Mixtures(weights, weights, model.means[0], model.variances[0])
    _, weights, means, variances = split.grown(mixtures, 2 * model.n_density, 0)
    return replace(model, means=[means], variances=[variances], mixw=weights[:, np.newaxis])
