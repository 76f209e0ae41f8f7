"""Run a command: print its log messages, and turn its errors into a message and an exit status."""

import io
import logging
import os
import signal
import sys
from collections.abc import Callable, Mapping

from pstrain.errors import InputError, describe
from pstrain.reporting import once

_BROKEN_PIPE_STATUS = 141  # what a shell reports for SIGPIPE
_INTERRUPTED_STATUS = 128 + signal.SIGINT  # what a shell reports for Ctrl-C

# A function that turns an error into the line to print and the exit status.
Report = Callable[[InputError | OSError | MemoryError], tuple[str, int]]


class _Handler(logging.Handler):
    """A logging handler that prints to standard error, with one format for each log level."""

    def __init__(self, layouts: Mapping[int, str]) -> None:
        super().__init__()
        self._layouts = layouts

    def emit(self, record: logging.LogRecord) -> None:
        layout = self._layouts[min(record.levelno, logging.WARNING)]
        _print_to_stderr(layout % {"message": record.getMessage()})


def _print_to_stderr(line: str) -> None:
    # Both streams often go to one log file. Flushing keeps their lines from being mixed.
    sys.stdout.flush()
    print(line, file=sys.stderr, flush=True)


def plain_report(name: str) -> Report:
    """Return a function that turns an error into a line to print and the exit status 1.

    The line is "NAME: error: ...", where NAME is `name`, the name of the command.
    """
    return lambda error: (f"{name}: error: {describe(error)}", 1)


def run(work: Callable[[], int], layouts: Mapping[int, str], report: Report) -> int:
    """Call `work`, and return the exit status of the command.

    `layouts` maps logging.INFO and logging.WARNING to format strings that contain "%(message)s".
    `report` gives the message and the status if `work` fails because of bad input, a system
    error or lack of memory.
    """
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")
    logger = logging.getLogger("pstrain")
    handler = _Handler(layouts)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with once.run():
            status = work()
        sys.stdout.flush()
    except BrokenPipeError:
        # A program such as `head` closed the pipe. Discard the output that is still buffered.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = _BROKEN_PIPE_STATUS
    except (InputError, OSError, MemoryError) as error:
        message, status = report(error)
        print(message, file=sys.stderr, flush=True)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        status = _INTERRUPTED_STATUS
    finally:
        logger.removeHandler(handler)
    return status
