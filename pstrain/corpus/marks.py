"""The times of words and phones that a user has marked, and their pairing with an aligner's."""

import bisect
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pstrain.formats.annotations.intervals import Interval

Pairs = list[tuple[int, int]]  # an index in each of two sequences; both rise

_COMPLETE_SHARE = 0.8  # a user who has marked this share of the items has marked the whole speech
_PASSAGE_GAP_SECONDS = 0.3  # a longer gap between two marks may hold items that are not marked
_REACHES_SECONDS = 0, 0.25, 1, 4  # how far from a passage of marks its items are looked for


@dataclass(frozen=True)
class Marks:
    """The marked words and phones of one speaker, in order and without pauses.

    Either may be empty, or cover only a part of the speech. The times count from the start of the
    recording, so they remain right if an utterance is cut into segments.
    """

    source: Path  # the TextGrid or the ELAN file
    words: tuple[Interval, ...] = ()
    phones: tuple[Interval, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.words or self.phones)

    @property
    def intervals(self) -> tuple[Interval, ...]:
        return self.words + self.phones

    def within(self, span: tuple[float, float] | None) -> "Marks":
        """Return the marks in an utterance's `span`, timed in whole milliseconds from its start."""
        first, last = span or (0, float("inf"))
        offset_ms = round(1000 * first)

        def relative(time: float) -> float:
            return (round(1000 * time) - offset_ms) / 1000

        def kept(intervals: Sequence[Interval]) -> tuple[Interval, ...]:
            inside = (interval for interval in intervals if first <= interval.middle < last)
            moved = (Interval(relative(start), relative(end), text) for start, end, text in inside)
            return tuple(interval for interval in moved if interval.start < interval.end)

        return replace(self, words=kept(self.words), phones=kept(self.phones))


def plain_label(label: str) -> str:
    """Return a word or a phone without its letter case, its punctuation and its stress digit."""
    label = unicodedata.normalize("NFC", label).casefold()
    return label.strip(".,;:!?\"'\u02c8\u02cc").rstrip("012") or label


def pair_labels(marked: Sequence[str], found: Sequence[str]) -> Pairs:
    """Pair two sequences of words or phones by their labels.

    Items with different labels are paired too, unless an item beside them has no partner. So
    another spelling or another phonetic alphabet does no harm.
    """
    from rapidfuzz.distance import Levenshtein

    edits = Levenshtein.opcodes(list(map(plain_label, marked)), list(map(plain_label, found)))
    tags = ["equal", *(edit.tag for edit in edits), "equal"]
    pairs: Pairs = []
    for before, edit, after in zip(tags, edits, tags[2:], strict=False):
        if edit.tag == "equal" or (edit.tag == "replace" and before == after == "equal"):
            sides = range(edit.src_start, edit.src_end), range(edit.dest_start, edit.dest_end)
            pairs += zip(*sides, strict=True)
    return pairs


def pair(marked: Sequence[Interval], found: Sequence[Interval]) -> Pairs:
    """Pair the `marked` words or phones with those that an aligner has `found`.

    If only a part of the speech is marked, the labels are not enough, because they recur. Each
    passage of marks is then paired with items that are near it in time.
    """
    marked_labels = [interval.text for interval in marked]
    found_labels = [interval.text for interval in found]
    if len(marked) >= _COMPLETE_SHARE * len(found):
        return pair_labels(marked_labels, found_labels)
    middles = [interval.middle for interval in found]

    def near(passage: slice, reach: float, first_free: int) -> Pairs:
        first = bisect.bisect_left(middles, marked[passage.start].start - reach, first_free)
        end = bisect.bisect_right(middles, marked[passage.stop - 1].end + reach, first)
        local = pair_labels(marked_labels[passage], found_labels[first:end])
        return [(passage.start + one, first + other) for one, other in local]

    def n_alike(pairs: Pairs) -> int:
        return sum(plain_label(marked_labels[m]) == plain_label(found_labels[f]) for m, f in pairs)

    pairs: Pairs = []
    for passage in _passages(marked):
        first_free = pairs[-1][1] + 1 if pairs else 0
        pairs += max((near(passage, reach, first_free) for reach in _REACHES_SECONDS), key=n_alike)
    return pairs


def _passages(marked: Sequence[Interval]) -> Iterator[slice]:
    first = 0
    for end in range(1, len(marked) + 1):
        if end == len(marked) or marked[end].start - marked[end - 1].end > _PASSAGE_GAP_SECONDS:
            yield slice(first, end)
            first = end
