"""Keep two runs from working on the same files."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from pstrain import drafts
from pstrain.errors import InputError


@contextlib.contextmanager
def held(path: Path, project: Path, *, wait_seconds: float = 0) -> Iterator[None]:
    """Hold a lock for the block. If its last holder was killed, clear the project's drafts."""
    from filelock import FileLock, Timeout

    path = path.absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    lock, mark = FileLock(path, wait_seconds), path.with_name(f"{path.name}.held")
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
