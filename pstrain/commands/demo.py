"""The command line of `pstrain demo`."""

import sys

import pstrain
from pstrain.commands.options import JOBS, VERBOSE, Reply, option, subcommand


@subcommand(
    option("folder DIR", "a folder in which to keep the corpus and the project", nargs="?"),
    JOBS,
    VERBOSE,
)
def demo(folder: str | None, jobs: int | None, verbose: bool) -> Reply:
    """Train and test a model on the small synthetic corpus that comes with pstrain.

    It needs no download. The corpus goes to DIR/corpus and the project to DIR/project; without DIR,
    they go to a temporary folder that is then removed. The speech is synthetic, so the error rate
    shows only that training works.

    Example:
        pstrain demo my-demo
    """
    package = pstrain.demo(folder, jobs=jobs, progress=sys.stderr, verbose=verbose)
    if folder or not package.scores:
        return Reply(str(package), package)
    rate = package.scores.words
    text = (
        f"Word error rate: {rate}\nThe temporary project has been removed. "
        "To keep the model and its logs, name a folder: pstrain demo DIR"
    )
    return Reply(text, {"words": rate})
