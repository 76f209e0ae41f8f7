"""Train a small context-independent model in memory, quickly, from a flat start."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pstrain.formats.mdef import ModelDef
from pstrain.formats.mdef_table import SILENCE
from pstrain.formats.parameters import streams_of
from pstrain.hmm import split, update
from pstrain.hmm.batches import Batch
from pstrain.hmm.baum_welch import Pass, accumulate
from pstrain.hmm.model import Hmm
from pstrain.hmm.scorer import Scorer, Scoring
from pstrain.hmm.search import SearchOptions
from pstrain.trees.inventory import Inventory

N_STATE = 3
_VARIANCE_PRIOR = 40  # in frames; it keeps a rare phone from fitting only its own examples


def flat(phones: tuple[str, ...], batches: Sequence[Batch]) -> Hmm:
    """Return a model in which every state has the mean and variance of all the frames."""
    n_frame, first, second = 0, np.zeros(1), np.zeros(1)
    for batch in batches:
        frames = batch.chunk.features().astype(np.float64)
        n_frame += len(frames)
        first, second = first + frames.sum(axis=0), second + np.square(frames).sum(axis=0)
    mean, n_phone = first / n_frame, len(phones)
    inventory = Inventory(phones, [phone == SILENCE for phone in phones])
    definition = ModelDef.of_table(inventory.model([], N_STATE))
    senones = definition.senones.ravel()
    means, variances = (
        np.tile(values.astype(np.float32), (len(senones), 1, 1))
        for values in (mean, second / n_frame - mean**2)
    )
    arcs = 0.75 * np.eye(N_STATE, N_STATE + 1) + 0.25 * np.eye(N_STATE, N_STATE + 1, 1)
    weights, transitions = np.ones((len(senones), 1, 1)), np.tile(arcs, (n_phone, 1, 1))
    return Hmm(definition, [means], [variances], weights, transitions, senones)


def trained(model: Hmm, batches: Sequence[Batch], n_pass: int, n_threads: int) -> Hmm:
    """Re-estimate a model of one stream by Baum-Welch. What gets no frames stays as it is."""
    for _ in range(n_pass):
        this_pass = Pass(Scorer(model, Scoring()), SearchOptions(retry_factors=()))
        _, totals = accumulate(this_pass, batches, n_threads)
        seen = totals.counts(two_pass=False).gauden
        assert seen
        sums = seen.tables()
        (means,) = streams_of(update.means(sums))
        (variances,) = streams_of(update.variances(sums, _VARIANCE_PRIOR))
        weights, arcs = seen.occupancy, totals.transitions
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
    """Split every Gaussian of a model of one stream in two."""
    weights = model.mixw[:, 0]
    mixtures = split.Mixtures(weights, weights, model.means[0], model.variances[0])
    _, weights, means, variances = split.grown(mixtures, 2 * model.n_density, 0)
    return replace(model, means=[means], variances=[variances], mixw=weights[:, np.newaxis])
