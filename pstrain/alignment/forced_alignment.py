"""Align prepared speech on several threads, and report the utterances that fail."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from pstrain import parallel
from pstrain.alignment.speech import Speech, report
from pstrain.hmm.alignment import AlignedUtterance, Aligner
from pstrain.hmm.batches import Batch
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.search import Skip

Outcome = TypeVar("Outcome")


def align_each(
    speech: Speech, scorer: Scorer, convert: Callable[[Sequence[AlignedUtterance]], list[Outcome]]
) -> tuple[list[Outcome], list[Skip]]:
    """Return what `convert` makes of the alignments, a batch at a time, and the skipped utterances.

    If the speech has cepstra for several VTLN warps, each utterance keeps its likeliest.
    """
    aligner = Aligner(scorer)

    def work(batch: Batch) -> tuple[list[Outcome], list[Skip]]:
        best = aligner.align(batch)
        for source in speech.warped:
            others = aligner.align(batch, replace(batch.chunk, source=source).features())
            best = [max(pair, key=_log_likelihood) for pair in zip(best, others, strict=True)]
        failed = [Skip(result.id, result.problem) for result, _, _ in best if result.problem]
        return convert([aligned for aligned in best if aligned.alignment]), failed

    outcomes, skipped, usable = [], list(speech.skipped), speech.usable
    for done, failed in parallel.ordered_map(work, usable.batches(), usable.n_threads):
        outcomes += done
        skipped += failed
    skipped.sort()
    report(skipped, len(outcomes))
    return outcomes, skipped


def _log_likelihood(aligned: AlignedUtterance) -> float:
    return aligned.result.log_likelihood if aligned.alignment else -np.inf
