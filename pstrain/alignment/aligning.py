"""Align a corpus with its text, and measure how well each transcript fits."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TextIO

from pstrain import parallel, progress_bar
from pstrain.alignment import skips, speech, texts
from pstrain.alignment.output import Output
from pstrain.alignment.texts import Texts
from pstrain.calls import public
from pstrain.corpus.corpus import Corpus, Tiers
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, some_of
from pstrain.files import Place
from pstrain.frontend.recording import Recording
from pstrain.hmm.search import Skip
from pstrain.hmm.text_aligner import Placement, TextAligner
from pstrain.hmm.timing import TimedUtterance
from pstrain.model import AcousticModel, as_model
from pstrain.text import guess_files, guessing
from pstrain.text.dictionaries import Dictionaries, names_of
from pstrain.text.guessing import GUESS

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


@public
def align(
    model: AcousticModel | Place,
    *,
    corpus: Corpus | None = None,
    audio: Place | None = None,
    transcription: Place | None = None,
    tier: Tiers | None = None,
    dictionary: Dictionaries | None = None,
    language: str | None = None,
    unknown_words: str = GUESS,
    output: Place | None = None,
    format: str | None = None,
    exact_text: bool = False,
    refine: bool = True,
    jobs: int | None = None,
    progress: TextIO | None = None,
) -> Alignments:
    """Return the times of every word and phone, and write them to `output` if it is given.

    Give a `corpus`, or its `audio` and `transcription`. `output` is a folder, or a file whose
    extension names a format. With `exact_text`, every word is taken to be spoken, and nothing else.
    Without `refine`, boundaries stay on the model's frames.
    """
    corpus = speech.read_corpus(corpus, audio, transcription, tier)
    corpus.report_untranscribed()
    inputs = [transcription, *names_of(dictionary), *{utterance.source for utterance in corpus}]
    target = Output.checked(Path(output), format, corpus, inputs) if output else None
    model = as_model(model)
    lexicon = model.lexicon(dictionary, language)
    aligner = TextAligner(model.scorer(), model.config, lexicon, exact_text, refine)
    result = align_all(aligner, corpus, texts.read(corpus, lexicon, unknown_words), jobs, progress)
    named = None
    if target:
        origin = [os.path.realpath(place) if place else "" for place in (audio, transcription)]
        target.publish(result.utterances, result.skipped, origin)
        named = target.path if target.is_file else target.path / guessing.FILE
    guess_files.publish_heard(result.utterances, lexicon, named, names_of(dictionary))
    return result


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
    skips.report(result.skipped, len(result.utterances))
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
