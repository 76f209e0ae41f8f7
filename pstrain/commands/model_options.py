"""What the subcommands that use a finished model have in common."""

import argparse
import re
from typing import Any

from pstrain.commands import options


def add(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="a model folder, or en-us; its own dictionary is the default",
    )
    options.add_corpus(parser)
    options.add_dictionary(parser)
    options.add_jobs(parser)


def values(args: argparse.Namespace) -> dict[str, Any]:
    """Return those options as the library's functions take them."""
    names = "model", "audio", "transcription", "dictionary", "jobs"
    return {name: getattr(args, name) for name in names}


def printable(text: str) -> str:
    """Keep control characters in users' text from steering the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\ufffd", text)
