"""The job of `pstrain align`: find when each word and phone of a corpus was spoken."""

import os
from pathlib import Path
from typing import TextIO

from pstrain.alignment import speech, texts
from pstrain.alignment.corpus_alignment import Alignments, align_all
from pstrain.alignment.text_aligner import TextAligner
from pstrain.calls import public
from pstrain.corpus.corpus import Corpus, Tiers
from pstrain.model import AcousticModel, as_model
from pstrain.storage.files import Place
from pstrain.text import guess_files, oov
from pstrain.text.dictionaries import Dictionaries, names_of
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
        named = target.path if target.is_file else target.path / oov.FILE
    guess_files.publish_heard(result.utterances, lexicon, named, names_of(dictionary))
    return result
