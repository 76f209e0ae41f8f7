"""Warn once in a run about something that may be true of thousands of files."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger(__name__)

_lock = threading.Lock()
_n_run = 0  # in progress; a command's run holds those of the calls that it makes
_n_gathering = 0
_given: set[str] = set()
_waiting: dict[str, dict[str, str]] = {}  # by kind, what to say of each file

Remark = tuple[str, str, str]  # the arguments of `warn`
_captured: ContextVar[list[Remark] | None] = ContextVar("captured", default=None)


def warn(kind: str, subject: object, message: str) -> None:
    """Log "subject: message", unless this run has had a warning of this kind."""
    captured = _captured.get()
    if captured is not None:
        captured.append((kind, str(subject), message))
        return
    with _lock:
        if kind not in _given:
            _waiting.setdefault(kind, {})[str(subject)] = message
    _give_waiting()


@contextmanager
def run() -> Iterator[None]:
    """Mark a command, or a call of the Python API."""
    global _n_run
    with _lock:
        if not _n_run:
            _given.clear()
        _n_run += 1
    try:
        yield
    finally:
        with _lock:
            _n_run -= 1


@contextmanager
def gathering() -> Iterator[None]:
    """Hold the warnings until the block ends, so that each can count the files that it concerns."""
    global _n_gathering
    with _lock:
        _n_gathering += 1
    try:
        yield
    finally:
        with _lock:
            _n_gathering -= 1
        _give_waiting()


@contextmanager
def capturing() -> Iterator[list[Remark]]:
    """Collect this thread's warnings, so that a cluster's worker can send them back."""
    remarks: list[Remark] = []
    token = _captured.set(remarks)
    try:
        yield remarks
    finally:
        _captured.reset(token)


def _give_waiting() -> None:
    with _lock:
        if _n_gathering:
            return
        due = sorted(_waiting.items())
        _given.update(_waiting)
        _waiting.clear()
    for _, messages in due:
        first = min(messages)
        others = f" (and {len(messages) - 1} more like it)" if len(messages) > 1 else ""
        log.warning("%s%s: %s", first, others, messages[first])
