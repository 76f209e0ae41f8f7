"""The one test of whether a file has changed, short of reading it."""

import os

Signature = tuple[int, int, int, int]


def signature(file: str | os.PathLike[str] | int) -> Signature | None:
    """Return a file's size, its times of modification and change, and its inode; None if absent."""
    try:
        status = os.stat(file)  # noqa: PTH116 (a Path for each of many files is slow)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
