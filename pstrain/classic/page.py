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
    """A logging handler that collects the warnings of a run, without repeats."""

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
    """Write the page `name`.html when the block ends, even if the run fails.

    This yields a list, to which the caller adds the lines of text that give the run's results.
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
    """Return the seconds and the Baum-Welch passes of each step, from the last time that it ran.

    The keys are pairs of a stage and a step's title.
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
    """Return the page's rows for each stage: a step's title, log link, seconds and passes."""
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
