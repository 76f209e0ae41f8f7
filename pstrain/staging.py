"""Fill a folder so that a failure leaves it as it was."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def is_empty(folder: Path) -> bool:
    """Hidden files do not count, since a killed run leaves its draft among them."""
    return not folder.exists() or all(path.name.startswith(".") for path in folder.iterdir())


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a draft folder. If the block succeeds, its entries replace their namesakes."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".draft-", dir=folder))
    draft, replaced = scratch / "new", scratch / "old"
    try:
        draft.mkdir()
        replaced.mkdir()
        yield draft
        for entry in sorted(draft.iterdir()):
            if os.path.lexists(folder / entry.name):
                (folder / entry.name).rename(replaced / entry.name)
            entry.rename(folder / entry.name)
    finally:
        shutil.rmtree(scratch)
        if is_new and not any(folder.iterdir()):
            folder.rmdir()
