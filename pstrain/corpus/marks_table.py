"""Save the marked times of a corpus as one table, for a project, and read them again."""

import math
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from pstrain.corpus.marks import Marks
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError
from pstrain.formats.annotations.intervals import Interval
from pstrain.formats.text.numerals import number_or_nan
from pstrain.storage import files

_FORM = "id word|phone start end label"


def as_text(corpus: Iterable[Utterance]) -> str:
    """Return a line for each marked word and phone, in seconds from its utterance's start."""
    lines = []
    for utterance in corpus:
        if utterance.marks:
            marks = utterance.marks.within(utterance.span)
            for kind, intervals in ("word", marks.words), ("phone", marks.phones):
                for start, end, label in intervals:
                    lines.append(f"{utterance.id} {kind} {start:.3f} {end:.3f} {label}\n")
    return "".join(lines)


def read(path: Path) -> dict[str, Marks]:
    """Return the marks of each utterance that has any, by its id."""
    intervals = defaultdict(list)
    for number, line in files.read_lines(path):
        fields = line.split(maxsplit=4)
        if len(fields) < len(_FORM.split()) or fields[1] not in ("word", "phone"):
            raise InputError(f"expected '{_FORM}'", path, number)
        name, kind, *times, label = fields
        start, end = map(number_or_nan, times)
        if not -math.inf < start < end < math.inf:
            raise InputError("expected a start and a later end, in seconds", path, number)
        intervals[name, kind].append(Interval(start, end, label))
    return {
        name: Marks(path, *(tuple(sorted(intervals[name, kind])) for kind in ("word", "phone")))
        for name in dict.fromkeys(name for name, _ in intervals)
    }
