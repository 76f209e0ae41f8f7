"""Measure how far the boundaries in TextGrids or ELAN files lie from those of a reference."""

import itertools
import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Self

import numpy as np

from pstrain.corpus.layouts import annotated, timed_tiers
from pstrain.corpus.layouts.listing import FileIndex, walk
from pstrain.corpus.marks import Marks, pair
from pstrain.errors import InputError, some_of
from pstrain.formats.annotations.intervals import Interval

log = logging.getLogger(__name__)

_TOLERANCES_MS = 10, 25, 50
_N_WORST = 5
_SAME_SECONDS = 0.0005  # two edges that are nearer than this are one boundary

Times = dict[str, Marks]  # of one file, by speaker
Edge = tuple[float, float | None]  # a boundary's time in the reference, and its error in ms if any


@dataclass(frozen=True)
class BoundaryErrors:
    """The errors of one kind of boundary. An error is positive if the hypothesis is later."""

    n_compared: int
    n_unmatched: int  # boundaries of the reference whose words or phones the hypothesis lacks
    within_ms: dict[int, float]  # the share of those compared that is within each tolerance
    mean_ms: float  # of the absolute errors
    median_ms: float
    bias_ms: float  # the mean of the signed errors

    @classmethod
    def of(cls, edges: Sequence[Edge]) -> Self | None:
        """Summarise the errors, or return None if there are none to summarise."""
        errors = np.array([error for _, error in edges if error is not None])
        if not len(errors):
            return None
        sizes = np.abs(errors)
        within = {limit: float(np.mean(sizes <= limit)) for limit in _TOLERANCES_MS}
        averages = map(float, (sizes.mean(), np.median(sizes), errors.mean()))
        return cls(len(errors), len(edges) - len(errors), within, *averages)

    def cells(self) -> list[str]:
        shares = [f"{share:.1%}" for share in self.within_ms.values()]
        averages = [f"{self.mean_ms:.1f} ms", f"{self.median_ms:.1f} ms", f"{self.bias_ms:+.1f} ms"]
        return [str(self.n_compared), str(self.n_unmatched), *shares, *averages]


@dataclass(frozen=True)
class Boundaries:
    """The errors of the boundaries of words and phones. Print it for a table.

    A kind of boundary is None if the two sides have no tiers for it.
    """

    words: BoundaryErrors | None
    phones: BoundaryErrors | None
    inside_words: BoundaryErrors | None  # the boundaries between two phones of one word
    mean_ms_by_recording: dict[str, float]  # with the worst first

    def __str__(self) -> str:
        tolerances = [f"In {limit} ms" for limit in _TOLERANCES_MS]
        rows = [["Boundaries", "Compared", "Unmatched", *tolerances, "Mean", "Median", "Bias"]]
        kinds = {"Words": self.words, "Phones": self.phones, "Inside words": self.inside_words}
        rows += [[name, *errors.cells()] for name, errors in kinds.items() if errors]
        lines = [f"{name:12}" + "".join(f"{cell:>10}" for cell in cells) for name, *cells in rows]
        if len(self.mean_ms_by_recording) > 1:
            worst = itertools.islice(self.mean_ms_by_recording.items(), _N_WORST)
            listed = ", ".join(f"{name} ({mean_ms:.1f} ms)" for name, mean_ms in worst)
            lines.append(f"Largest mean errors: {listed}")
        return "\n".join(lines)


def compare(reference: Path, hypotheses: Path) -> Boundaries | None:
    """Compare two files with tiers, or two folders of them, which are paired by name.

    Return None unless both have tiers with the times of words, or both those of phones.
    """
    edges: dict[str, list[Edge]] = defaultdict(list)
    means = {}
    for name, right, found in _paired_files(reference, hypotheses):
        errors = []
        for kind, edge in _edges_of_file(right, found):
            edges[kind].append(edge)
            if edge[1] is not None and kind != "inside":
                errors.append(abs(edge[1]))
        if errors:
            means[name] = fmean(errors)
    if not means:
        return None
    words, phones, inside = (
        BoundaryErrors.of(edges[kind]) for kind in ("words", "phones", "inside")
    )
    return Boundaries(words, phones, inside, dict(sorted(means.items(), key=lambda item: -item[1])))


def _paired_files(reference: Path, hypotheses: Path) -> Iterator[tuple[str, Times, Times]]:
    """Yield each reference that has times: its name, its times, and those of its hypothesis."""
    right_files, found_files = map(_index, (reference, hypotheses))
    if not found_files.names:
        return
    are_two_files = not reference.is_dir() and not hypotheses.is_dir()
    missing = []
    seen = set()
    for path, name in right_files.names.items():
        right = {} if name in seen else _times_in(path)
        if not right:
            continue
        seen.add(name)  # talk.TextGrid stands for talk.eaf too
        partners = list(found_files.names) if are_two_files else found_files.find(name)
        if len({found_files.names[partner] for partner in partners}) > 1:
            raise InputError(f"could be compared with any of {some_of(partners, 3)}", path)
        found = next(filter(None, map(_times_in, partners)), {})
        if not found:
            missing.append(name)
        yield name, right, found
    if not seen and any(map(_times_in, itertools.islice(found_files.names, 1))):
        log.info("%s has no tiers of words or phones, so no boundaries are compared", reference)
    if 0 < len(missing) < len(seen):
        message = "%d of %d references have no hypothesis with times: %s"
        log.warning(message, len(missing), len(seen), some_of(missing, 3))


def _index(place: Path) -> FileIndex:
    root, paths = (place, walk(place)) if place.is_dir() else (place.parent, [place])
    return FileIndex(root, filter(annotated.has_tiers, paths))


def _times_in(path: Path) -> Times:
    return timed_tiers.find(annotated.read_tiers(path), path)


def _edges_of_file(right: Times, found: Times) -> Iterator[tuple[str, Edge]]:
    """Yield each boundary of a reference, with its kind: "words", "phones" or "inside"."""
    if found and right.keys().isdisjoint(found):  # the two files do not name speakers alike
        right, found = ({"": _pooled(times.values())} for times in (right, found))
    for speaker, marks in right.items():
        other = found.get(speaker, Marks(Path()))
        yield from (("words", edge) for edge in _edges(marks.words, other.words))
        starts = {_place(phone.start) for phone in marks.phones}
        inside = starts & {_place(phone.end) for phone in marks.phones}
        inside -= {_place(time) for word in marks.words for time in (word.start, word.end)}
        for edge in _edges(marks.phones, other.phones):
            yield "phones", edge
            if marks.words and _place(edge[0]) in inside:
                yield "inside", edge


def _pooled(speakers: Collection[Marks]) -> Marks:
    """Return the marks of several speakers as if they were those of one."""
    words = sorted(word for marks in speakers for word in marks.words)
    phones = sorted(phone for marks in speakers for phone in marks.phones)
    return Marks(Path(), tuple(words), tuple(phones))


def _place(seconds: float) -> int:
    return round(seconds / _SAME_SECONDS)


def _edges(right: Sequence[Interval], found: Sequence[Interval]) -> list[Edge]:
    """Return each boundary of the `right` intervals once, with its error if it has a partner.

    If the hypothesis has a pause or another item at a boundary, the larger error counts.
    """
    partners = dict(pair(right, found))
    errors: dict[int, list[float]] = defaultdict(list)
    times = {}
    for index, interval in enumerate(right):
        for side in range(2):
            time = (interval.start, interval.end)[side]
            times[_place(time)] = time
            if index in partners:
                partner = found[partners[index]]
                error_ms = 1000 * ((partner.start, partner.end)[side] - time)
                errors[_place(time)].append(round(error_ms, 6))
    return [
        (time, max(errors[place], key=abs) if errors[place] else None)
        for place, time in times.items()
    ]
