"""What the readers of TextGrids, ELAN files and subtitles have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pstrain import limits
from pstrain.errors import InputError


class Interval(NamedTuple):
    """A labelled interval as an annotation file stores it.

    The times are in seconds, as in the files, which may be more exact than a millisecond. The
    results of alignment and recognition use `timings.timed_text.Stretch` instead.
    """

    start: float
    end: float  # infinite for the end of the recording
    text: str

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2


@dataclass(frozen=True)
class Tier:
    """A tier of a TextGrid or an ELAN file: a named series of labelled intervals.

    A TextGrid sets only `name`, `intervals` and `has_points`.
    """

    name: str
    intervals: Sequence[Interval]
    participant: str = ""
    linguistic_type: str = ""
    ancestors: tuple[str, ...] = ()  # the names of its parent tier, that tier's parent, and so on
    has_vocabulary: bool = False  # whether its labels are picked from a fixed list
    has_points: bool = False  # whether it is a point tier, whose intervals have no length
    has_own_times: bool = True  # false if its annotations take the times of their parents


def read_bytes(path: Path) -> bytes:
    """Return the bytes of an annotation file, or raise `InputError` if it is too large.

    The bytes are not decoded here, because TextGrids and ELAN files show their own encoding.
    """
    if path.stat().st_size > limits.TEXT_FILE_BYTES:
        raise InputError(f"larger than the limit of {limits.TEXT_FILE_BYTES:,} bytes", path)
    return path.read_bytes()
