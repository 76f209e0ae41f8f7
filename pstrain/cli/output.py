"""Print a program's output: to standard output, or to the log file of a training step."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TextIO

_stream: ContextVar[TextIO | None] = ContextVar("stream", default=None)


def echo(*values: object, sep: str = " ", end: str = "\n", flush: bool = False) -> None:
    """Print like `print`, but inside a `with redirected(stream)` block, print to `stream`."""
    print(*values, sep=sep, end=end, flush=flush, file=_stream.get())


@contextmanager
def redirected(stream: TextIO) -> Iterator[None]:
    """Send the output of `echo` to `stream`. Other threads and sys.stdout are not affected."""
    token = _stream.set(stream)
    try:
        yield
    finally:
        _stream.reset(token)
