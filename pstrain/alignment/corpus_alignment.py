"""Align every utterance of a corpus with its text, and report those that fail."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TextIO

from pstrain import parallel
from pstrain.alignment import speech
from pstrain.alignment.text_aligner import Placement, TextAligner
from pstrain.alignment.texts import Texts
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, some_of
from pstrain.frontend.recording import Recording
from pstrain.reporting import progress_bar
from pstrain.reporting.faults import Skip, report_skips
from pstrain.timings.timed_text import TimedUtterance

log = logging.getLogger(__name__)

MISMATCH_ADVICE = "check that the text is that of the audio, and that the model suits the speech"
_DOUBTFUL_CONFIDENCE = 0.4  # below that of a word with no pronunciation, which is 0.5
_REFINED_TOGETHER_MS = 15 * 60_000


@dataclass(frozen=True)
class Alignments:
    """The times of the utterances that were aligned, and why the others were not."""

    utterances: list[TimedUtterance]
    skipped: list[Skip]

    def worst_first(self) -> list[TimedUtterance]:
        return sorted(self.utterances, key=lambda each: each.fit)


def align_all(
    aligner: TextAligner,
    corpus: Sequence[Utterance],
    read: Texts,
    jobs: int | None,
    progress: TextIO | None,
    *,
    upsamples: bool = False,
) -> Alignments:
    """Align every utterance, report those that are skipped, and fail if no word is found."""
    result, group = Alignments([], []), list[tuple[Utterance, Placement]]()

    def finish_group() -> None:
        aligner.refine([placement for _, placement in group])
        for utterance, placement in group:
            timed = replace(
                placement.timed(utterance.id),
                recording=str(utterance.audio),
                offset_ms=round(1000 * utterance.span[0]) if utterance.span else 0,
                speaker=utterance.speaker,
            )
            result.utterances.append(timed)
        group.clear()

    rate, n_threads, n_ms = aligner.config.front_end.samprate, jobs or parallel.usable_cores(), 0
    sound_of = partial(Recording.of_utterance, rate=rate, upsamples=upsamples)
    with progress_bar.shown(progress) as advance:
        for each, outcome in speech.each_recording(
            corpus, read, sound_of, aligner.place, n_threads, advance
        ):
            if isinstance(outcome, Skip):
                result.skipped.append(outcome)
                continue
            group.append((each, outcome))
            if (n_ms := n_ms + outcome.ms[-1]) >= _REFINED_TOGETHER_MS:
                finish_group()
                n_ms = 0
    finish_group()
    result.skipped.sort()
    report_skips(result.skipped, len(result.utterances))
    if not any(word.phones for each in result.utterances for word in each.words):
        raise InputError(f"no word of the text was found in the speech; {MISMATCH_ADVICE}")
    _warn_of_wrong_texts(result.utterances)
    return result


def _warn_of_wrong_texts(utterances: Sequence[TimedUtterance]) -> None:
    """Name the utterances in which most words were not found, or were found without confidence."""
    wrong = []
    for each in utterances:
        n_doubtful = sum(word.confidence < _DOUBTFUL_CONFIDENCE for word in each.words)
        if 2 * n_doubtful > len(each.words):
            wrong.append(each.id)
    if wrong:
        message = "most of the text does not match the speech in %d of %d utterances: %s; %s"
        log.warning(message, len(wrong), len(utterances), some_of(wrong, 3), MISMATCH_ADVICE)
