"""Compute the hashes that tell whether a step must run again.

A step's fingerprint is one hash (digest) of its settings and of the contents of its input files.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path, PurePath
from typing import Any

from pstrain.storage.changes import signature
from pstrain.storage.files import read_json, write_json


@dataclass(frozen=True)
class FileSet:
    """A large set of files, such as a corpus's audio. Each path is FOLDER/NAME.EXTENSION.

    Reading them all would be slow, so changes are detected from the files' sizes and times, and not
    from their contents.
    """

    folder: PurePath
    names: tuple[str, ...]
    extension: str

    @property
    def pattern(self) -> PurePath:
        """A wildcard path for these files, such as wav/*.wav, for messages and saved records."""
        return self.folder / f"*.{self.extension}"

    def paths(self) -> list[str]:
        folder = str(self.folder)
        return [f"{folder}/{name}.{self.extension}" for name in self.names]

    def missing(self) -> list[str]:
        """Return the paths of the files that do not exist."""
        return [path for path in self.paths() if signature(path) is None]

    def has_any(self) -> bool:
        """Return whether at least one of the files exists."""
        return any(map(signature, self.paths()))


Source = Path | FileSet
_LEAVES = (str, int, float, type(None), PurePath, FileSet)


def relative(path: PurePath, root: PurePath) -> PurePath:
    """Return `path` relative to the project folder `root`, or unchanged if it is outside.

    Saved files and scripts store paths in this form, so that they stay valid when the project
    moves.
    """
    return path.relative_to(root) if root.parts and path.is_relative_to(root) else path


def digest_of(data: Any) -> str:
    """Return the SHA-256 digest of data that can be written as JSON."""
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()


def leaves(value: Any) -> Iterator[Any]:
    """Flatten nested dataclasses, mappings and sequences into plain values, paths and FileSets.

    This prepares a training step's inputs for hashing. Keys and lengths are yielded too, so that
    different structures give different results.
    """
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
    """A cache of the digests of files and folders, which is saved in the file `store`.

    A file is read again only if its status on disk, such as its size or time, has changed.
    """

    def __init__(self, store: Path, root: Path) -> None:
        self._store = store
        self._root = root
        # For each path: the file's status on disk, and its digest.
        self._known: dict[str, list[Any]] = read_json(store)
        self._changed = False

    def of(self, source: Source) -> str | None:
        """Return the digest of a file, a folder or a FileSet, or None if there is no such path."""
        if isinstance(source, FileSet):
            return digest_of([source.names, list(map(signature, source.paths()))])
        return self._of_path(str(source), str(relative(source, self._root)))

    def _of_path(self, path: str, key: str) -> str | None:
        # Paths are strings here, because pathlib is slow on folders of many files.
        present = signature(path)
        if present is None:
            return None
        if self._known.get(key, [None])[0] != list(present):
            if os.path.isdir(path):  # noqa: PTH112
                names = sorted(name for name in os.listdir(path) if name[0] != ".")  # noqa: PTH208
                children = [
                    (name, self._of_path(f"{path}/{name}", f"{key}/{name}")) for name in names
                ]
                return digest_of(children)
            with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
                self._known[key] = [[*present], hashlib.file_digest(stream, "sha256").hexdigest()]
            self._changed = True
        return str(self._known[key][1])

    def save(self) -> None:
        if self._changed:
            write_json(self._store, self._known)
