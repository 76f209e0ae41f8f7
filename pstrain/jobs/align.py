"""The job of `pstrain align`: find when each word and phone of a corpus was spoken."""

import os
from pathlib import Path
from typing import TextIO

from pstrain.alignment.corpus_alignment import Alignments, align_all
from pstrain.alignment.text_aligner import TextAligner
from pstrain.calls import public
from pstrain.corpus.corpus import Corpus, Tiers
from pstrain.jobs import inputs
from pstrain.model import AcousticModel
from pstrain.storage.files import Place
from pstrain.text import guess_files, oov
from pstrain.text.dictionaries import Dictionaries
from pstrain.text.oov import GUESS
from pstrain.timings.output import Output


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
    target = (
        Output.checked(Path(output), format, given.corpus, given.text_files) if output else None
    )
    aligner = TextAligner(
        given.model.scorer(), given.model.config, given.lexicon, exact_text, refine
    )
    result = align_all(aligner, given.corpus, given.read_texts(), jobs, progress)
    named = None
    if target:
        origin = [os.path.realpath(place) if place else "" for place in (audio, transcription)]
        target.publish(result.utterances, result.skipped, origin)
        named = target.path if target.is_file else target.path / oov.FILE
    guess_files.publish_heard(result.utterances, given.lexicon, named, given.dictionaries)
    return result
