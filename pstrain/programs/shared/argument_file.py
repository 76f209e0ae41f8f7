"""The convention of the Sphinx-3 programs: a lone argument names a file of flags."""

from collections.abc import Sequence
from pathlib import Path

from pstrain.formats import arg_file

DEFAULT = "default.arg"  # read, if it exists, when there is no argument at all


def expand(words: Sequence[str]) -> Sequence[str]:
    if not words and Path(DEFAULT).exists():
        words = [DEFAULT]
    if len(words) != 1 or words[0].startswith("-") or words[0] == "help":
        return words
    return [word for pair in arg_file.read(Path(words[0])).items() for word in pair]
