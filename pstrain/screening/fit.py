"""How well a transcript fits its speech: the one measure that every command reports."""

from collections.abc import Iterator, Sequence

import numpy as np

from pstrain import parallel
from pstrain.hmm.batches import Batch
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.viterbi import AlignedUtterance, Aligner


def text_fits(versions: Sequence[AlignedUtterance], scorer: Scorer) -> list[float]:
    """Return the fit of each of several alignments of the same frames; NaN for one that failed.

    Fit is the path's log likelihood, less that of each frame's best CI senone, per frame. The
    difference cancels the speaker and the channel. Frames that both take for silence are left
    out, so that long pauses do not hide a wrong text.
    """
    mdef, fits = scorer.model.mdef, [np.nan] * len(versions)
    if not any(version.alignment for version in versions):
        return fits
    ci_scores = scorer.ci_log_likelihoods(versions[0].features)
    best_scores, best_phones = ci_scores.max(axis=1), ci_scores.argmax(axis=1) // mdef.n_state
    for index, (_, path, _) in enumerate(versions):
        if path:
            spoken = ~(mdef.is_filler[best_phones] & mdef.is_filler[mdef.triphones[path.rows, 0]])
            total = np.sum(path.scores - best_scores, where=spoken)
            fits[index] = float(total / max(spoken.sum(), 1))
    return fits


def fit_all(
    aligner: Aligner, texts: Sequence[Sequence[Batch]], n_threads: int
) -> Iterator[tuple[AlignedUtterance, list[float]]]:
    """Yield each recording's alignment with its first text, and its fit with every text.

    Each item of `texts` has the batches of the same recordings. They share the costly CI scores.
    """

    def work(batches: tuple[Batch, ...]) -> list[tuple[AlignedUtterance, list[float]]]:
        features = batches[0].chunk.features()
        by_recording = zip(*(aligner.align(batch, features) for batch in batches), strict=True)
        return [(versions[0], text_fits(versions, aligner.scorer)) for versions in by_recording]

    for fitted in parallel.ordered_map(work, list(zip(*texts, strict=True)), n_threads):
        yield from fitted
