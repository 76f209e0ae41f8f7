"""The data augmentation step, which adds augmented copies of the utterances to the corpus."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pstrain.corpus import file_lists
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.runner import Run, Step, digest_of
from pstrain.steps.options import FeatureSet, TrainingData


def augment(
    run: Run, data: TrainingData, copies: Sequence[FeatureSet], folder: Path
) -> TrainingData:
    """Return training data that has the original utterances and their augmented copies.

    Each feature set in `copies` holds one augmented copy of the corpus, already extracted into a
    subfolder of the original features. The longer file list and transcription are written in
    `folder`.
    """
    corpus = data.corpus
    subfolders = [features.folder.name for features in copies]
    fileids = folder / f"augmented-{len(copies)}.fileids"
    transcription = folder / f"augmented-{len(copies)}.transcription"

    def work(step: Step) -> None:
        originals = file_lists.read(corpus.fileids, corpus.transcription)
        augmented = [
            _in_subfolder(subfolder, utterance)
            for subfolder in subfolders
            for utterance in originals
        ]
        step.write_lists(fileids, transcription, [*originals, *augmented])

    uses = corpus.fileids, corpus.transcription, subfolders
    run.step("list the altered utterances", work, uses=uses, makes=[fileids, transcription])
    digest = digest_of([features.digest for features in (data.features, *copies)])
    return replace(
        data,
        corpus=replace(corpus, fileids=fileids, transcription=transcription),
        features=replace(data.features, digest=digest),
    )


def _in_subfolder(subfolder: str, utterance: ListedUtterance) -> ListedUtterance:
    name = f"{subfolder}/{utterance.entry.name}"
    return utterance._replace(entry=utterance.entry._replace(name=name, id=name))
