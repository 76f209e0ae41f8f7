"""Train and test a model on the small synthetic corpus that comes with pstrain.

It needs no download. The corpus goes to DIR/corpus and the project to DIR/project; without DIR,
they go to a temporary folder that is then removed. The speech is synthetic, so the error rate shows
only that training works.

Example:
    pstrain demo my-demo
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pstrain
from pstrain import drafts, files
from pstrain.commands import options
from pstrain.commands.subcommands import Reply
from pstrain.corpus import demo
from pstrain.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="where to keep it all")
    options.add_jobs(parser)


def run(args: argparse.Namespace) -> Reply:
    if args.folder:
        return _train(args.folder, args.jobs)
    with tempfile.TemporaryDirectory() as folder:
        scores = _train(Path(folder), args.jobs).data.scores
    text = f"Word error rate: {scores.words}\nTo keep the model, name a folder: pstrain demo DIR"
    return Reply(text, {"words": scores.words})


def _train(folder: Path, jobs: int | None) -> Reply:
    corpus, project = folder / "corpus", folder / "project"
    text = corpus / "etc/demo.transcription"
    if not text.exists() and (taken := next(filter(Path.exists, (corpus, project)), None)):
        raise InputError("is there already, and is not the demo's; name another folder", taken)
    if not text.exists():
        with drafts.folder_in(folder) as draft:
            demo.unpack(draft)
            parts = (draft / f"etc/demo_{part}.transcription" for part in ("train", "test"))
            files.write_text(draft / "etc" / text.name, "".join(map(files.read_text, parts)))
            draft.rename(corpus)
    made = pstrain.train(
        project,
        audio=corpus / "wav",
        transcription=text,
        dictionary=corpus / "etc/demo.dic",
        test_fraction=0.1,
        jobs=jobs,
        progress=sys.stderr,
    )
    return Reply(str(made), made)
