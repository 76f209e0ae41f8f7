"""Train, adapt and use acoustic models for PocketSphinx.

pstrain train goes from recordings, their text and a dictionary to a tested model in one step.
The commands setup, validate, split, features, build, test and package run its stages one by one.
The commands transcribe, adapt, align, segment, gop and train-embedder use an existing model.

Each subcommand has its own --help and man page, such as pstrain-train(1). For a project made for
SphinxTrain, see sphinxtrain(1).

Example:
    pstrain train my-model --audio wav --transcription text.txt --dictionary en-us
"""

import argparse
import dataclasses
import importlib
import inspect
import json
import logging
import sys
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from pstrain import __version__
from pstrain.cli import console
from pstrain.commands.options import option
from pstrain.errors import UsageError

# These subcommands are in train.py. Each of the others has a module with its own name.
_TRAINING = (
    "train",
    "setup",
    "validate",
    "split",
    "features",
    "build",
    "test",
    "package",
    "report",
)
_NAMES = (
    *_TRAINING,
    *("adapt", "align", "segment", "gop", "train-embedder", "transcribe"),
    *("g2p", "lm", "score", "mix", "fetch", "demo"),
)


def parser(names: Sequence[str] = _NAMES) -> argparse.ArgumentParser:
    """Return the parser of the pstrain command, with the subcommands in `names`.

    Each subcommand's module is imported here, so a parser of one subcommand is quicker to make.
    """
    top = argparse.ArgumentParser("pstrain", **_described(__doc__))
    top.add_argument("--version", action="version", version=f"pstrain {__version__}")
    top.add_argument("--json", action="store_true", help="print the result as JSON")
    top.add_argument("--dry-run", action="store_true", help="with build: only print the plan")
    subparsers = top.add_subparsers(dest="command", metavar="COMMAND")
    for name in names:
        function = name.replace("-", "_")
        module = "train" if name in _TRAINING else function
        run, options = getattr(importlib.import_module(f"pstrain.commands.{module}"), function)
        doc = inspect.getdoc(run) or ""
        subparser = subparsers.add_parser(name, help=doc.partition("\n")[0], **_described(doc))
        # Without SUPPRESS, this option's default would undo a --json before the subcommand.
        json_option = option("--json", "print the result as JSON", default=argparse.SUPPRESS)
        for add_option in (*options, json_option):
            add_option(subparser)
        subparser.set_defaults(run=run)
    return top


def _described(doc: str | None) -> dict[str, Any]:
    """Turn a command's docstring into argparse's `description` and `epilog` arguments.

    The epilog is the part of the docstring from the line "Example:" to the end.
    """
    description, _, example = (doc or "").partition("\nExample:\n")
    return {
        "description": description.strip(),
        "epilog": f"Example:\n{example}",
        "formatter_class": argparse.RawDescriptionHelpFormatter,
    }


def main(words: Sequence[str] | None = None) -> int:
    """Run the pstrain command with the arguments `words`, and return its exit status."""
    layouts = {logging.INFO: "%(message)s", logging.WARNING: "Warning: %(message)s"}
    given = sys.argv[1:] if words is None else words
    return console.run(lambda: _run(given), layouts, console.plain_report("pstrain"))


def _run(words: Sequence[str]) -> int:
    name = next((word for word in words if word not in ("--json", "--dry-run")), None)
    top = parser([name]) if name in _NAMES else parser()
    options = vars(top.parse_args(words))
    command = options.pop("command")
    as_json = options.pop("json")
    if command is None:
        top.print_help()
        return 2
    if command != "build" and options.pop("dry_run"):
        raise UsageError("--dry-run is for pstrain build")
    reply = options.pop("run")(**options)
    if as_json:
        print(json.dumps(reply.data, default=_plain))
    elif reply.text:
        print(reply.text)
    return int(reply.status)


def _plain(value: Any) -> Any:
    """Convert a dataclass or a path to a value that can be written as JSON."""
    if dataclasses.is_dataclass(value):
        fields = dataclasses.fields(value)
        names = [field.name for field in fields if field.metadata.get("is_printed", True)]
        return {name: getattr(value, name) for name in names}
    if isinstance(value, PurePath):
        return str(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")
