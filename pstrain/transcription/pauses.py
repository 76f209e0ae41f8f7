"""Cut speech at its pauses, by its level alone, into pieces to decode one at a time."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from pstrain.arrays import Bools, Float64, Samples

FRAME_RATE = 100
# In frames.
PAUSE, _LONG_PAUSE, MARGIN = 30, 100, 35
MIN_PIECE, MAX_PIECE = 150, 2500  # a shorter piece has too poor a cepstral mean
_SMOOTHING, _REACH, _CLICK = 5, 400, 8
# In decibels. A pause lies in the lowest part of the range of the levels around it.
_MIN_RANGE, _MAX_RANGE, _PAUSE_SHARE = 8, 50, 0.3


def levels(samples: Samples, rate: float) -> Float64:
    """Return each frame's power. Differencing takes out hum and rumble."""
    n_frame = int(len(samples) * FRAME_RATE / rate)
    starts = (np.arange(n_frame + 1) * rate / FRAME_RATE).astype(int)
    squares = np.square(np.diff(samples[: starts[-1]].astype(np.float32), prepend=samples[:1]))
    return np.add.reduceat(squares, starts[:-1], dtype=float) if n_frame else np.zeros(0)


def pieces(powers: Float64, *, has_grammar: bool = False) -> list[tuple[int, int]]:
    """Return the first and end frames of each piece. Long pauses belong to none.

    A grammar takes a piece for one whole command, so then only long pauses part them.
    """
    if not len(powers):
        return []
    decibels = 10 * np.log10(1 + ndimage.uniform_filter1d(powers, _SMOOTHING).clip(0))
    edges = np.flatnonzero(np.diff(_is_speech(decibels), prepend=False, append=False))
    runs = [run for run in edges.reshape(-1, 2).tolist() if run[1] - run[0] >= _CLICK]
    joined, min_piece = runs[:1], np.inf if has_grammar else MIN_PIECE
    for (first, end), (following, _) in zip(runs[1:], [*runs[2:], (np.inf, 0)], strict=False):
        pause, is_short = first - joined[-1][1], joined[-1][1] - joined[-1][0] < min_piece
        is_stranded = end - first < min_piece and following - end >= _LONG_PAUSE
        if pause < PAUSE or (pause < _LONG_PAUSE and (is_short or is_stranded)):
            joined[-1][1] = end
        else:
            joined.append([first, end])
    middles = [0, *((a[1] + b[0]) // 2 for a, b in itertools.pairwise(joined)), len(powers)]
    return [
        part
        for (first, end), (low, high) in zip(joined, itertools.pairwise(middles), strict=False)
        for part in _shortened(max(low, first - MARGIN), min(high, end + MARGIN), decibels)
    ]


def _is_speech(decibels: Float64) -> Bools:
    peak = ndimage.maximum_filter1d(decibels, _REACH)
    floor = np.maximum(ndimage.minimum_filter1d(decibels, _REACH), peak - _MAX_RANGE)
    return np.asarray(
        (peak - floor > _MIN_RANGE) & (decibels > floor + _PAUSE_SHARE * (peak - floor))
    )


def _shortened(first: int, end: int, decibels: Float64) -> Iterator[tuple[int, int]]:
    """Cut speech that has no pause where it is quietest."""
    while end - first > MAX_PIECE:
        window = decibels[first + MAX_PIECE // 3 : min(first + MAX_PIECE, end - MIN_PIECE)]
        cut = first + MAX_PIECE // 3 + int(ndimage.uniform_filter1d(window, PAUSE // 2).argmin())
        yield first, cut
        first = cut
    yield first, end
