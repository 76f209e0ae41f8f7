"""What the readers of TextGrids, ELAN files and subtitles have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pstrain import limits
from pstrain.errors import InputError


class Interval(NamedTuple):
    start: float  # in seconds
    end: float  # in seconds; infinite for the end of the recording
    text: str


@dataclass(frozen=True)
class Tier:
    """A tier of a TextGrid or an ELAN file. Only ELAN has the fields after the first two."""

    name: str
    intervals: Sequence[Interval]
    participant: str = ""
    linguistic_type: str = ""
    ancestors: tuple[str, ...] = ()  # the names of the tiers that it depends on, the top one last
    has_vocabulary: bool = False  # whether its labels are picked from a fixed list


def read_bytes(path: Path) -> bytes:
    """Return the bytes of a file whose format has its own rules for encodings."""
    if path.stat().st_size > limits.TEXT_FILE_BYTES:
        raise InputError(f"larger than the limit of {limits.TEXT_FILE_BYTES:,} bytes", path)
    return path.read_bytes()
