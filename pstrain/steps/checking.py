"""Steps that check a corpus, and put it in the form that training needs."""

import logging
from dataclasses import replace
from pathlib import Path

from pstrain.corpus import verify
from pstrain.corpus.verify import CorpusFiles, ModelSize, Remedies
from pstrain.errors import InputError
from pstrain.formats import control, dictionary, mfc, transcript
from pstrain.formats.dictionary import base_word
from pstrain.runner.run import Run
from pstrain.runner.step import Step
from pstrain.steps.options import TrainingData

log = logging.getLogger(__name__)

YAML_REMEDIES = Remedies(
    "training.senones", "training.densities", "build a ci target", smaller_model=None
)


def check(
    run: Run,
    task: TrainingData,
    size: ModelSize,
    stem: Path,
    *,
    skip_unknown: bool,
    remedies: Remedies = YAML_REMEDIES,
) -> CorpusFiles:
    """Stop at a faulty corpus. Return it, or a tidied copy in files that begin with `stem`."""
    corpus, features = task.corpus, task.features
    size = replace(size, skips=task.topology.skips)
    tidy = replace(
        corpus, fileids=Path(f"{stem}.fileids"), transcription=Path(f"{stem}.transcription")
    )
    unknown = Path(f"{stem}.unknown_words")
    front_end = features.config.front_end
    n_cep, frame_rate = front_end.n_out, front_end.frate

    def count_frames(entry: control.ControlEntry) -> int:
        return mfc.count_frames(f"{features.folder}/{entry.name}.{features.extension}", n_cep)

    def work(step: Step) -> bool:
        found = verify.verify(
            corpus, count_frames, size, frame_rate, skip_unknown=skip_unknown, remedies=remedies
        )
        step.mkdir(stem.parent)
        step.remove(tidy.fileids, tidy.transcription, unknown)
        if found.unknown:
            step.write_lines(unknown, ("\t".join(map(str, word)) for word in found.unknown))
            log.warning("%s lists each unknown word, its count and its first line", unknown)
        for warning in found.warnings:
            log.warning("%s", warning)
        if found.errors:
            raise InputError("\n  ".join(map(str, ["the corpus has faults:", *found.errors])))
        if found.altered:
            step.write_lists(tidy.fileids, tidy.transcription, found.utterances)
        return found.altered

    uses = corpus, features, size, skip_unknown
    altered = run.step(
        "check the corpus", work, uses=uses, makes=[tidy.fileids, tidy.transcription]
    )
    if altered is None:  # a dry run: its plan goes by the last real one
        altered = tidy.fileids.exists()
    return tidy if altered else corpus


def restrict_dictionary(run: Run, corpus: CorpusFiles, restricted: Path) -> CorpusFiles:
    """Keep only the words of the transcripts, with all of their pronunciations."""
    if restricted == corpus.dictionary:
        raise InputError("the restricted dictionary would replace the full one", restricted)

    def work(step: Step) -> None:
        lines = transcript.read(corpus.transcription)
        spoken = {base_word(word) for line in lines for word in line.words}
        kept = (e for e in dictionary.read(corpus.dictionary) if base_word(e.word) in spoken)
        step.mkdir(restricted.parent)
        step.write_entries(restricted, kept)

    uses = corpus.transcription, corpus.dictionary
    run.step("restrict the dictionary", work, uses=uses, makes=[restricted])
    return replace(corpus, dictionary=restricted)
