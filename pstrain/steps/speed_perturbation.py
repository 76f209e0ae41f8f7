"""The step that adds altered copies of the recordings to a corpus."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pstrain.corpus import file_lists
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.runner.fingerprints import digest_of
from pstrain.runner.run import Run
from pstrain.runner.step import Step
from pstrain.steps.options import FeatureSet, TrainingData


def with_copies(
    run: Run, task: TrainingData, copies: Sequence[FeatureSet], folder: Path
) -> TrainingData:
    """The `copies` are in subfolders of the task's features. The new lists go in `folder`."""
    corpus, subfolders = task.corpus, [each.folder.name for each in copies]
    fileids, transcription = folder / "copies.fileids", folder / "copies.transcription"

    def work(step: Step) -> None:
        originals = file_lists.read(corpus.fileids, corpus.transcription)
        moved = [_in(subfolder, each) for subfolder in subfolders for each in originals]
        step.write_lists(fileids, transcription, [*originals, *moved])

    uses = corpus.fileids, corpus.transcription, subfolders
    run.step("list the copies", work, uses=uses, makes=[fileids, transcription])
    digest = digest_of([each.digest for each in (task.features, *copies)])
    return replace(
        task,
        corpus=replace(corpus, fileids=fileids, transcription=transcription),
        features=replace(task.features, digest=digest),
    )


def _in(subfolder: str, utterance: ListedUtterance) -> ListedUtterance:
    name = f"{subfolder}/{utterance.entry.name}"
    return utterance._replace(entry=utterance.entry._replace(name=name, id=name))
