"""Take stretches of exact zeros out of speech before it is decoded, and restore the times after.

Editors, synthesisers and noise gates leave such stretches. No model has seen frames like theirs,
so PocketSphinx hears words in them, and they make its noise tracker forget the noise.
Padding that dither or A-law has moved slightly from zero does the same, so it goes too.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pstrain.arrays import Ints, Samples
from pstrain.frontend import zeros
from pstrain.frontend.settings import FrontEnd

# The decoder often gives a word this much of the sound on the other side of a gap.
_EDGE_MS = 100
# Padding is looked for in blocks of this length.
_BLOCK_SECONDS = 0.01
# Dither spans this many 16-bit steps.
_PADDING_RANGE = 2
# Anything shorter may be a closure in speech.
_MIN_PADDING_BLOCKS = 20
# If the other sound falls to this range, the recording is just quiet, and its pauses are real.
_BACKGROUND_RANGE = 4 * _PADDING_RANGE
# This share of the other sound is taken to be background.
_QUIET_SHARE = 0.1


@dataclass(frozen=True)
class Gaps:
    """Where zeros were taken out, in samples of the shortened speech, and how many."""

    places: Ints
    lengths: Ints
    rate: float

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(0, np.int64), np.zeros(0, np.int64), 1)

    def restored(self, start_ms: int, end_ms: int) -> tuple[int, int]:
        """Return the times in the original of a word that has these in the shortened speech.

        A gap that lies just inside the word's edge is taken to be beside the word.
        """
        slack_ms = min(_EDGE_MS, (end_ms - start_ms) / 3)
        places_ms = 1000 * self.places / self.rate
        lengths_ms = 1000 * self.lengths / self.rate
        is_before_start = places_ms <= start_ms + slack_ms
        is_before_end = places_ms < end_ms - slack_ms
        start = places_ms[is_before_start].max(initial=start_ms)
        end = places_ms[~is_before_end].min(initial=end_ms)
        start += lengths_ms[is_before_start].sum()
        end += lengths_ms[is_before_end].sum()
        return round(start), round(end)


def without_zeros(samples: Samples, front_end: FrontEnd) -> tuple[Samples, Gaps]:
    """Return the other samples, which may be none, and where the zeros were."""
    starts, ends = zeros.stretches(_with_padding_as_zeros(samples, front_end), front_end)
    if not len(starts):
        return samples, Gaps.none()
    kept = zip([0, *ends], [*starts, len(samples)], strict=True)
    shortened = np.concatenate([samples[first:end] for first, end in kept])
    lengths = ends - starts
    return shortened, Gaps(ends - np.cumsum(lengths), lengths, front_end.samprate)


def _with_padding_as_zeros(samples: Samples, front_end: FrontEnd) -> Samples:
    """Zero the stretches that are almost constant, if the rest has a louder background."""
    width = max(1, round(_BLOCK_SECONDS * front_end.samprate))
    firsts = np.arange(0, len(samples), width)
    if len(firsts) <= _MIN_PADDING_BLOCKS:
        return samples
    highest = np.maximum.reduceat(samples, firsts).astype(np.float32)
    ranges = highest - np.minimum.reduceat(samples, firsts)
    edges = np.flatnonzero(np.diff(ranges <= _PADDING_RANGE, prepend=False, append=False))
    is_padding = np.zeros(len(firsts), bool)
    for first, end in edges.reshape(-1, 2):
        is_padding[first:end] = end - first >= _MIN_PADDING_BLOCKS
    if is_padding.all() or not is_padding.any():
        return samples
    if np.quantile(ranges[~is_padding], _QUIET_SHARE) <= _BACKGROUND_RANGE:
        return samples
    result = samples.copy()
    result[np.repeat(is_padding, width)[: len(samples)]] = 0
    return result
