"""Reduce a step's settings, and the contents of the files that they name, to one digest."""

import hashlib
import json
import os
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from pstrain.files import read_json, write_json


@dataclass(frozen=True)
class FileSet:
    """Files too many to read, such as a corpus's audio: their sizes and times stand for them."""

    folder: PurePath
    names: tuple[str, ...]
    extension: str

    def __str__(self) -> str:
        return f"{self.folder}/*.{self.extension}"

    def paths(self) -> list[str]:
        folder = str(self.folder)
        return [f"{folder}/{name}.{self.extension}" for name in self.names]

    def signatures(self) -> list[list[int] | None]:
        return list(map(_signature, self.paths()))

    def missing(self) -> list[str]:
        return [path for path in self.paths() if _signature(path) is None]

    def has_any(self) -> bool:
        return any(map(_signature, self.paths()))


Source = Path | FileSet
_LEAVES = (str, int, float, type(None), PurePath, FileSet)


def _signature(path: str) -> list[int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path for each of many files is slow)
    except (FileNotFoundError, NotADirectoryError):
        return None
    is_folder = stat.S_ISDIR(status.st_mode)
    return [is_folder, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def digest_of(data: Any) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()


def leaves(value: Any) -> Iterator[Any]:
    """Yield the plain values and sources in nested dataclasses, mappings and sequences."""
    if isinstance(value, _LEAVES):
        yield value
        return
    if not isinstance(value, list | tuple):
        fields = value if isinstance(value, Mapping) else vars(value)
        yield list(fields)
        value = fields.values()
    yield len(value)
    for item in value:
        yield from leaves(item)


class Digests:
    """The digests of files and folders. A file is read again only when its status changes."""

    def __init__(self, store: Path) -> None:
        self._store = store
        self._known: dict[str, list[Any]] = read_json(store)
        self._changed = False

    def of(self, source: Source) -> str | None:
        """Return None for a file that does not exist."""
        if isinstance(source, FileSet):
            return digest_of([source.names, source.signatures()])
        return self._of_path(str(source))

    def _of_path(self, path: str) -> str | None:
        if (signature := _signature(path)) is None:
            return None
        if signature[0]:
            names = sorted(name for name in os.listdir(path) if name[0] != ".")  # noqa: PTH208
            return digest_of([(name, self._of_path(f"{path}/{name}")) for name in names])
        if self._known.get(path, [None])[0] != signature:
            with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
                self._known[path] = [signature, hashlib.file_digest(stream, "sha256").hexdigest()]
            self._changed = True
        return str(self._known[path][1])

    def save(self) -> None:
        if self._changed:
            write_json(self._store, self._known)
