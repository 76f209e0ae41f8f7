"""A run's logs: a text file for each step, a JSON Lines file of events, and warnings shown once."""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from pstrain import files
from pstrain.cli import output
from pstrain.runner.progress import Progress

EVENTS = "events.jsonl"
Event = dict[str, Any]
_logger = logging.getLogger("pstrain")


def read_events(folder: Path) -> list[Event]:
    """Read the log of events, without any half line that a killed run left."""
    events, path = [], folder / EVENTS
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError):
            events.append(json.loads(line))
    return events


class Journal(logging.Handler):
    def __init__(self, folder: Path, progress: Progress) -> None:
        super().__init__()
        self.folder = folder
        self._progress = progress
        self._stream: TextIO | None = None
        self._shown: set[str] = set()
        self._muted: tuple[str, ...] = ()
        self._forwards = False  # to a Python caller's logging, when there is no console

    def emit(self, record: logging.LogRecord) -> None:
        if self._stream:
            self._stream.write(f"{record.levelname}: {record.getMessage()}\n")
        if self._forwards and self._is_news(record):
            logging.root.handle(record)

    def _is_news(self, record: logging.LogRecord) -> bool:
        # A program repeats a warning in every pass, with other details, so its wording names it.
        by_wording = re.search(r"\w{3}", record.msg) and not record.name.startswith(__package__)
        kind = record.msg if by_wording else record.getMessage()
        is_muted = record.name.startswith(self._muted)
        if record.levelno < logging.WARNING or kind in self._shown or is_muted:
            return False
        self._shown.add(kind)
        self._progress.make_room()
        return True

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Take in every record, and let the console's handlers see only new warnings."""
        consoles, level, propagate = list(_logger.handlers), _logger.level, _logger.propagate
        self._forwards = propagate and not consoles
        _logger.propagate = propagate and not self._forwards
        for console in consoles:
            console.addFilter(self._is_news)
        _logger.addHandler(self)
        _logger.setLevel(logging.INFO)
        try:
            yield
        finally:
            _logger.setLevel(level)
            _logger.propagate = propagate
            _logger.removeHandler(self)
            for console in consoles:
                console.removeFilter(self._is_news)

    @contextmanager
    def muting(self, module: str) -> Iterator[None]:
        """Keep the warnings of a module or package in the logs alone."""
        self._muted += (module,)
        try:
            yield
        finally:
            self._muted = self._muted[:-1]

    @contextmanager
    def capturing(self, path: Path, *, append: bool) -> Iterator[None]:
        """Send log records and the programs' output to a step's log."""
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            files.blaming(path),
            path.open("a" if append else "w", 1, "utf-8", "surrogateescape") as stream,
            output.redirected(stream),
        ):
            outer, self._stream = self._stream, stream
            try:
                yield
            finally:
                self._stream = outer

    def note(self, **event: Any) -> None:
        with files.blaming(self.folder / EVENTS), (self.folder / EVENTS).open("a") as stream:
            stream.write(json.dumps(event) + "\n")
