"""Take stretches of exact zeros out of speech before it is decoded, and restore the times after.

Editors, synthesisers and noise gates leave such stretches. No model has seen frames like theirs,
so PocketSphinx hears words in them, and they make its noise tracker forget the noise.
Dither or A-law coding may move such padding slightly away from zero, so that is removed too.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pstrain.arrays import Ints, Samples
from pstrain.frontend import zeros
from pstrain.frontend.settings import AnyFrontEnd
from pstrain.timings.timed_text import Stretch

# The decoder often extends a word this far past a gap, into the sound on the other side.
_EDGE_MS = 100
# Padding is looked for in blocks of this length.
_BLOCK_SECONDS = 0.01
# Dither spans this many 16-bit steps.
_PADDING_RANGE = 2
# Padding lasts for at least this many blocks. Anything shorter may be the closure of a stop.
_MIN_PADDING_BLOCKS = 20
# If the background spans no more 16-bit steps than this, the recording is just quiet, and what
# looks like padding is a real pause.
_BACKGROUND_RANGE = 4 * _PADDING_RANGE
# This quantile of the blocks outside the padding is taken as the background.
_BACKGROUND_QUANTILE = 0.1


@dataclass(frozen=True)
class Gaps:
    """The positions and lengths of the runs of zero samples that were cut out of some audio."""

    places: Ints  # where each was, in samples of the shortened speech
    lengths: Ints  # in samples
    rate: float  # in Hz

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(0, np.int64), np.zeros(0, np.int64), 1)

    def restored(self, word: Stretch) -> Stretch:
        """Convert a word's times in audio whose runs of zeros were cut out to the original times.

        If a cut lies just inside the word's start or end, the zeros are put outside the word.
        """
        slack_ms = min(_EDGE_MS, word.duration_ms / 3)
        places_ms = 1000 * self.places / self.rate
        lengths_ms = 1000 * self.lengths / self.rate
        is_before_start = places_ms <= word.start_ms + slack_ms
        is_before_end = places_ms < word.end_ms - slack_ms
        start = places_ms[is_before_start].max(initial=word.start_ms)
        end = places_ms[~is_before_end].min(initial=word.end_ms)
        start += lengths_ms[is_before_start].sum()
        end += lengths_ms[is_before_end].sum()
        return Stretch(round(start), round(end))


def without_zeros(samples: Samples, front_end: AnyFrontEnd) -> tuple[Samples, Gaps]:
    """Cut the runs of zeros out of audio. Return the other samples, and where the cuts were.

    The returned samples are empty if the audio held nothing but zeros.
    """
    starts, ends = zeros.stretches(_with_padding_as_zeros(samples, front_end), front_end)
    if not len(starts):
        return samples, Gaps.none()
    kept = zip([0, *ends], [*starts, len(samples)], strict=True)
    shortened = np.concatenate([samples[first:end] for first, end in kept])
    lengths = ends - starts
    return shortened, Gaps(ends - np.cumsum(lengths), lengths, front_end.samprate)


def _with_padding_as_zeros(samples: Samples, front_end: AnyFrontEnd) -> Samples:
    """Return audio samples in which almost constant stretches are set to exact zeros.

    Such a stretch is digital silence with dither. Nothing is changed if the background noise
    elsewhere is about as quiet, because the stretch may then be a real pause.
    """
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
    if np.quantile(ranges[~is_padding], _BACKGROUND_QUANTILE) <= _BACKGROUND_RANGE:
        return samples
    result = samples.copy()
    result[np.repeat(is_padding, width)[: len(samples)]] = 0
    return result
