"""Compute the fit, which every command uses to say how well a transcript matches its speech.

The fit is the log likelihood of the text's alignment, minus that of each frame's best
context-independent state, averaged over the frames. The subtraction cancels the effect of the
speaker and the channel. A lower value is a worse fit.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pstrain import parallel
from pstrain.arrays import Bools, Float64, Ints
from pstrain.formats.model.mdef import ModelDef
from pstrain.hmm.batches import Batch
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.viterbi import AlignedUtterance, Aligner, Alignment


def measure(
    gains: Float64,
    is_filler: Bools,
    best_states: Ints,
    mdef: ModelDef,
    n_absent_frame: int = 0,
    absent_gain: float = 0,
) -> float:
    """Return the fit of an alignment: the mean of `gains`, without the plainly silent frames.

    The first three arguments have a value for each frame. `gains` is the alignment's log likelihood
    minus that of the best context-independent state, and `best_states` is that state. `is_filler`
    says where the alignment is in a silence or a noise. Words that were not found count as
    `n_absent_frame` more frames, each with the gain `absent_gain`.
    """
    # Frames that are plainly silent are left out, so that long pauses cannot hide a wrong text.
    is_counted = ~(is_filler & mdef.is_filler[best_states // mdef.n_state])
    total = float(np.sum(gains, where=is_counted)) + n_absent_frame * absent_gain
    return total / max(1, int(is_counted.sum()) + n_absent_frame)


def filler_frames(path: Alignment, mdef: ModelDef) -> Bools:
    """Return for each frame whether the path is in a silence, a noise or the garbage model."""
    return np.asarray(mdef.is_filler[mdef.triphones[path.rows, 0]])


def fit_all(
    aligner: Aligner, texts: Sequence[Sequence[Batch]], n_threads: int
) -> Iterator[tuple[AlignedUtterance, list[float]]]:
    """Align each recording with several candidate texts, and measure how well each text fits.

    Every item of `texts` has batches of the same recordings, but with different words. For each
    recording, yield its alignment with the first text, and the fit of every text. A lower fit is
    worse, and a text that cannot be aligned gets NaN.
    """

    def work(batches: tuple[Batch, ...]) -> list[tuple[AlignedUtterance, list[float]]]:
        features = batches[0].chunk.features()
        by_recording = zip(*(aligner.align(batch, features) for batch in batches), strict=True)
        return [(versions[0], _fits(versions, aligner.scorer)) for versions in by_recording]

    for fitted in parallel.ordered_map(work, list(zip(*texts, strict=True)), n_threads):
        yield from fitted


def _fits(versions: Sequence[AlignedUtterance], scorer: Scorer) -> list[float]:
    """Return how well each of several alignments of the same audio fits, or NaN if it failed.

    The context-independent scores, against which the fit is measured, are computed only once.
    """
    fits = [np.nan] * len(versions)
    if not any(version.alignment for version in versions):
        return fits
    mdef = scorer.model.mdef
    ci_scores = scorer.ci_log_likelihoods(versions[0].features)
    best_scores = ci_scores.max(axis=1)
    best_states = ci_scores.argmax(axis=1)
    for index, version in enumerate(versions):
        if path := version.alignment:
            gains = path.scores - best_scores
            fits[index] = measure(gains, filler_frames(path, mdef), best_states, mdef)
    return fits
