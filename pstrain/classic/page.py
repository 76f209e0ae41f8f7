"""Write NAME.html, the report of a `sphinxtrain run`.

The page shows the run's result or error, its warnings, and a link to the log of each step.
"""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pstrain.errors import InputError, as_input_error
from pstrain.reporting import pages
from pstrain.runner import Run
from pstrain.runner.journal import Event, read_events
from pstrain.storage import files


class _Warnings(logging.Handler):
    """A logging handler that collects warnings for the HTML report, without repeats."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.by_wording: dict[object, str] = {}

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        # Programs repeat a warning in every pass with different numbers. Keep only the last one.
        key = record.msg if record.name.startswith("pstrain.programs") else text
        self.by_wording[key] = text


@contextmanager
def written(run: Run, name: str) -> Iterator[list[str]]:
    """Write the HTML report of a training run when the `with` block ends, even on failure.

    The file is `name`.html. This yields a list, to which the caller adds lines of results, such as
    the error rates, for the report to show.
    """
    results: list[str] = []
    warnings = _Warnings()
    logger = logging.getLogger("pstrain")

    def write(failure: InputError | None) -> None:
        texts = {
            "results": results,
            "warnings": warnings.by_wording.values(),
            "failure": failure and str(failure),
        }
        if not run.dry:
            page = pages.render("run.html", name=name, stages=_stages(run, failure), **texts)
            run.write(Path(f"{name}.html"), page)

    logger.addHandler(warnings)
    try:
        yield results
    except (InputError, OSError) as error:
        with suppress(OSError):  # a full disk must not hide the first error
            write(as_input_error(error))
        raise
    finally:
        logger.removeHandler(warnings)
    write(None)


def _latest_timings(logs: Path) -> dict[tuple[str, str], dict[str, Any]]:
    """Read from the logs how long each training step took, and its Baum-Welch passes.

    If a step has run several times, the last time is used. Each key of the result is a pair: the
    name of a stage, and the title of a step in that stage.
    """
    latest = {}
    passes: list[Event] = []
    for event in read_events(logs):
        if event["event"] == "pass":
            # A pass replaces those from its number on, which an interrupted run may have left.
            passes[event["pass"] - 1 :] = [event]
        elif event["event"] == "step":
            timing = {"seconds": event["seconds"], "passes": []}
            if passes and event["title"].endswith(passes[-1]["model"]):
                timing["passes"] = passes
                passes = []
            latest[event["stage"], event["title"]] = timing
    return latest


def _stages(run: Run, failure: InputError | None) -> dict[str, list[dict[str, Any]]]:
    """Return the table rows of the HTML report, grouped by training stage.

    Each row describes one step: its title, a link to its log, its time in seconds, and its
    Baum-Welch passes.
    """
    latest = _latest_timings(run.folders.logs)
    stages: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for stage, title, log in run.steps:
        if not log.exists():
            continue
        link = quote(files.encode(os.path.relpath(log)))
        row: dict[str, Any] = {"title": title, "log": link, "seconds": None, "passes": []}
        has_failed = failure and str(log) in failure.subject  # a failed step names its log
        if not has_failed:
            row |= latest.get((stage, title), {})
        stages[stage].append(row)
    return stages
