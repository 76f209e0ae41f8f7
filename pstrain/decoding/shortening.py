"""Take stretches of exact zeros out of speech before it is decoded, and restore the times after.

Editors, synthesisers and noise gates leave such stretches. No model has seen frames like theirs,
so PocketSphinx hears words in them, and they make its noise tracker forget the noise.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pstrain.arrays import Ints, Samples
from pstrain.frontend import zeros
from pstrain.frontend.settings import FrontEnd

# The decoder often gives a word this much of the sound on the other side of a gap.
_EDGE_MS = 100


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
    starts, ends = zeros.stretches(samples, front_end)
    if not len(starts):
        return samples, Gaps.none()
    kept = zip([0, *ends], [*starts, len(samples)], strict=True)
    shortened = np.concatenate([samples[first:end] for first, end in kept])
    lengths = ends - starts
    return shortened, Gaps(ends - np.cumsum(lengths), lengths, front_end.samprate)
