"""NAME.html: a run's result or its error, its warnings, and a link to each step's log."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pstrain import files, pages
from pstrain.errors import InputError, describe
from pstrain.runner import Run
from pstrain.runner.journal import Event, read_events


class _Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.by_wording: dict[object, str] = {}  # a program repeats one in every pass

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        self.by_wording[record.msg if record.name.startswith("pstrain.programs") else text] = text


@contextmanager
def written(run: Run, name: str) -> Iterator[list[str]]:
    """Write the page when the block ends or fails. The block adds the lines of its result."""
    results: list[str] = []
    warnings, logger = _Warnings(), logging.getLogger("pstrain")

    def write(failure: str | None) -> None:
        texts = {"results": results, "warnings": warnings.by_wording.values(), "failure": failure}
        if not run.dry:
            page = pages.render("run.html", name=name, stages=_stages(run, failure), **texts)
            run.write(Path(f"{name}.html"), page)

    logger.addHandler(warnings)
    try:
        yield results
    except (InputError, OSError) as error:
        with suppress(OSError):  # a full disk must not hide the first error
            write(describe(error))
        raise
    finally:
        logger.removeHandler(warnings)
    write(None)


def _stages(run: Run, failure: str | None) -> dict[str, list[dict[str, Any]]]:
    """Return each stage's steps, with the time and the passes of their latest performance."""
    latest, passes = {}, list[Event]()
    for event in read_events(run.folders.logs):
        if event["event"] == "pass":
            passes[event["pass"] - 1 :] = [event]
        elif event["event"] == "step":
            is_training = passes and event["title"].endswith(passes[-1]["model"])
            own, passes = (passes, []) if is_training else ([], passes)
            latest[event["stage"], event["title"]] = {"seconds": event["seconds"], "passes": own}
    stages: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for stage, title, log in run.steps:
        done = None if failure and str(log) in failure else latest.get((stage, title))
        if log.exists():
            link = quote(files.encode(os.path.relpath(log)))
            stages[stage].append({"title": title, "log": link, "seconds": None, "passes": []})
            stages[stage][-1] |= done or {}
    return stages
