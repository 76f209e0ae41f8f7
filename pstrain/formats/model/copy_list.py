"""Read the list that tells the program `cp_parm` which parameters to copy.

Each line has a destination index and a source index.
"""

from pathlib import Path

from pstrain import limits
from pstrain.errors import InputError
from pstrain.storage import files


def read(path: Path) -> dict[int, int]:
    """Read the program `cp_parm`'s list of parameters to copy, as {destination: source}.

    Both are indices. If a destination is repeated, its last source is used.
    """
    sources: dict[int, int] = {}
    for number, line in files.read_lines(path):
        fields = line.partition("#")[0].split()
        if not fields:
            continue
        indices = [int(field) for field in fields if field.isdecimal() and len(field) < 19]
        if len(indices) != len(fields) or len(indices) % 2:
            raise InputError("expected a destination index and a source index", path, number)
        if max(indices) >= limits.SENONES:
            raise InputError(f"an index is past the limit of {limits.SENONES:,}", path, number)
        sources.update(zip(indices[::2], indices[1::2], strict=True))
    if not sources:
        raise InputError("lists nothing to copy", path)
    return sources
