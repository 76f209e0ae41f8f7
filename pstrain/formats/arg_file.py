"""Files of `-name value` pairs: a model's feat.params, and argument files."""

import re
from collections.abc import Mapping
from pathlib import Path

from pstrain import files
from pstrain.errors import InputError

_WORD = re.compile(r""""([^"]*)"|'([^']*)'|(\S+)""")


def read(path: Path) -> dict[str, str]:
    """Return the pairs, each name with its dash. The last of a repeated name wins."""
    pairs: dict[str, str] = {}
    name, name_line = None, 0
    for number, line in files.read_lines(path):
        for groups in _WORD.findall(line):
            word = "".join(groups)
            if name is not None:
                if re.fullmatch(r"-[A-Za-z]\w*", word):
                    raise InputError(f"{name} has no value", path, name_line)
                pairs[name], name = word, None
            elif word.startswith("#"):
                break
            elif word.startswith("-"):
                name, name_line = word, number
            else:
                raise InputError(f"expected a -name, not '{word}'", path, number)
    if name is not None:
        raise InputError(f"{name} has no value", path, name_line)
    return pairs


def as_text(pairs: Mapping[str, str]) -> str:
    return "".join(
        f"{name} {value}\n" if value.split() == [value] else f'{name} "{value}"\n'
        for name, value in pairs.items()
    )


def write(path: Path, pairs: Mapping[str, str]) -> None:
    files.write_text(path, as_text(pairs))
