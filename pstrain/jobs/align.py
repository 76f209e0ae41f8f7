"""The function behind `pstrain align`, which finds when each word and phone was spoken."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from pstrain.alignment import corrections
from pstrain.alignment.corpus_alignment import Alignments, align_all
from pstrain.calls import public
from pstrain.corpus.corpus import Corpus, Tiers
from pstrain.jobs import inputs
from pstrain.model import AcousticModel
from pstrain.storage import ownership
from pstrain.storage.files import Place
from pstrain.text import guess_files, oov
from pstrain.text.dictionaries import Dictionaries
from pstrain.text.oov import GUESS
from pstrain.text.phones import mapping
from pstrain.timings import alignment_files
from pstrain.timings.output import ALIGNMENTS, Destination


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
    phone_map: Place | None = None,
    adapt: bool = False,
    exact_text: bool = False,
    refine: bool = True,
    keep_times: bool = False,
    channels: bool = False,
    channel: Mapping[str, int] | None = None,
    jobs: int | None = None,
    progress: TextIO | None = None,
) -> Alignments:
    """Return the times of every word and phone, and write them to `output` if it is given.

    Give the speech as a `corpus`, or as `audio` and `transcription`. `output` is a folder, or a
    file whose extension names a format.

    If the dictionary's phones are not the model's, each is mapped to the nearest, or as the file
    `phone_map` says. The model is then adapted to the speech, as it always is with `adapt`.

    With `exact_text`, the transcript is assumed to be correct: every word gets a time, and the
    aligner does not look for speech that the transcript lacks. With `refine`, boundaries are placed
    more precisely than the model's frame shift.

    With `keep_times`, the times of words and phones in the user's TextGrids or ELAN files are kept,
    and the other boundaries learn from them. With `channels`, each speaker is aligned on their own
    channel. `channel` implies that, and gives some speakers' channels, counted from 1.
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
        keep_times=keep_times,
        channels=channel or channels,
    )
    destination = None
    if output:
        destination = Destination(ALIGNMENTS, Path(output), format, given.corpus.as_read())
        destination.check(given.text_files)
        if not destination.is_file:
            ownership.check_output(destination.path / alignment_files.FITS, given.text_files)

    given = given.mapped(phone_map)
    texts = given.read_texts()
    model, chosen_map = given.adapted(texts, progress, always=adapt)
    aligner = replace(model.text_aligner(given.lexicon), is_exact=exact_text, refines=refine)
    # A language that has no model has none for a lower sample rate either.
    result = align_all(aligner, given.corpus, texts, jobs, progress, upsamples=model.is_mapped)
    result = corrections.applied(result, aligner, given.corpus, texts)

    guesses_beside = None
    map_path = None
    if destination:
        origin = [os.path.realpath(place) if place else "" for place in (audio, transcription)]
        alignment_files.publish(
            destination, result.utterances, result.skipped, origin, given.corpus.folder
        )
        guesses_beside = destination.path if destination.is_file else destination.path / oov.FILE
        map_path = guesses_beside.with_name(mapping.FILE)
        if destination.is_file:
            map_path = destination.path.with_suffix(f".{mapping.FILE}")
    mapping.publish(chosen_map, map_path, [phone_map, *given.text_files])
    guess_files.publish_heard(result.utterances, given.lexicon, guesses_beside, given.dictionaries)
    return result
