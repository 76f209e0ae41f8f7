"""Read and write files of `-name value` pairs, such as a model's feat.params."""

import re
from collections.abc import Mapping
from pathlib import Path

from pstrain.errors import InputError
from pstrain.storage import files

# A word is in double quotes, in single quotes, or has no spaces.
_WORD = re.compile(r""""([^"]*)"|'([^']*)'|(\S+)""")


def read(path: Path) -> dict[str, str]:
    """Read a file of `-name value` pairs into a dict, whose keys keep their dash.

    If a name is repeated, its last value is used. A # in place of a name starts a comment.
    """
    pairs: dict[str, str] = {}
    name = None  # the name that is waiting for its value
    name_line = 0
    for number, line in files.read_lines(path):
        for groups in _WORD.findall(line):
            word = "".join(groups)
            if name is not None:
                if re.fullmatch(r"-[A-Za-z]\w*", word):
                    raise InputError(f"{name} has no value", path, name_line)
                pairs[name] = word
                name = None
            elif word.startswith("#"):
                break
            elif word.startswith("-"):
                name = word
                name_line = number
            else:
                raise InputError(f"expected a -name, not '{word}'", path, number)
    if name is not None:
        raise InputError(f"{name} has no value", path, name_line)
    return pairs


def as_text(pairs: Mapping[str, str]) -> str:
    """Return a `-name value` line for each pair, quoting values that are empty or have spaces."""
    return "".join(
        f"{name} {value}\n" if value.split() == [value] else f'{name} "{value}"\n'
        for name, value in pairs.items()
    )


def write(path: Path, pairs: Mapping[str, str]) -> None:
    files.write_text(path, as_text(pairs))
