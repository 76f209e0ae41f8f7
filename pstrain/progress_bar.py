"""A progress bar for jobs outside a project. It appears only if the job takes a while."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

Advance = Callable[[float], object]  # takes the share of the work that has just been done

_QUIET_SECONDS = 2
_LAYOUT = "{percentage:3.0f}%|{bar:20}| {elapsed}, about {remaining} to go"


def ignore(share: float) -> None:
    """Stand in for a bar where none is wanted."""


def part(advance: Advance, weight: float) -> Advance:
    """Return the function for a part of the work, whose own shares add up to 1."""
    return lambda share: advance(weight * share)


@contextmanager
def shown(stream: TextIO | None) -> Iterator[Advance]:
    if stream is None:
        yield ignore
        return
    from tqdm import tqdm

    with tqdm(
        total=1.001,  # rounding would otherwise take the sum past the end
        file=stream,
        bar_format=_LAYOUT,
        leave=False,
        delay=_QUIET_SECONDS,
        mininterval=0.2 if stream.isatty() else 10,
    ) as bar:
        yield bar.update
