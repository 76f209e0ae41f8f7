"""File locks that stop two pstrain processes from working on the same files at once."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from pstrain.errors import InputError
from pstrain.storage import drafts


@contextlib.contextmanager
def held(path: Path, project: Path, *, wait_seconds: float = 0) -> Iterator[None]:
    """Hold the lock file `path` during the block.

    Raise `InputError` if another run still holds the lock after `wait_seconds`. If the last holder
    was killed, first remove the unfinished files that it left under `project`.
    """
    from filelock import FileLock, Timeout

    path = path.absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path, wait_seconds)
    # A run removes this file when it ends. If the file is found, the last holder was killed.
    mark = path.with_name(f"{path.name}.held")
    try:
        lock.acquire()
    except Timeout:
        raise InputError("another run is at work in this project; wait for it") from None
    try:
        if mark.exists():
            for folder, _, _ in os.walk(project):
                drafts.clear(Path(folder))
        mark.touch()
        yield
    finally:
        mark.unlink(missing_ok=True)
        lock.release()
