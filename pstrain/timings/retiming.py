"""Move subtitles to the times at which their words were spoken, and keep them in order."""

import itertools
from collections.abc import Sequence

from pstrain.formats.annotations.subtitles.document import rescaled

Span = tuple[float, float]  # a start and an end, in seconds

_MIN_SECONDS = 1.0  # a subtitle is shown for at least this long, if the next one leaves room
_SQUEEZED_SECONDS = 0.1  # a subtitle without speech gets this long, even if there is no room


def new_spans(given: Sequence[Span], heard: Sequence[Span | None]) -> list[Span]:
    """Return a new start and end for each subtitle of a file.

    `given` has the old times, and must be sorted. `heard` has the times at which each subtitle's
    words were spoken, or None if they were not found. Such a subtitle moves together with its
    neighbours.
    """
    if not any(heard):
        return list(given)
    spans = list(heard)
    # Subtitles that had the same times, such as two layers of one line, stay together.
    for index in range(1, len(spans)):
        if spans[index] is None and given[index] == given[index - 1]:
            spans[index] = spans[index - 1]
    anchors = [index for index, span in enumerate(spans) if span]
    placed = [span or (0.0, 0.0) for span in spans]
    for before, after in itertools.pairwise([-1, *anchors, len(spans)]):
        if after - before > 1:
            _place_between(before, after, given, placed)
    readable = lengthened(placed)
    return [readable[index] if span else placed[index] for index, span in enumerate(spans)]


def _place_between(before: int, after: int, given: Sequence[Span], placed: list[Span]) -> None:
    """Give times to the subtitles whose words were not found, between two whose words were.

    `before` and `after` are the indices of those two, or -1 and len(given) at the file's ends.
    `given` has the old times, and the new ones are written into `placed`. The subtitles move as far
    as their neighbour did. If that would change their order, they are squeezed into the gap.
    """
    between = range(before + 1, after)
    neighbour = before if before >= 0 else after
    shift = placed[neighbour][0] - given[neighbour][0]
    first_start = given[between[0]][0]
    last_start = given[between[-1]][0]
    last_end = max(given[index][1] for index in between)
    # Most subtitles start after the previous one ends, but a sign may be shown during speech.
    follows = before >= 0 and first_start >= given[before][1]
    # The subtitles must lie between the times `low` and `high`.
    if before < 0:
        low = 0.0
    elif follows:
        low = placed[before][1]
    else:
        low = placed[before][0]
    shift = max(shift, low - first_start)
    fits = True
    if after < len(given):
        high = placed[after][0]
        if last_end <= given[after][0]:
            shift = min(shift, high - last_end)
        elif last_start + shift > high:
            shift = high - last_start
        fits = first_start + shift >= low
    if fits:
        for index in between:
            placed[index] = (max(0, given[index][0] + shift), max(0, given[index][1] + shift))
        return

    # The gap is too short. It may take up to half of the time of the previous subtitle.
    high = placed[after][0]
    earliest = (placed[before][0] + min(placed[before][1], high)) / 2 if before >= 0 else 0
    low = max(earliest, min(low, high - _SQUEEZED_SECONDS * len(between)))
    if follows:
        placed[before] = (placed[before][0], min(placed[before][1], low))
    old = (first_start, max(last_end, last_start))
    for index in between:
        start, end = given[index]
        placed[index] = (rescaled(start, old, (low, high)), rescaled(end, old, (low, high)))


def lengthened(spans: Sequence[Span]) -> list[Span]:
    """Extend each brief subtitle so that it can be read, but not past the start of the next one."""
    result = []
    later_start = None  # of the following subtitle
    next_start = None  # the same, but passing over subtitles that start together with this one
    for start, end in reversed(spans):
        if later_start is not None and later_start > start:
            next_start = later_start
        if next_start is not None:
            end = max(end, min(start + _MIN_SECONDS, next_start))
        result.append((start, end))
        later_start = start
    return result[::-1]
