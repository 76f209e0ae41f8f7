"""The command line of `pstrain demo`."""

import sys
from typing import Any

import pstrain
from pstrain.commands.options import (
    JOBS,
    Option,
    Reply,
    option,
    subcommand,
)
from pstrain.project import targets

_PROJECT = (
    option(
        "-C --project DIR", "the project (default: the current folder)", dest="folder", default="."
    ),
    option(
        "--config NAME",
        "a configuration to lay over etc/config.yaml: studio, telephone, sphinxtrain, wideband, or "
        "one of your own from etc/configs.yaml",
    ),
)
_EXPERIMENT = option("--experiment NAME", "an experiment, which has its own split and models")


def _target(default: str = "the one that train builds") -> tuple[Option, ...]:
    """Return TARGET, and the options that say where and how it is built."""
    help = f"one of {', '.join(targets.NAMES)} (default: {default})"
    return option("target TARGET", help, nargs="?"), *_PROJECT, _EXPERIMENT, JOBS


@subcommand(
    *_target(), option("-o --output DIR", "where to put it (default: model in the project)")
)
def package(**options: Any) -> Reply:
    """Put a model in a folder that is ready for PocketSphinx.

    The target is first brought up to date, and loaded in PocketSphinx. Beside the model are
    feat.params, noisedict, dictionary.dict, a language model of the training text (training.lm) and
    a card that says how it was made (README.md). An earlier package is replaced, and your edits
    there are kept, in place or as NAME.bak. Any other folder is left alone.

    Example:
        pstrain package cd-8g --output dist/my-model
    """
    packaged = pstrain.package(**options, progress=sys.stderr)
    return Reply(str(packaged), packaged)


@subcommand(option("folder DIR", "where to keep it all", nargs="?"), JOBS)
def demo(folder: str | None, jobs: int | None) -> Reply:
    """Train and test a model on the small synthetic corpus that comes with pstrain.

    It needs no download. The corpus goes to DIR/corpus and the project to DIR/project; without DIR,
    they go to a temporary folder that is then removed. The speech is synthetic, so the error rate
    shows only that training works.

    Example:
        pstrain demo my-demo
    """
    package = pstrain.demo(folder, jobs=jobs, progress=sys.stderr)
    if folder or not package.scores:
        return Reply(str(package), package)
    rate = package.scores.words
    text = f"Word error rate: {rate}\nTo keep the model, name a folder: pstrain demo DIR"
    return Reply(text, {"words": rate})
