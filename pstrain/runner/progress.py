"""Displays that show how far a run has come.

`Overview` names only the stages, and is the default of the pstrain command. `Lines` prints every
step and every Baum-Welch pass, for --verbose. `sphinxtrain run` uses `Bar` on a terminal, and
`Lines` elsewhere.
"""

import math
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TextIO

_REFRESH_SECONDS = 0.5  # the time between redraws of the bar
_REUSED_SECONDS = 0.3  # A faster stage was probably up to date, so it is not used to measure speed.
_PACE_SHARE = 0.1  # the fraction of the work that must be done before the time left is shown
_FIRST_PACE = 1.0  # the assumed seconds per unit of cost, until a stage has been timed
_OVERRUN = 0.1  # A stage that is late is assumed to need this fraction of its time so far.


class Progress:
    """The interface of a progress display. This base class shows nothing."""

    def add_stage(self, name: str, heading: str, cost: float, before: str) -> None:
        """Plan the stage `name` ahead of the stage `before`, unless it is planned already."""

    def begin_stage(self, name: str) -> None:
        pass

    def begin_step(self, title: str) -> None:
        """Report that a step has work to do. This is not called for a step that is up to date."""

    def end_step(self, line: str) -> None:
        """Report how a step ended. `line` gives its time, or says that it was up to date."""
        self.say(line)

    def say(self, line: str) -> None:
        """Report a finding, such as the size of the corpus, in a line that stays on the screen."""

    def tick(self, line: str) -> None:
        """Report progress within the current step, such as one Baum-Welch pass."""

    def name_step(self, stage: str, title: str) -> str:
        """Return the name of a failed step for an error message, as this display showed it."""
        return f"{stage}, at: {title}"

    def make_room(self) -> None:
        """Erase the progress bar from the terminal, so that a warning can be printed."""

    def succeed(self, logs: Path) -> None:
        """Report that the run has ended without an error, and that its logs are in `logs`."""

    def close(self) -> None:
        pass


class Lines(Progress):
    """A progress display that prints a plain line for every stage, step and pass."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def begin_stage(self, name: str) -> None:
        print(name, file=self._stream, flush=True)

    def say(self, line: str) -> None:
        print(f"  {line}", file=self._stream, flush=True)

    def tick(self, line: str) -> None:
        self.say(f"  {line}")


class Bar(Progress):
    """A progress bar for a terminal, with an estimate of the time left.

    `costs` gives the expected relative duration of each stage of training. The real times of the
    finished stages are used to convert those numbers to seconds. A background thread keeps the bar
    moving within a stage.
    """

    def __init__(self, stream: TextIO, costs: Mapping[str, float]) -> None:
        from tqdm import tqdm

        self._stream = stream
        self._waiting = dict(costs)  # the stages that have not begun
        self._closed = threading.Event()
        # The current stage.
        self._stage = ""
        self._cost = 0.0
        self._began = time.monotonic()
        # The totals of the finished stages that had work to do.
        self._cost_done = 0.0
        self._seconds_done = 0.0
        layout = "{percentage:3.0f}%|{bar:12}| {elapsed}{postfix} {desc}"
        self._bar = tqdm(total=1, file=stream, leave=False, bar_format=layout, dynamic_ncols=True)
        self._clock = threading.Thread(target=self._keep_moving, daemon=True)
        self._clock.start()

    def add_stage(self, name: str, heading: str, cost: float, before: str) -> None:
        self._waiting[name] = cost

    def begin_stage(self, name: str) -> None:
        seconds = time.monotonic() - self._began
        if seconds > _REUSED_SECONDS:
            self._cost_done += self._cost
            self._seconds_done += seconds
        self._stage = name
        self._cost = self._waiting.pop(name, 0)
        self._began = time.monotonic()
        self._bar.set_description_str(name)

    def estimate(self) -> tuple[float, float | None]:
        """Return the fraction of the run that is done, and the estimated seconds left.

        The seconds are None until enough work has been timed.
        """
        spent = time.monotonic() - self._began
        # Copy the dictionary, because the main thread may change it meanwhile.
        waiting = sum(self._waiting.copy().values())
        cost_to_time = _PACE_SHARE * (self._cost_done + self._cost + waiting)
        known = cost_to_time > 0 and self._cost_done >= cost_to_time
        pace = self._seconds_done / self._cost_done if self._cost_done else _FIRST_PACE
        to_go = max(pace * self._cost - spent, _OVERRUN * spent) + pace * waiting
        elapsed = self._seconds_done + spent
        return elapsed / max(elapsed + to_go, 1e-9), to_go if known else None

    def _keep_moving(self) -> None:
        while not self._closed.wait(_REFRESH_SECONDS):
            share, to_go = self.estimate()
            self._bar.n = max(self._bar.n, share)
            left = "" if to_go is None else f"about {self._bar.format_interval(to_go)} to go"
            self._bar.set_postfix_str(left)

    def say(self, line: str) -> None:
        self.write(f"{self._stage}: {line}")

    def write(self, line: str) -> None:
        """Print a line above the bar."""
        self._bar.write(line, self._stream)

    def tick(self, line: str) -> None:
        self.describe(f"{self._stage} {line}")

    def describe(self, activity: str) -> None:
        """Replace the text beside the bar."""
        self._bar.set_description_str(activity)

    def make_room(self) -> None:
        self._bar.clear()

    def close(self) -> None:
        self._closed.set()
        self._clock.join()
        self._bar.close()


class Overview(Progress):
    """A progress display that prints a numbered heading for each stage that has work to do.

    Steps and Baum-Welch passes are not printed, but on a terminal a progress bar shows the current
    one. `headings` gives the text for each stage, in the order of the stages. `costs` gives the
    expected relative duration of each stage.
    """

    def __init__(
        self, stream: TextIO, headings: Mapping[str, str], costs: Mapping[str, float]
    ) -> None:
        self._stream = stream
        self._headings = dict(headings)
        self._bar = Bar(stream, costs) if stream.isatty() else None
        self._stage = ""
        self._announced: set[str] = set()  # the stages whose headings have been printed
        self._began = time.monotonic()

    def add_stage(self, name: str, heading: str, cost: float, before: str) -> None:
        if name in self._headings or before not in self._headings:
            return
        headings = list(self._headings.items())
        headings.insert(list(self._headings).index(before), (name, heading))
        self._headings = dict(headings)
        if self._bar:
            self._bar.add_stage(name, heading, cost, before)

    def begin_stage(self, name: str) -> None:
        self._stage = name
        if self._bar:
            self._bar.begin_stage(name)

    def begin_step(self, title: str) -> None:
        self._announce_stage()
        self.tick(title)

    def end_step(self, line: str) -> None:
        pass

    def say(self, line: str) -> None:
        self._announce_stage()
        self._write(f"  {line}")

    def tick(self, line: str) -> None:
        if self._bar:
            self._bar.describe(line)

    def name_step(self, stage: str, title: str) -> str:
        return self._numbered(stage)

    def make_room(self) -> None:
        if self._bar:
            self._bar.make_room()

    def succeed(self, logs: Path) -> None:
        self.close()
        if self._announced:
            duration = _duration(time.monotonic() - self._began)
            self._write(f"Finished in {duration}. The logs are in {logs}\n")
        else:
            self._write("Every stage was already up to date.\n")

    def close(self) -> None:
        if self._bar:
            self._bar.close()
            self._bar = None

    def _announce_stage(self) -> None:
        if self._stage not in self._announced:
            self._announced.add(self._stage)
            self._write(self._numbered(self._stage))

    def _numbered(self, stage: str) -> str:
        if stage not in self._headings:
            return stage
        number = list(self._headings).index(stage) + 1
        return f"[{number}/{len(self._headings)}] {self._headings[stage]}"

    def _write(self, line: str) -> None:
        if self._bar:
            self._bar.write(line)
        else:
            print(line, file=self._stream, flush=True)


def _duration(seconds: float) -> str:
    """Return a time in the form "45 s", "12 min 5 s" or "2 h 10 min"."""
    minutes, whole_seconds = divmod(math.ceil(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours} h {minutes} min"
    if minutes:
        return f"{minutes} min {whole_seconds} s"
    return f"{whole_seconds} s"


class NestedProgress(Progress):
    """A progress display for stages of training that run inside another stage.

    It shows only "`label`: name of the inner stage", as the current activity in the display
    `outer`.
    """

    def __init__(self, outer: Progress, label: str) -> None:
        self._outer = outer
        self._label = label
        self._status = label

    def begin_stage(self, name: str) -> None:
        self._status = f"{self._label}: {name}"
        self._outer.tick(self._status)

    def begin_step(self, title: str) -> None:
        self._outer.begin_step(self._status)

    def name_step(self, stage: str, title: str) -> str:
        return self._outer.name_step(stage, title)


def for_stream(stream: TextIO, costs: Mapping[str, float]) -> Progress:
    """Return a progress bar if `stream` is a terminal, and a display of plain lines if not.

    `costs` gives the expected relative duration of each stage.
    """
    return Bar(stream, costs) if stream.isatty() else Lines(stream)
