"""Warn only once in a command about a fault that thousands of files may have.

The functions that read audio find such faults, often on several threads. The list of warnings
already given is global in this module, so that it need not be passed to those functions.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pstrain.errors import InputError, Kind
from pstrain.reporting.faults import Faults

log = logging.getLogger(__name__)

_lock = threading.Lock()
_n_run = 0  # the open `run` blocks; they nest when a command calls the Python API
_n_gathering = 0  # the open `gathering` blocks
_given: set[Kind] = set()  # the kinds that this run has already warned of
_waiting: dict[str, InputError] = {}  # the faults that `gathering` holds back, by their messages
_captured: ContextVar[list[InputError] | None] = ContextVar("captured", default=None)


def warn(fault: InputError) -> None:
    """Log a fault as a warning, unless this command has already warned of its kind."""
    captured = _captured.get()
    if captured is not None:
        captured.append(fault)
        return
    with _lock:
        if fault.kind not in _given:
            _waiting[str(fault)] = fault
    _give_waiting()


@contextmanager
def run() -> Iterator[None]:
    """Mark the block as one command, or one call of the Python API.

    Within the block, each kind of fault gives only one warning. The kinds that earlier commands
    warned about are forgotten, so they can be reported again.
    """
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
    """Hold warnings back until the block ends, so that they can say how many files are affected."""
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
def capturing() -> Iterator[list[InputError]]:
    """Collect this thread's warnings in a list, instead of logging them.

    A worker in a cluster sends the list back to the main process, which passes each item to `warn`.
    """
    faults: list[InputError] = []
    token = _captured.set(faults)
    try:
        yield faults
    finally:
        _captured.reset(token)


def _give_waiting() -> None:
    """Log the warnings that `warn` has queued, with one message for each kind of fault.

    While a `gathering` block is open, nothing is logged and the warnings stay in the queue.
    """
    with _lock:
        if _n_gathering:
            return
        # Sorting makes the warnings the same, whichever thread found its fault first.
        due = [_waiting[message] for message in sorted(_waiting)]
        _given.update(fault.kind for fault in due)
        _waiting.clear()
    for summary in Faults(due).summary():
        log.warning("%s", summary)
