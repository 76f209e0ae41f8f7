"""Show how far a run has come: a bar on a terminal, and plain lines elsewhere."""

import threading
import time
from collections.abc import Mapping
from typing import TextIO

_REFRESH_SECONDS = 0.5  # the time between redraws of the bar
_REUSED_SECONDS = 0.3  # A faster stage was probably up to date, so it is not used to measure speed.
_PACE_SHARE = 0.1  # the fraction of the work that must be done before the time left is shown
_FIRST_PACE = 1.0  # the assumed seconds per unit of cost, until a stage has been timed
_OVERRUN = 0.1  # A stage that is late is assumed to need this fraction of its time so far.


class Progress:
    """The interface of a progress display. This base class shows nothing."""

    def begin_stage(self, name: str) -> None:
        pass

    def say(self, line: str) -> None:
        """Report a result, such as a finished step, in a line that stays on the screen."""

    def tick(self, line: str) -> None:
        """Report progress within the current step, such as one Baum-Welch pass."""

    def make_room(self) -> None:
        """Clear the line, so that a warning can be printed."""

    def close(self) -> None:
        pass


class Lines(Progress):
    """A progress display that prints plain lines, for output that is not a terminal."""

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

    `costs` gives the expected relative duration of each stage. The stages that have finished show
    how many seconds a unit of cost takes. A background thread keeps the bar moving within a stage.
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
        self._bar.write(f"{self._stage}: {line}", self._stream)

    def tick(self, line: str) -> None:
        self._bar.set_description_str(f"{self._stage} {line}")

    def make_room(self) -> None:
        self._bar.clear()

    def close(self) -> None:
        self._closed.set()
        self._clock.join()
        self._bar.close()


class Aside(Progress):
    """A progress display for stages that run inside another stage.

    It shows only the name of each inner stage, after `label`, as a tick of the display `outer`.
    """

    def __init__(self, outer: Progress, label: str) -> None:
        self._outer = outer
        self._label = label

    def begin_stage(self, name: str) -> None:
        self._outer.tick(f"{self._label}: {name}")


def on(stream: TextIO, costs: Mapping[str, float]) -> Progress:
    """Return a progress bar if `stream` is a terminal, and a display of plain lines if not.

    `costs` gives the expected relative duration of each stage.
    """
    return Bar(stream, costs) if stream.isatty() else Lines(stream)
