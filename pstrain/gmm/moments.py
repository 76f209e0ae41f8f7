"""Sum the frames of each class, such as a codebook, to estimate a model's first Gaussians."""

from collections.abc import Sequence

import numpy as np

from pstrain.arrays import Float32, Float64, Streams
from pstrain.formats.model.counts import GaussianCounts


class Moments:
    """The sums from which one Gaussian is estimated for each class of frames.

    Without `means`, the frames themselves are summed. With `means`, the squared deviations from the
    class's mean are summed, or their outer products if `full` is true. `lengths` has the number of
    values in each feature stream.
    """

    def __init__(
        self, n_class: int, lengths: Sequence[int], means: Streams | None, *, full: bool
    ) -> None:
        self._lengths = tuple(lengths)
        self._means = means
        self._full = full and means is not None
        self._counts = np.zeros(n_class)
        n_axis = 2 if self._full else 1
        self._sums = [np.zeros((n_class, 1, *[length] * n_axis)) for length in lengths]

    def of(self, frames: Float32, label: int) -> list[Float64]:
        """Return the sums over `frames`, which all belong to the class `label`, for each stream.

        The sums are of the frames, or of their squared deviations if this object was given means.
        The totals are not changed, so several threads may call this at once. Pass the result to
        `add`.
        """
        streams = np.split(frames, np.cumsum(self._lengths)[:-1], axis=1)
        if self._means is None:
            return [stream.sum(axis=0, dtype=np.float64) for stream in streams]
        offsets = [
            stream - means[label, 0] for stream, means in zip(streams, self._means, strict=True)
        ]
        if self._full:
            return [offset.T.astype(np.float64) @ offset for offset in offsets]
        return [np.square(offset, out=offset).sum(axis=0, dtype=np.float64) for offset in offsets]

    def add(self, label: int, n_frame: int, sums: Sequence[Float64]) -> None:
        """Add `sums`, which `Moments.of` made from `n_frame` frames, to a class's totals."""
        self._counts[label] += n_frame
        for total, part in zip(self._sums, sums, strict=True):
            total[label, 0] += part

    @property
    def n_frame(self) -> float:
        return float(self._counts.sum())

    def counts(self) -> GaussianCounts:
        """Return the sums of every class as Baum-Welch counts, which the norm program can read."""
        occupancy = np.repeat(self._counts[:, None, None], len(self._lengths), axis=1)
        sums: Streams = list(self._sums)
        if self._means is None:
            return GaussianCounts(occupancy, sums, None, True, self._lengths)
        return GaussianCounts(occupancy, None, sums, True, self._lengths)
