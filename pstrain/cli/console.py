"""What every command does around its work: show log records, and turn errors into a status."""

import io
import logging
import os
import signal
import sys
from collections.abc import Callable, Mapping

from pstrain import once
from pstrain.errors import InputError, describe

_BROKEN_PIPE_STATUS = 141  # what a shell reports for SIGPIPE
Report = Callable[[InputError | OSError | MemoryError], tuple[str, int]]


class _Handler(logging.Handler):
    def __init__(self, layouts: Mapping[int, str]) -> None:
        super().__init__()
        self._layouts = layouts

    def emit(self, record: logging.LogRecord) -> None:
        layout = self._layouts[min(record.levelno, logging.WARNING)]
        _say(layout % {"message": record.getMessage()})


def _say(line: str) -> None:
    sys.stdout.flush()  # both streams often share one log, where lines must stay whole
    print(line, file=sys.stderr, flush=True)


def plain_report(name: str) -> Report:
    return lambda error: (f"{name}: error: {describe(error)}", 1)


def run(work: Callable[[], int], layouts: Mapping[int, str], report: Report) -> int:
    """Return `work`'s status. `layouts` formats INFO and WARNING records for standard error."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")
    logger, handler = logging.getLogger("pstrain"), _Handler(layouts)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with once.run():
            status = work()
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = _BROKEN_PIPE_STATUS
    except (InputError, OSError, MemoryError) as error:
        message, status = report(error)
        print(message, file=sys.stderr, flush=True)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        status = 128 + signal.SIGINT
    finally:
        logger.removeHandler(handler)
    return status
