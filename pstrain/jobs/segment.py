"""The job of `pstrain segment`: write a corpus of short segments from recordings of any length."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from pstrain.alignment import cutting
from pstrain.calls import public
from pstrain.corpus.corpus import Corpus, Tiers
from pstrain.corpus.layouts import tables
from pstrain.errors import UsageError
from pstrain.jobs import inputs
from pstrain.model import AcousticModel
from pstrain.reporting.faults import Skip
from pstrain.storage import ownership
from pstrain.storage.files import Place
from pstrain.text import guess_files, oov
from pstrain.text.dictionaries import Dictionaries
from pstrain.text.oov import GUESS
from pstrain.timings import output_names, time_files
from pstrain.timings.output import MISMATCHES

log = logging.getLogger(__name__)

TABLE = "metadata.csv"


@dataclass(frozen=True)
class Segmentation:
    """Where the segments are listed, and how much of the speech and the text they hold."""

    table: Path
    n_segment: int
    hours_kept: float
    hours_lost: float
    summary: str
    skipped: list[Skip]


@public
def segment(
    model: AcousticModel | Place,
    *,
    output: Place,
    corpus: Corpus | None = None,
    audio: Place | None = None,
    transcription: Place | None = None,
    tier: Tiers | None = None,
    dictionary: Dictionaries | None = None,
    language: str | None = None,
    unknown_words: str = GUESS,
    jobs: int | None = None,
    progress: TextIO | None = None,
) -> Segmentation:
    """Write a table of segments of up to 15 s in the folder `output`. The audio is not copied.

    Give a `corpus`, or its `audio` and `transcription`.
    """
    given = inputs.load(
        model,
        corpus=corpus,
        audio=audio,
        transcription=transcription,
        tier=tier,
        dictionary=dictionary,
        language=language,
        unknown_words=unknown_words,
        jobs=jobs,
    )
    corpus = given.corpus
    folder = Path(output)
    if folder.is_file():
        raise UsageError("is a file; name a folder for the segments", folder)
    if corpus.folder and folder.resolve() == corpus.folder.resolve():
        raise UsageError("holds the recordings; give the segments a folder of their own", folder)
    ownership.check_output(folder / TABLE, given.text_files)
    contents = {folder / TABLE: {Path(each.audio) for each in corpus if each.audio}}
    output_names.check_free(ownership.beside(folder / TABLE), contents)
    lexicon = given.lexicon
    result, aligned = cutting.cut(given.model, corpus, lexicon, unknown_words, jobs, progress)
    ledger, mismatches = ownership.beside(folder / TABLE), folder / MISMATCHES
    output_names.note(ledger, contents)
    with ledger.writing([] if ledger.is_users(mismatches) else [mismatches]):
        tables.write(folder / TABLE, result.segments)
        time_files.write_mismatches(mismatches, aligned)
    guess_files.publish_heard(aligned, lexicon, folder / oov.FILE, given.dictionaries)
    if result.lost_much:
        log.warning(
            "much of the text was lost in cutting; %s lists the mismatches. Check that the text "
            "is that of the audio, and in the order in which it was spoken",
            mismatches,
        )
    hours = result.hours_kept, result.hours_lost
    return Segmentation(folder / TABLE, len(result.segments), *hours, str(result), result.skipped)
