"""The step that adds altered copies of the utterances to a corpus."""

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
    """Add the `copies` features, which are in subfolders, by writing new lists in `folder`."""
    corpus, subfolders = data.corpus, [features.folder.name for features in copies]
    fileids, transcription = (
        folder / f"augmented-{len(copies)}.{x}" for x in ("fileids", "transcription")
    )

    def work(step: Step) -> None:
        originals = file_lists.read(corpus.fileids, corpus.transcription)
        moved = [_in(subfolder, utterance) for subfolder in subfolders for utterance in originals]
        step.write_lists(fileids, transcription, [*originals, *moved])

    uses = corpus.fileids, corpus.transcription, subfolders
    run.step("list the altered utterances", work, uses=uses, makes=[fileids, transcription])
    digest = digest_of([features.digest for features in (data.features, *copies)])
    return replace(
        data,
        corpus=replace(corpus, fileids=fileids, transcription=transcription),
        features=replace(data.features, digest=digest),
    )


def _in(subfolder: str, utterance: ListedUtterance) -> ListedUtterance:
    name = f"{subfolder}/{utterance.entry.name}"
    return utterance._replace(entry=utterance.entry._replace(name=name, id=name))
