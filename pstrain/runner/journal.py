"""The logs of a training run.

Each step has a text log. One JSON Lines file records events, such as finished steps and Baum-Welch
passes. The console shows each different warning only once.
"""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from pstrain.cli import output
from pstrain.runner.progress import Progress
from pstrain.storage import files

EVENTS = "events.jsonl"
Event = dict[str, Any]
_logger = logging.getLogger("pstrain")


def read_events(folder: Path) -> list[Event]:
    """Return the events logged in `folder`, skipping any incomplete line from a killed run."""
    path = folder / EVENTS
    if not path.exists():
        return []
    events = []
    for line in path.read_bytes().splitlines():
        with suppress(ValueError):
            events.append(json.loads(line))
    return events


class Journal(logging.Handler):
    """A logging handler that writes the log files of a training run in `folder`.

    It also keeps repeated warnings and ordinary messages off the console.
    """

    def __init__(self, folder: Path, progress: Progress) -> None:
        super().__init__()
        self.folder = folder
        self._progress = progress
        self._stream: TextIO | None = None
        self._shown: set[str] = set()
        self._muted: tuple[str, ...] = ()
        # Whether to pass warnings to the root logger. That is done when pstrain is called from
        # Python, and so has no console handler.
        self._forwards = False

    def emit(self, record: logging.LogRecord) -> None:
        if self._stream:
            self._stream.write(f"{record.levelname}: {record.getMessage()}\n")
        if self._forwards and self._should_show(record):
            logging.root.handle(record)

    def _should_show(self, record: logging.LogRecord) -> bool:
        """Return whether a log record is a warning that the console has not yet shown."""
        # Programs repeat a warning in every pass with different numbers, so warnings are compared
        # by their format strings. The whole text is compared if the format string has no words,
        # as in "%s", or if the warning comes from the runner.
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
        """During the block, receive pstrain's log records, and show only new warnings on screen."""
        consoles = list(_logger.handlers)
        level = _logger.level
        propagate = _logger.propagate
        self._forwards = propagate and not consoles
        _logger.propagate = propagate and not self._forwards
        for console in consoles:
            console.addFilter(self._should_show)
        _logger.addHandler(self)
        _logger.setLevel(logging.INFO)
        try:
            yield
        finally:
            _logger.setLevel(level)
            _logger.propagate = propagate
            _logger.removeHandler(self)
            for console in consoles:
                console.removeFilter(self._should_show)

    @contextmanager
    def muting(self, module: str) -> Iterator[None]:
        """During the block, log the warnings of a module or package without showing them."""
        self._muted += (module,)
        try:
            yield
        finally:
            self._muted = self._muted[:-1]

    @contextmanager
    def capturing(self, path: Path, *, append: bool) -> Iterator[None]:
        """During the block, send log records and the programs' output to the log file `path`."""
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            files.blaming(path),
            path.open("a" if append else "w", 1, "utf-8", "surrogateescape") as stream,
            output.redirected(stream),
        ):
            outer = self._stream
            self._stream = stream
            try:
                yield
            finally:
                self._stream = outer

    def note(self, **event: Any) -> None:
        """Append one event, such as a finished Baum-Welch pass, to the file events.jsonl."""
        with files.blaming(self.folder / EVENTS), (self.folder / EVENTS).open("a") as stream:
            stream.write(json.dumps(event) + "\n")
