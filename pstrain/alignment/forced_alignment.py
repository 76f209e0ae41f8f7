"""Find when each word and phone of an utterance was spoken."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from pstrain import parallel
from pstrain.alignment import speech as speeches
from pstrain.alignment.speech import Speech
from pstrain.arrays import Float32
from pstrain.formats.dictionary import base_word
from pstrain.formats.mdef import SILENCE, ModelDef
from pstrain.hmm.alignment import Aligner, Alignment
from pstrain.hmm.batches import Batch
from pstrain.hmm.scorer import Scorer
from pstrain.hmm.search import Result, Skip

Outcome = TypeVar("Outcome")

# Far wider than in training, since the speech may fit the model or its text badly.
_BEAM, _RETRY_FACTORS = 1e-150, (1e140,)


class PhoneSpan(NamedTuple):
    phone: str
    first: int
    end: int  # the frame after its last


@dataclass(frozen=True, eq=False)
class Aligned:
    id: str
    features: Float32
    alignment: Alignment
    words: list[tuple[str, list[PhoneSpan]]]  # without silences
    boundaries_ms: list[int]  # where each frame begins, and where the last ends


class _Attempt(NamedTuple):
    result: Result
    alignment: Alignment | None
    features: Float32

    def merit(self) -> float:
        return self.result.log_likelihood if self.alignment else -np.inf


def align_each(
    speech: Speech,
    scorer: Scorer,
    assess: Callable[[Sequence[Aligned]], list[Outcome]],
    n_threads: int,
) -> tuple[list[Outcome], list[Skip]]:
    """Align the utterances and `assess` them, some at a time. Report those that are skipped."""
    aligner = Aligner(scorer, _BEAM, _RETRY_FACTORS)

    def work(batch: Batch) -> tuple[list[Outcome], list[Skip]]:
        aligned, failed = [], []
        for result, alignment, own in _likeliest(aligner, batch, speech.versions(batch)):
            if alignment:
                words = _spoken(alignment, scorer.model.mdef)
                boundaries = _boundaries_ms(speech, result.id, len(own))
                aligned.append(Aligned(result.id, own, alignment, words, boundaries))
            else:
                failed.append(Skip(result.id, str(result.problem)))
        return assess(aligned) if aligned else [], failed

    outcomes, skipped = [], list(speech.skipped)
    for done, failed in parallel.ordered_map(work, speech.batches(speech.utterances), n_threads):
        outcomes += done
        skipped += failed
    skipped.sort()
    speeches.report(skipped, len(outcomes))
    return outcomes, skipped


def _likeliest(aligner: Aligner, batch: Batch, versions: Iterable[Float32]) -> list[_Attempt]:
    """Return each utterance's best alignment over several versions of the features."""
    best: dict[str, _Attempt] = {}
    for features in versions:
        each_own = np.split(features, batch.chunk.starts[1:-1])
        for (result, alignment), own in zip(aligner.align(batch, features), each_own, strict=True):
            attempt = _Attempt(result, alignment, own)
            best[result.id] = max(best.get(result.id, attempt), attempt, key=_Attempt.merit)
    return list(best.values())


def _spoken(alignment: Alignment, mdef: ModelDef) -> list[tuple[str, list[PhoneSpan]]]:
    words = []
    for word in alignment.words:
        segments = [
            PhoneSpan(mdef.phones[mdef.triphones[row, 0]], span.first, span.end)
            for span, row in word.phones
        ]
        if sounds := [segment for segment in segments if segment.phone != SILENCE]:
            words.append((base_word(word.name), sounds))
    return words


def _boundaries_ms(speech: Speech, name: str, n_frame: int) -> list[int]:
    """Windows overlap, so a boundary lies midway between the centres of two of them."""
    front_end = speech.folder.front_end
    samples = np.arange(1, n_frame) * front_end.shift + (front_end.width - front_end.shift) / 2
    seconds = np.concatenate([[0], samples / front_end.samprate, [speech.seconds[name]]])
    boundaries: list[int] = np.rint(1000 * seconds).astype(int).tolist()
    return boundaries
