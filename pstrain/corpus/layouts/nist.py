"""Read NIST's time-marked text files: CTM has one word on each line, and STM one segment."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pstrain.corpus.layouts import times
from pstrain.errors import InputError
from pstrain.storage import files

CTM = "ctm"
STM = "stm"
_FIELDS = {CTM: "recording channel start duration word", STM: "recording channel speaker start end"}
_N_FIELD = 5  # the fewest on a line of either form
_COMMENT_MARK = ";;"
_LABELS = re.compile(r"^<[^<>\s]*>\s*")  # such as <o,f0,male>, before the words of a segment
_NOT_SPEECH = "ignore_time_segment_in_scoring"


class TimedWords(NamedTuple):
    """One line of a CTM or STM file. `start` is in seconds."""

    recording: str
    channel: str
    start: float
    number: int  # of the line
    text: str


def form_of(path: Path) -> str | None:
    """Return CTM, STM or None, by a file's extension. Kaldi names these files just ctm or stm."""
    ending = path.name.lower().rpartition(".")[2]
    return ending if ending in _FIELDS else None


def read(path: Path, form: str) -> list[TimedWords]:
    """Read a CTM or STM file, and return its lines sorted by recording, channel and time."""
    return sorted(_lines(path, form))


def _lines(path: Path, form: str) -> Iterator[TimedWords]:
    for number, line in files.read_lines(path):
        if line.startswith(_COMMENT_MARK):
            continue
        fields = line.split()
        typed_times = fields[2:4] if form == CTM else fields[3:5]
        seconds = [times.seconds(typed) for typed in typed_times]
        if len(fields) < _N_FIELD or any(map(math.isnan, seconds)):
            raise InputError(f"expected the fields '{_FIELDS[form]}'", path, number)
        text = fields[4] if form == CTM else _LABELS.sub("", " ".join(fields[_N_FIELD:]))
        if text.lower() != _NOT_SPEECH:
            yield TimedWords(fields[0], fields[1], seconds[0], number, text)
