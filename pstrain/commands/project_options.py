"""Options of the subcommands that work in a project. Each is named as its Python argument is."""

import argparse
import sys
from pathlib import Path
from typing import Any

from pstrain.commands import options
from pstrain.project import targets

_OF_THE_FRAME = ("command", "run", "json", "dry_run")


def arguments(args: argparse.Namespace) -> dict[str, Any]:
    """Return the options as arguments for the Python API. Long jobs show their progress."""
    given = {name: value for name, value in vars(args).items() if name not in _OF_THE_FRAME}
    return {**given, "progress": sys.stderr} if "jobs" in given else given


def add_project(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-C",
        "--project",
        dest="folder",
        type=Path,
        default=Path(),
        metavar="DIR",
        help="the project (default: the current folder)",
    )
    parser.add_argument(
        "--config",
        metavar="NAME",
        help="a configuration to lay over etc/config.yaml: wideband, telephone, sphinxtrain, or "
        "one of your own from etc/configs.yaml",
    )


def add_experiment(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--experiment", metavar="NAME", help="an experiment, which has its own split and models"
    )


def add_target(parser: argparse.ArgumentParser, default: str = "the one that train builds") -> None:
    """Add TARGET, and all that says where and how it is built."""
    parser.add_argument(
        "target",
        nargs="?",
        metavar="TARGET",
        help=f"one of {', '.join(targets.NAMES)} (default: {default})",
    )
    add_project(parser)
    add_experiment(parser)
    options.add_jobs(parser)


def add_sources(parser: argparse.ArgumentParser) -> None:
    options.add_corpus(parser)
    options.add_dictionary(parser)
    add = parser.add_argument
    add("--phoneset", metavar="FILE", help="the phones (default: those of the dictionaries)")
    add("--filler-dict", metavar="FILE", help="words for silence and noises (default: silence)")
    add("--copy-audio", action="store_true", help="copy the recordings instead of linking them")
    add(
        "--force",
        action="store_true",
        help="replace files that you have edited, etc/config.yaml too, keeping each as NAME.bak",
    )


def add_split(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--test-fraction",
        type=float,
        metavar="X",
        help="the share kept for testing, 0 for none (default: split.test_fraction)",
    )
    parser.add_argument(
        "--seed", type=int, metavar="N", help="decides which utterances (default: split.seed)"
    )


def add_language_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--lm",
        metavar="FILE",
        help="the test's language model (default: one built from the training text)",
    )
