"""Turn a Python caller's bad arguments into InputError."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pstrain.errors import InputError, describe
from pstrain.files import Place


def as_path(place: Place) -> Path:
    if not isinstance(place, str | os.PathLike):
        raise InputError(f"expected a path, not {type(place).__name__}")
    return Path(place)


def optional_path(place: Place | None) -> Path | None:
    return None if place is None or (isinstance(place, str) and not place) else as_path(place)


@contextmanager
def checked_files() -> Iterator[None]:
    """Raise InputError in place of the system's error for a missing or unusable file."""
    try:
        yield
    except OSError as error:
        raise InputError(describe(error)) from error
