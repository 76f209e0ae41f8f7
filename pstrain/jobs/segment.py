"""The function behind `pstrain segment`, which cuts long recordings into short segments."""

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
from pstrain.text.phones import mapping
from pstrain.timings import alignment_files, output_names

log = logging.getLogger(__name__)

TABLE = "metadata.csv"


@dataclass(frozen=True)
class Segmentation:
    """The result of `segment`: the table that lists the segments, and how much speech they hold."""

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
    phone_map: Place | None = None,
    adapt: bool = False,
    jobs: int | None = None,
    progress: TextIO | None = None,
) -> Segmentation:
    """Cut recordings into segments of up to 15 s, and list them in a table in the folder `output`.

    Give a `corpus`, or its `audio` and `transcription`. The audio is not copied: the table has each
    segment's recording, times, speaker and text. `phone_map` and `adapt` are as in `align`.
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
    table = folder / TABLE
    if folder.is_file():
        raise UsageError("is a file; name a folder for the segments", folder)
    if corpus.folder and folder.resolve() == corpus.folder.resolve():
        raise UsageError("holds the recordings; give the segments a folder of their own", folder)
    ownership.check_output(table, given.text_files)
    contents = {table: {Path(utterance.audio) for utterance in corpus if utterance.audio}}
    output_names.check_free(ownership.beside(table), contents)

    given = given.mapped(phone_map)
    lexicon = given.lexicon
    model, chosen_map = given.adapted(given.read_texts(), progress, always=adapt)
    result, aligned = cutting.cut(model, corpus, lexicon, unknown_words, jobs, progress)

    ledger = ownership.beside(table)
    mismatches = folder / alignment_files.MISMATCHES
    output_names.note(ledger, contents)
    with ledger.writing([] if ledger.is_users(mismatches) else [mismatches]):
        tables.write(table, result.segments)
        alignment_files.write_mismatches(mismatches, aligned)
    guess_files.publish_heard(aligned, lexicon, folder / oov.FILE, given.dictionaries)
    mapping.publish(chosen_map, folder / mapping.FILE, [phone_map, *given.text_files])
    if result.lost_much:
        log.warning(
            "much of the text was lost in cutting; %s lists the mismatches. Check that the text "
            "is that of the audio, and in the order in which it was spoken",
            mismatches,
        )
    return Segmentation(
        table=table,
        n_segment=len(result.segments),
        hours_kept=result.hours_kept,
        hours_lost=result.hours_lost,
        summary=str(result),
        skipped=result.skipped,
    )
