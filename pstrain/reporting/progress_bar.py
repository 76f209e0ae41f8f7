"""A progress bar for jobs outside a project. It appears only if the job takes a while."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

# A function that moves the bar. Its argument is the fraction of the job that has just been done.
Advance = Callable[[float], object]

_QUIET_SECONDS = 2  # a job that ends sooner shows no bar
_REDRAW_SECONDS = 0.2  # the shortest time between two drawings of the bar
_LAYOUT = "{percentage:3.0f}%|{bar:20}| {elapsed}, about {remaining} to go"


def ignore(share: float) -> None:
    """Do nothing. This replaces the function that moves a progress bar, if there is no bar."""


def part(advance: Advance, weight: float) -> Advance:
    """Return a function that moves a job's progress bar during one step of the job.

    `advance` moves the bar by a fraction of the whole job, and the step is the fraction `weight` of
    the job. The returned function takes fractions of the step, which should add up to 1.
    """
    return lambda share: advance(weight * share)


@contextmanager
def shown(stream: TextIO | None) -> Iterator[Advance]:
    """Show a bar on `stream` during the block, and yield the function that moves it.

    No bar is shown if `stream` is None or is not a terminal, because a bar would clutter a file.
    """
    if stream is None or not stream.isatty():
        yield ignore
        return
    from tqdm import tqdm

    with tqdm(
        total=1.001,  # rounding would otherwise take the sum past the end
        file=stream,
        bar_format=_LAYOUT,
        leave=False,
        delay=_QUIET_SECONDS,
        mininterval=_REDRAW_SECONDS,
    ) as bar:
        yield bar.update
