"""Name and clean up drafts: the hidden temporary files and folders that hold unfinished output.

An output is written as a draft, and renamed when it is complete. If a process is killed, a later
run removes the drafts that it left.
"""

import contextlib
import functools
import itertools
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

# A draft is named after its machine and process, so a later run can tell that it is abandoned.
_PREFIX = f".pstrain-{zlib.crc32(os.fsencode(os.uname().nodename)):08x}-"
_NAME = re.compile(rf"{re.escape(_PREFIX)}(\d{{1,9}})-\d+\.tmp")
_numbers = itertools.count()


def name_in(folder: Path) -> Path:
    """Return an unused path in `folder` for a temporary file of unfinished output.

    Such a file or folder is called a draft. The first time that a process calls this for a folder,
    the drafts that killed processes left there are removed.
    """
    _clear_once(folder)
    return folder / f"{_PREFIX}{os.getpid()}-{next(_numbers)}.tmp"


@contextlib.contextmanager
def folder_in(parent: Path) -> Iterator[Path]:
    """Yield a new, empty temporary folder in `parent`, and remove it when the block ends.

    If `parent` does not exist, it is created. It is then also removed at the end, if it is empty.
    """
    import shutil

    is_new = not parent.exists()
    parent.mkdir(parents=True, exist_ok=True)
    clear(parent)
    draft = name_in(parent)
    try:
        draft.mkdir()
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if is_new and not any(parent.iterdir()):
            parent.rmdir()


def moving(draft: Path, folder: Path) -> dict[Path, Path]:
    """Plan how to move every file under the temporary folder `draft` into `folder`.

    Return a mapping from each file's destination to its present path. Nothing is moved yet.
    """
    made = sorted(path for path in draft.rglob("*") if path.is_file())
    return {folder / path.relative_to(draft): path for path in made}


def put_in_place(draft: Path, folder: Path) -> None:
    """Rename the finished temporary folder `draft` to `folder`.

    If `folder` already holds something, such as a hidden `.git`, the contents of `draft` are moved
    into `folder` one by one instead.
    """
    if folder.is_dir() and any(folder.iterdir()):
        for path in list(draft.iterdir()):
            path.replace(folder / path.name)
    else:
        draft.replace(folder)


def clear(folder: Path) -> None:
    """Remove the unfinished temporary files and folders that killed runs left in `folder`.

    Only those of processes that ran on this machine and have ended are removed.
    """
    with contextlib.suppress(OSError):  # another run may be clearing them too
        for name in os.listdir(folder):  # noqa: PTH208
            match = _NAME.fullmatch(name)
            if not match:
                continue
            # These imports are slow, and most folders have no drafts.
            import shutil

            import psutil

            if not psutil.pid_exists(int(match[1])):
                draft = folder / name
                if draft.is_dir():
                    shutil.rmtree(draft)
                else:
                    draft.unlink()


_clear_once = functools.cache(clear)
