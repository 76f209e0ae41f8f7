"""Read a program's flags from a file named as its only argument, as Sphinx-3's programs do."""

from collections.abc import Sequence
from pathlib import Path

from pstrain.formats.config import arg_file

DEFAULT = "default.arg"  # read, if it exists, when there is no argument at all


def expand(words: Sequence[str]) -> Sequence[str]:
    """If the command line `words` is just a file's name, return the flags in that file.

    An empty command line means the file `DEFAULT`, if it exists. Any other command line is returned
    unchanged.
    """
    if not words and Path(DEFAULT).exists():
        words = [DEFAULT]
    if len(words) != 1 or words[0].startswith("-") or words[0] == "help":
        return words
    return [word for pair in arg_file.read(Path(words[0])).items() for word in pair]
