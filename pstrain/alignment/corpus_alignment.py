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
from pstrain.errors import InputError, Kind, some_of
from pstrain.frontend.recording import Recording
from pstrain.reporting import progress_bar
from pstrain.reporting.faults import Skip, report_skips
from pstrain.timings.timed_text import TimedUtterance

log = logging.getLogger(__name__)

MISMATCH_ADVICE = "check that the text is that of the audio, and that the model suits the speech"
# A word with less confidence is doubtful. A word with no pronunciation has 0.5, and so is not.
_DOUBTFUL_CONFIDENCE = 0.4
# Boundaries are refined in groups of about this much audio: enough for good Gaussians, and little
# enough to keep in memory.
_REFINED_TOGETHER_MS = 15 * 60_000


@dataclass(frozen=True)
class Alignments:
    """The times of the utterances that were aligned, and why the others were not."""

    utterances: list[TimedUtterance]
    skipped: list[Skip]

    def worst_first(self) -> list[TimedUtterance]:
        """Return the aligned utterances, first those whose text fits their speech worst."""
        return sorted(self.utterances, key=lambda utterance: utterance.fit)


def align_all(
    aligner: TextAligner,
    corpus: Sequence[Utterance],
    texts: Texts,
    jobs: int | None,
    progress: TextIO | None,
    *,
    upsamples: bool = False,
) -> Alignments:
    """Align every utterance, and warn of those that are skipped. Fail if no word is found.

    `jobs` is the number of threads, and `progress` the stream for a progress bar. `upsamples`
    allows audio at a lower sample rate than the model's.
    """
    result = Alignments([], [])
    n_threads = jobs or parallel.usable_cores()
    rate = aligner.config.front_end.samprate
    sound_of = partial(Recording.of_utterance, rate=rate, upsamples=upsamples)
    group: list[tuple[Utterance, Placement]] = []
    group_ms = 0
    with progress_bar.shown(progress) as advance:
        outcomes = speech.each_recording(corpus, texts, sound_of, aligner.place, n_threads, advance)
        for utterance, outcome in outcomes:
            if isinstance(outcome, Skip):
                result.skipped.append(outcome)
                continue
            group.append((utterance, outcome))
            group_ms += outcome.frame_ms[-1]
            if group_ms >= _REFINED_TOGETHER_MS:
                result.utterances.extend(_refined(aligner, group))
                group = []
                group_ms = 0
    result.utterances.extend(_refined(aligner, group))
    result.skipped.sort()
    report_skips(result.skipped, len(result.utterances))
    if not any(word.phones for timed in result.utterances for word in timed.words):
        cause = f"no word of the text was found in the speech; {MISMATCH_ADVICE}"
        raise InputError(cause, kind=Kind.WRONG_TEXT)
    _warn_of_wrong_texts(result.utterances)
    return result


def _refined(
    aligner: TextAligner, group: Sequence[tuple[Utterance, Placement]]
) -> list[TimedUtterance]:
    """Refine the phone boundaries of several utterances together, and return their times."""
    aligner.refine([placement for _, placement in group])
    return [
        replace(
            placement.timed(utterance.id),
            recording=str(utterance.audio),
            offset_ms=round(1000 * utterance.span[0]) if utterance.span else 0,
            speaker=utterance.speaker,
        )
        for utterance, placement in group
    ]


def _warn_of_wrong_texts(utterances: Sequence[TimedUtterance]) -> None:
    """Warn of the utterances in which most words were not found, or have low confidence."""
    wrong = []
    for utterance in utterances:
        n_doubtful = sum(word.confidence < _DOUBTFUL_CONFIDENCE for word in utterance.words)
        if 2 * n_doubtful > len(utterance.words):
            wrong.append(utterance.id)
    if wrong:
        message = "most of the text does not match the speech in %d of %d utterances: %s; %s"
        log.warning(message, len(wrong), len(utterances), some_of(wrong, 3), MISMATCH_ADVICE)
