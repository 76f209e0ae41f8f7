"""Show how far a run has come: a bar on a terminal, and plain lines elsewhere."""

import threading
import time
from collections.abc import Mapping
from typing import TextIO

_REFRESH_SECONDS = 0.5
_REUSED_SECONDS = 0.3  # a quicker stage was up to date, and says nothing of the pace
_PACE_SHARE = 0.1  # of the work, which must be done before the time to go is shown
_FIRST_PACE = 1.0  # in seconds for a unit of cost


class Progress:
    """The interface of the displays of progress. This base class shows nothing."""

    def begin_stage(self, name: str) -> None:
        pass

    def say(self, line: str) -> None:
        """Report something finished."""

    def tick(self, line: str) -> None:
        """Report a part of the work in hand, such as one pass."""

    def make_room(self) -> None:
        """Clear the line, so that a warning can be printed."""

    def close(self) -> None:
        pass


class Lines(Progress):
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def begin_stage(self, name: str) -> None:
        print(name, file=self._stream, flush=True)

    def say(self, line: str) -> None:
        print(f"  {line}", file=self._stream, flush=True)

    def tick(self, line: str) -> None:
        self.say(f"  {line}")


class Bar(Progress):
    """A bar that moves with the clock, at the pace of the stages that have had work to do."""

    def __init__(self, stream: TextIO, costs: Mapping[str, float]) -> None:
        from tqdm import tqdm

        self._stream, self._waiting, self._closed = stream, dict(costs), threading.Event()
        self._stage, self._cost, self._began = "", 0.0, time.monotonic()
        self._cost_done = self._seconds_done = 0.0
        layout = "{percentage:3.0f}%|{bar:12}| {elapsed}{postfix} {desc}"
        self._bar = tqdm(total=1, file=stream, leave=False, bar_format=layout, dynamic_ncols=True)
        self._clock = threading.Thread(target=self._keep_moving, daemon=True)
        self._clock.start()

    def begin_stage(self, name: str) -> None:
        if (seconds := time.monotonic() - self._began) > _REUSED_SECONDS:
            self._cost_done += self._cost
            self._seconds_done += seconds
        self._stage, self._cost, self._began = name, self._waiting.pop(name, 0), time.monotonic()
        self._bar.set_description_str(name)

    def estimate(self) -> tuple[float, float | None]:
        """Return the share that is done, and the seconds to go, once there is a pace to go by."""
        spent, waiting = time.monotonic() - self._began, sum(self._waiting.copy().values())
        known = self._cost_done >= _PACE_SHARE * (self._cost_done + self._cost + waiting) > 0
        pace = self._seconds_done / self._cost_done if self._cost_done else _FIRST_PACE
        to_go = max(pace * self._cost - spent, 0.1 * spent) + pace * waiting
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
    """Shows only the stages, as parts of another's work in hand."""

    def __init__(self, outer: Progress, label: str) -> None:
        self._outer, self._label = outer, label

    def begin_stage(self, name: str) -> None:
        self._outer.tick(f"{self._label}: {name}")


def on(stream: TextIO, costs: Mapping[str, float]) -> Progress:
    """Return the display for a stream. `costs` has each stage's usual share of the time."""
    return Bar(stream, costs) if stream.isatty() else Lines(stream)
