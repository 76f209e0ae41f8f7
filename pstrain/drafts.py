"""Hidden names for files and folders that are not finished, and the clearing of abandoned ones."""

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
    """Return a free name for a draft. A process clears each folder when it first writes there."""
    _clear_once(folder)
    return folder / f"{_PREFIX}{os.getpid()}-{next(_numbers)}.tmp"


@contextlib.contextmanager
def folder_in(parent: Path) -> Iterator[Path]:
    """Yield an empty draft folder, and then remove it, with `parent` if that is new and empty."""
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
    """Return each file under a draft folder, by the place that it is to have in `folder`."""
    made = sorted(path for path in draft.rglob("*") if path.is_file())
    return {folder / path.relative_to(draft): path for path in made}


def clear(folder: Path) -> None:
    """Remove the drafts of processes that have ended."""
    with contextlib.suppress(OSError):  # another run may be clearing them too
        for match in filter(None, map(_NAME.fullmatch, os.listdir(folder))):  # noqa: PTH208
            import shutil

            import psutil

            if not psutil.pid_exists(int(match[1])):
                draft = folder / match[0]
                shutil.rmtree(draft) if draft.is_dir() else draft.unlink()


_clear_once = functools.cache(clear)
