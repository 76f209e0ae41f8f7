"""The exceptions whose messages are meant for users."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


class InputError(Exception):
    """Something that the user supplied cannot be used."""

    def __init__(self, cause: str, path: Path | None = None, line: int | None = None) -> None:
        super().__init__(cause, path, line)
        self.cause, self.path, self.line = cause, path, line

    def __str__(self) -> str:
        if self.path is None:
            return self.cause
        place = f"{self.path}:{self.line}" if self.line else self.path
        return f"{place}: {self.cause}"


class UsageError(InputError):
    """The command line itself is wrong."""


def describe(error: InputError | OSError | MemoryError) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return str(error)


@contextmanager
def file_errors() -> Iterator[None]:
    """Raise InputError for a file that cannot be used."""
    try:
        yield
    except OSError as error:
        if error.filename is None:
            raise
        raise InputError(describe(error)) from error


def some_of(items: Sequence[object], limit: int = 5) -> str:
    """List the first few items and count the rest, to keep a message short."""
    listed = ", ".join(str(item) for item in items[:limit])
    return listed if len(items) <= limit else f"{listed} and {len(items) - limit} more"
