"""Sums of frames by class, for a first estimate of Gaussians."""

from collections.abc import Sequence

import numpy as np

from pstrain.arrays import Float32, Float64, Streams
from pstrain.formats.counts import GaussianCounts


class Moments:
    """Sums frames; or, given `means`, the squares or outer products of their deviations."""

    def __init__(
        self, n_class: int, lengths: Sequence[int], means: Streams | None, *, full: bool
    ) -> None:
        self._lengths, self._means = tuple(lengths), means
        self._full = full and means is not None
        self._counts = np.zeros(n_class)
        self._sums = [np.zeros((n_class, 1, *[n] * (1 + self._full))) for n in lengths]

    def of(self, frames: Float32, label: int) -> list[Float64]:
        """Return each stream's sum for frames of one class. Any thread may call this."""
        streams = np.split(frames, np.cumsum(self._lengths)[:-1], axis=1)
        if self._means is None:
            return [stream.sum(axis=0, dtype=np.float64) for stream in streams]
        offsets = [x - mean[label, 0] for x, mean in zip(streams, self._means, strict=True)]
        if self._full:
            return [x.T.astype(np.float64) @ x for x in offsets]
        return [np.square(x, out=x).sum(axis=0, dtype=np.float64) for x in offsets]

    def add(self, label: int, n_frame: int, sums: Sequence[Float64]) -> None:
        self._counts[label] += n_frame
        for total, part in zip(self._sums, sums, strict=True):
            total[label, 0] += part

    @property
    def n_frame(self) -> float:
        return float(self._counts.sum())

    def counts(self) -> GaussianCounts:
        occupancy = np.repeat(self._counts[:, None, None], len(self._lengths), axis=1)
        sums: Streams = list(self._sums)
        first, second = (sums, None) if self._means is None else (None, sums)
        return GaussianCounts(occupancy, first, second, True, self._lengths)
