"""Tell whether a file has changed, without reading its contents."""

import os

Signature = tuple[int, int, int, int]


def signature(file: str | os.PathLike[str] | int) -> Signature | None:
    """Return values that change whenever the file does, or None if the file does not exist.

    They are its size, modification time, status change time and inode. `file` is a path or an open
    file descriptor.
    """
    try:
        status = os.stat(file)  # noqa: PTH116 (a Path for each of many files is slow)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
