"""Learn where a user puts each kind of boundary, and move the aligner's other boundaries likewise.

People follow conventions, such as starting a vowel at its first full period, that a model does not
know. So the user's boundaries differ from the aligner's in a regular way. That difference is taken
to be a sum of four offsets: for all boundaries, for the phone before, for the phone after, and for
the pair. Ridge regression keeps an offset near zero until several boundaries support it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from pstrain.corpus.marks import Marks, pair
from pstrain.formats.annotations.intervals import Interval
from pstrain.timings.timed_text import AlignedWord, TimedPhone, TimedUtterance

Context = tuple[str, str]  # the phones before and after a boundary; "" is a pause

_PRIOR_BOUNDARIES = 4.0  # each offset is estimated as if this many more boundaries had shown none
_TYPICAL_MS = 15  # a boundary that the offsets miss by more than this gets less weight
_GROSS_MS = 200  # a larger difference is a mistake of the search, and no habit
_MAX_SHARE = 0.4  # of a phone or a pause, that a boundary may take from it
_N_PASS = 30


class Habits:
    """The offsets, in milliseconds, from the aligner's boundaries to those that the user marked."""

    def __init__(self, examples: Iterable[tuple[TimedUtterance, Marks]]) -> None:
        """Learn from alignments that were made without the marks, each with its marks."""
        differences = [
            (context, moved_ms)
            for timed, marks in examples
            for context, moved_ms in _differences(timed, marks)
            if abs(moved_ms) <= _GROSS_MS
        ]
        self._offsets = _fitted(differences) if differences else {}

    def applied(self, timed: TimedUtterance) -> TimedUtterance:
        """Return an alignment with each of its boundaries moved by the offsets."""
        contexts = _contexts(timed.phones)
        times = [0, *sorted(contexts), timed.duration_ms]
        moved = {}
        for earlier, time, later in zip(times, times[1:], times[2:], strict=False):
            offset = sum(self._offsets.get(key, 0) for key in _keys(contexts[time]))
            offset = min(max(offset, _MAX_SHARE * (earlier - time)), _MAX_SHARE * (later - time))
            moved[time] = time + int(offset)

        def retimed(word: AlignedWord) -> AlignedWord:
            return word.with_phones(
                [
                    TimedPhone(old.phone, moved[old.start_ms], moved[old.end_ms])
                    for old in word.phones
                ]
            )

        words = list(map(retimed, timed.words))
        tokens = [token.of_words(own) for token, own in replace(timed, words=words).by_token()]
        return replace(timed, words=words, tokens=tokens)


def _contexts(phones: Sequence[TimedPhone]) -> dict[int, Context]:
    """Return the phones on the two sides of each boundary, by the boundary's time."""
    before = {phone.end_ms: phone.phone for phone in phones}
    after = {phone.start_ms: phone.phone for phone in phones}
    return {time: (before.get(time, ""), after.get(time, "")) for time in before | after}


def _differences(timed: TimedUtterance, marks: Marks) -> list[tuple[Context, float]]:
    """Return the context of each marked boundary, and how much later it is than the aligner's."""
    marked_ms = {}
    for tier, marked in ("words", marks.words), ("phones", marks.phones):
        spans = timed.intervals(tier)
        found = [Interval(start / 1000, end / 1000, label) for start, end, label in spans]
        for one, other in pair(marked, found):
            start_ms, end_ms, _ = spans[other]
            marked_ms[start_ms] = 1000 * marked[one].start
            marked_ms[end_ms] = 1000 * marked[one].end
    contexts = _contexts(timed.phones)
    return [(contexts[time], marked_ms[time] - time) for time in marked_ms]


def _keys(context: Context) -> list[tuple[object, ...]]:
    """Return the names of a boundary's four offsets. A pause's edges share none with the others."""
    before, after = context
    kind = bool(before), bool(after)
    return [("all", kind), ("before", kind, before), ("after", kind, after), ("pair", context)]


def _fitted(differences: Sequence[tuple[Context, float]]) -> dict[tuple[object, ...], float]:
    """Estimate the offsets by backfitting, with Huber's weights."""
    numbers: dict[tuple[object, ...], int] = {}
    rows = [
        [numbers.setdefault(key, len(numbers)) for key in _keys(context)]
        for context, _ in differences
    ]
    offsets = np.zeros(len(numbers))
    residuals = np.array([moved_ms for _, moved_ms in differences])
    for _ in range(_N_PASS):
        weights = _TYPICAL_MS / np.abs(residuals).clip(_TYPICAL_MS)
        for column in np.transpose(rows):
            residuals += offsets[column]
            sums = np.bincount(column, weights * residuals, len(offsets))
            counts = np.bincount(column, weights, len(offsets))
            offsets[column] = (sums / (counts + _PRIOR_BOUNDARIES))[column]
            residuals -= offsets[column]
    return dict(zip(numbers, offsets.tolist(), strict=True))
