"""Tell whether different paths lead to the same file.

Comparing resolved paths is not enough. The file systems of macOS, and the Windows drives in WSL,
ignore letter case. Those of macOS also ignore whether an accent is a character of its own.
"""

import os
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from pstrain.storage import drafts


def is_same(one: Path, other: Path) -> bool:
    """Return whether two paths lead to the same file or folder, which need not exist yet."""
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()


def is_inside(path: Path, folder: Path) -> bool:
    """Return whether `path` is `folder`, or lies anywhere under it."""
    real = path.resolve()
    return any(is_same(place, folder) for place in (real, *real.parents))


def collision(folder: Path, file_names: Mapping[str, str]) -> tuple[str, str] | None:
    """Return two keys of `file_names` whose files would be one file in `folder`, or else None."""
    lookalikes: dict[str, list[str]] = {}
    for key, name in file_names.items():
        earlier = lookalikes.setdefault(unicodedata.normalize("NFD", name).casefold(), [])
        for other in earlier:
            if _are_one_file(folder, name, file_names[other]):
                return other, key
        earlier.append(key)
    return None


def _are_one_file(folder: Path, name: str, other: str) -> bool:
    """Return whether two names are one file in `folder`. Two links to one target are two files."""
    found = [path.lstat() for path in (folder / name, folder / other) if os.path.lexists(path)]
    if found:
        return len(found) == 2 and os.path.samestat(*found)
    with drafts.folder_in(folder) as scratch:  # neither exists yet, so try the names out
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).touch()
        return (scratch / other).exists()
