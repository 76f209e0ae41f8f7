"""Train on the small synthetic corpus that ships in the package."""

import tempfile
from pathlib import Path
from typing import TextIO

from pstrain.calls import public
from pstrain.corpus.demo import unpack
from pstrain.errors import InputError
from pstrain.jobs.train import Package, train
from pstrain.storage import drafts, files
from pstrain.storage.files import Place


@public
def demo(
    folder: Place | None = None, *, jobs: int | None = None, progress: TextIO | None = None
) -> Package:
    """Put the corpus in folder/corpus, and train in folder/project; or else keep neither."""
    if folder is None:
        with tempfile.TemporaryDirectory() as temporary:
            return demo(temporary, jobs=jobs, progress=progress)
    corpus, project = Path(folder, "corpus"), Path(folder, "project")
    text = corpus / "etc/demo.transcription"
    if not text.exists():
        if taken := next(filter(Path.exists, (corpus, project)), None):
            raise InputError("is there already, and is not the demo's; name another folder", taken)
        with drafts.folder_in(corpus.parent) as draft:
            unpack(draft)
            parts = (draft / f"etc/demo_{part}.transcription" for part in ("train", "test"))
            files.write_text(draft / "etc" / text.name, "".join(map(files.read_text, parts)))
            draft.rename(corpus)
    return train(
        project,
        audio=corpus / "wav",
        transcription=text,
        dictionary=corpus / "etc/demo.dic",
        test_fraction=0.1,
        jobs=jobs,
        progress=progress,
    )
