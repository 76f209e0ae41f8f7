"""Train on the small synthetic corpus that ships in the package."""

import tempfile
from pathlib import Path
from typing import TextIO

from pstrain.calls import public
from pstrain.corpus.demo import unpack
from pstrain.jobs.train import Package, train
from pstrain.storage import drafts, files, ownership
from pstrain.storage.files import Place


@public
def demo(
    folder: Place | None = None,
    *,
    jobs: int | None = None,
    progress: TextIO | None = None,
    verbose: bool = False,
) -> Package:
    """Train and test a model on the demo corpus, and return the result as `train` does.

    The corpus is put in `folder`/corpus, and the project in `folder`/project. Without `folder`,
    both go to a temporary folder that is then removed. The other arguments are as for `train`.
    """
    if folder is None:
        with tempfile.TemporaryDirectory() as temporary:
            return demo(temporary, jobs=jobs, progress=progress, verbose=verbose)
    corpus = Path(folder, "corpus")
    project = Path(folder, "project")
    text = corpus / "etc/demo.transcription"
    if not text.exists():  # otherwise this folder is from an earlier demo
        ownership.check_folder(corpus, ours="the demo's corpus")
        ownership.check_folder(project, ours="the demo's project")
        with drafts.folder_in(corpus.parent) as draft:
            unpack(draft)
            parts = (draft / f"etc/demo_{part}.transcription" for part in ("train", "test"))
            files.write_text(draft / "etc" / text.name, "".join(map(files.read_text, parts)))
            drafts.put_in_place(draft, corpus.resolve())
    return train(
        project,
        audio=corpus / "wav",
        transcription=text,
        dictionary=corpus / "etc/demo.dic",
        test_fraction=0.1,
        jobs=jobs,
        progress=progress,
        verbose=verbose,
    )
