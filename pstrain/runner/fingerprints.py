"""Reduce a step's settings, and the contents of the files that they name, to one digest."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path, PurePath
from typing import Any

from pstrain.changes import signature
from pstrain.files import read_json, write_json


@dataclass(frozen=True)
class FileSet:
    """Files too many to read, such as a corpus's audio: their sizes and times stand for them."""

    folder: PurePath
    names: tuple[str, ...]
    extension: str

    @property
    def pattern(self) -> PurePath:
        return self.folder / f"*.{self.extension}"

    def paths(self) -> list[str]:
        folder = str(self.folder)
        return [f"{folder}/{name}.{self.extension}" for name in self.names]

    def missing(self) -> list[str]:
        return [path for path in self.paths() if signature(path) is None]

    def has_any(self) -> bool:
        return any(map(signature, self.paths()))


Source = Path | FileSet
_LEAVES = (str, int, float, type(None), PurePath, FileSet)


def relative(path: PurePath, root: PurePath) -> PurePath:
    """Return a path as records and scripts have it, so that they stay true when `root` moves."""
    return path.relative_to(root) if root.parts and path.is_relative_to(root) else path


def digest_of(data: Any) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()


def leaves(value: Any) -> Iterator[Any]:
    """Yield the plain values and sources in nested dataclasses, mappings and sequences."""
    if isinstance(value, _LEAVES):
        yield value
        return
    if not isinstance(value, list | tuple):
        if not isinstance(value, Mapping):
            value = {field.name: getattr(value, field.name) for field in fields(value)}
        yield list(value)
        value = value.values()
    yield len(value)
    for item in value:
        yield from leaves(item)


class Digests:
    """The digests of files and folders. A file is read again only when its status changes."""

    def __init__(self, store: Path, root: Path) -> None:
        self._store, self._root = store, root
        self._known: dict[str, list[Any]] = read_json(store)
        self._changed = False

    def of(self, source: Source) -> str | None:
        """Return None for a file that does not exist."""
        if isinstance(source, FileSet):
            return digest_of([source.names, list(map(signature, source.paths()))])
        return self._of_path(str(source), str(relative(source, self._root)))

    def _of_path(self, path: str, key: str) -> str | None:
        if (present := signature(path)) is None:
            return None
        if self._known.get(key, [None])[0] != list(present):
            if os.path.isdir(path):  # noqa: PTH112
                names = sorted(name for name in os.listdir(path) if name[0] != ".")  # noqa: PTH208
                return digest_of([(n, self._of_path(f"{path}/{n}", f"{key}/{n}")) for n in names])
            with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
                self._known[key] = [[*present], hashlib.file_digest(stream, "sha256").hexdigest()]
            self._changed = True
        return str(self._known[key][1])

    def save(self) -> None:
        if self._changed:
            write_json(self._store, self._known)
