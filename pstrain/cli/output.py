"""Where programs print: standard output, or the log of the step that calls them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TextIO

_stream: ContextVar[TextIO | None] = ContextVar("stream", default=None)


def echo(*values: object, sep: str = " ", end: str = "\n", flush: bool = False) -> None:
    print(*values, sep=sep, end=end, flush=flush, file=_stream.get())


@contextmanager
def redirected(stream: TextIO) -> Iterator[None]:
    """Redirect `echo` in this thread alone, and leave sys.stdout to the caller."""
    token = _stream.set(stream)
    try:
        yield
    finally:
        _stream.reset(token)
