"""The step that adds altered copies of the recordings to a corpus."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pstrain.corpus import utterances
from pstrain.corpus.utterances import Utterance
from pstrain.recipe.fingerprints import digest_of
from pstrain.recipe.runner import Run
from pstrain.recipe.settings import Features, Task
from pstrain.recipe.step import Step


def with_copies(run: Run, task: Task, copies: Sequence[Features], folder: Path) -> Task:
    """The `copies` are in subfolders of the task's features. The new lists go in `folder`."""
    corpus, subfolders = task.corpus, [each.folder.name for each in copies]
    fileids, transcription = folder / "copies.fileids", folder / "copies.transcription"

    def work(step: Step) -> None:
        originals = utterances.read(corpus.fileids, corpus.transcription)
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


def _in(subfolder: str, utterance: Utterance) -> Utterance:
    name = f"{subfolder}/{utterance.entry.name}"
    return utterance._replace(entry=utterance.entry._replace(name=name, id=name))
