"""How well a transcript fits its speech."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pstrain import parallel
from pstrain.arrays import Float32
from pstrain.hmm.alignment import Aligner, Alignment
from pstrain.hmm.batches import Batch
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.search import Result


class Fitted(NamedTuple):
    result: Result
    alignment: Alignment | None
    fit: float  # NaN without an alignment


def text_fit(features: Float32, alignment: Alignment, scorer: Scorer) -> float:
    """Return the path's log likelihood, less that of each frame's best CI senone, per frame.

    The difference cancels the speaker and the channel. Frames that both take for silence are
    left out, so that long pauses do not hide a wrong text.
    """
    mdef = scorer.model.mdef
    senones = mdef.senones[: mdef.n_phone].ravel()
    free = scorer.log_likelihoods(features, senones)
    best, expected = free.argmax(axis=1) // mdef.n_state, mdef.triphones[alignment.rows, 0]
    spoken = ~(mdef.is_filler[best] & mdef.is_filler[expected])
    return float(np.sum(alignment.scores - free.max(axis=1), where=spoken) / max(spoken.sum(), 1))


def fit_all(aligner: Aligner, batches: Sequence[Batch], n_threads: int) -> Iterator[Fitted]:
    """Align each utterance, and measure its fit."""

    def work(batch: Batch) -> list[Fitted]:
        features = batch.chunk.features()
        each_own = np.split(features, batch.chunk.starts[1:-1])
        return [
            Fitted(result, path, text_fit(own, path, aligner.scorer) if path else np.nan)
            for (result, path), own in zip(aligner.align(batch, features), each_own, strict=True)
        ]

    for fitted in parallel.ordered_map(work, batches, n_threads):
        yield from fitted
