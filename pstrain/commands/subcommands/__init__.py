"""One module for each subcommand of pstrain.

Each has a docstring in the form of a program's, `configure(parser)` to declare its options, and
`run(args)`, which calls the Python API and returns a `Reply`.
"""

from typing import Any, NamedTuple

NAMES = (
    "train",
    "setup",
    "validate",
    "split",
    "features",
    "build",
    "test",
    "package",
    "report",
    "adapt",
    "align",
    "gop",
    "mix",
    "fetch",
    "demo",
)


class Reply(NamedTuple):
    text: str  # for people
    data: Any  # for --json; dataclasses and paths are converted
    status: int = 0
