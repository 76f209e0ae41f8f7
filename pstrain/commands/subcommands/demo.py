"""Train and test a model on the small synthetic corpus that comes with pstrain.

It needs no download. The corpus goes to DIR/corpus and the project to DIR/project; without DIR,
they go to a temporary folder that is then removed. The speech is synthetic, so the error rate shows
only that training works.

Example:
    pstrain demo my-demo
"""

import argparse
import sys
from pathlib import Path

import pstrain
from pstrain.commands import options
from pstrain.commands.subcommands import Reply


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="where to keep it all")
    options.add_jobs(parser)


def run(args: argparse.Namespace) -> Reply:
    package = pstrain.demo(args.folder, jobs=args.jobs, progress=sys.stderr)
    if args.folder or not package.scores:
        return Reply(str(package), package)
    rate = package.scores.words
    text = f"Word error rate: {rate}\nTo keep the model, name a folder: pstrain demo DIR"
    return Reply(text, {"words": rate})
