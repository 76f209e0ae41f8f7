"""Keep arrays in temporary files during training, so that they need not be computed again.

The operating system holds such files in memory while it has room, and gives that memory up when it
has none. The files have no names, so even a killed run leaves nothing behind.
"""

import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 2**34  # in all the files
# A file's space is freed only when none of its arrays is in use, so files are kept this small.
_FILE_BYTES = 2**28
# The project grows on the same disk after the spool has filled, so most of the space is left to it.
_SPARED_BYTES = 2**30
_SHARE_OF_DISK = 1 / 4


class _File:
    def __init__(self, folder: Path) -> None:
        file = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115
        weakref.finalize(self, file.close)
        self.descriptor = file.fileno()
        self.size = 0


class Spooled:
    """An array that is kept in a temporary file. Several threads may read it."""

    def __init__(self, file: _File, start: int, array: NDArray[Any]) -> None:
        self._file = file
        self._start = start
        self._shape = array.shape
        self._dtype = array.dtype

    def read(self, rows: range | None = None) -> NDArray[Any]:
        """Return a copy of the array, or of some consecutive rows."""
        rows = range(self._shape[0]) if rows is None else rows
        array = np.empty((len(rows), *self._shape[1:]), self._dtype)
        if rows:
            start = self._start + rows.start * array[0].nbytes
            if os.preadv(self._file.descriptor, [array.data], start) != array.nbytes:
                raise OSError("a temporary file could not be read back")
        return array


class Spool:
    """Temporary files in one folder, which leave most of its free space to other files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: weakref.WeakSet[_File] = weakref.WeakSet()
        self._latest: _File | None = None
        self._lock = threading.Lock()

    def add(self, array: NDArray[Any], share: float = 1) -> Spooled | None:
        """Store a contiguous array. Return None if there is no room, or if writing fails.

        With a smaller `share`, the spool counts as full when that share of its room is taken.
        """
        try:
            with self._lock:
                n_used = sum(file.size for file in self._files)
                n_free = shutil.disk_usage(self._folder).free + n_used
                room = min(MAX_BYTES, _SHARE_OF_DISK * (n_free - _SPARED_BYTES))
                if n_used + array.nbytes > share * room or array.nbytes > _FILE_BYTES:
                    return None
                if not self._latest or self._latest.size + array.nbytes > _FILE_BYTES:
                    self._latest = _File(self._folder)
                    self._files.add(self._latest)
                file = self._latest
                start = file.size
                file.size += array.nbytes
            is_whole = os.pwrite(file.descriptor, array.data, start) == array.nbytes
        except OSError:  # the caller can compute the array again
            return None
        return Spooled(file, start, array) if is_whole else None


_current: Spool | None = None


def current() -> Spool | None:
    """Return the spool of the training run that is in progress, if there is one."""
    return _current


@contextmanager
def in_folder(folder: Path) -> Iterator[None]:
    """Make `current` return a spool in `folder`, during the block.

    Training uses the project's folder, because many systems keep /tmp in memory.
    """
    global _current
    is_outermost = _current is None
    if is_outermost:
        _current = Spool(folder.absolute())
    try:
        yield
    finally:
        if is_outermost:
            _current = None
