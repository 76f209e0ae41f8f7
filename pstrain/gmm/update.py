"""Re-estimate Gaussians from the sums of a Baum-Welch pass.

A Gaussian that had no frames gets a mean and variance of zero. This module works on flat arrays
from Python's standard library, because the norm program starts much faster without numpy.
"""

from array import array
from itertools import accumulate, pairwise
from typing import cast

from pstrain.formats.model.count_tables import GaussianSums
from pstrain.formats.model.parameter_tables import GaussianTable
from pstrain.formats.model.s3 import Values, flat, shaped
from pstrain.kernels.update import Rows, row_sums


def _rows(sums: GaussianSums, table: GaussianTable) -> Rows:
    """Return a Cython helper that averages and totals the sums in `table`.

    `table` has one row of sums for each Gaussian. To average a row, the helper divides it by that
    Gaussian's number of frames, which it takes from `sums`.
    """
    return Rows(flat(sums.occupancy), table.lengths, table.n_density, table.is_full)


def means(sums: GaussianSums) -> GaussianTable:
    """Return the new means: each Gaussian's sum of frames, divided by its frame count."""
    assert sums.first
    return sums.first._replace(values=_rows(sums, sums.first).averages(sums.first.values))


def variances(sums: GaussianSums, prior: float = 0, scale: float = 1) -> GaussianTable:
    """Return each Gaussian's variances, re-estimated from Baum-Welch sums, times `scale`.

    For smoothing, each Gaussian is treated as if it had `prior` extra frames. Those frames have the
    pooled variance of all the Gaussians of the feature stream.
    """
    assert sums.second
    rows = _rows(sums, sums.second)
    # Two-pass sums are already taken about the means. Other sums must have the means removed.
    first = sums.first.values if sums.first and not sums.two_pass else None
    scatter = rows.scatter(sums.second.values, first)
    prior_sums = None
    if prior:
        prior_sums = []
        stream_scatters = _by_stream(rows.totals(scatter), sums.second)
        for totals, n_frame in zip(stream_scatters, _stream_frames(sums), strict=True):
            prior_sums += [prior * (total / (n_frame or 1)) for total in totals]
    return sums.second._replace(values=rows.averages(scatter, prior, prior_sums, scale))


def tied_variances(sums: GaussianSums, scale: float = 1) -> GaussianTable:
    """Return variances that are the same for all the Gaussians of a stream.

    The shared variance is estimated from the total of their sums, and multiplied by `scale`.
    """
    assert sums.second

    def total(table: GaussianTable | None) -> GaussianTable | None:
        if table is None:
            return None
        values = _view(array("f", _rows(sums, table).totals(table.values)))
        return table._replace(values=values, n_codebook=1, n_density=1)

    n_frames = _view(array("f", _stream_frames(sums)))
    pooled = sums._replace(occupancy=n_frames, first=total(sums.first), second=total(sums.second))
    rows = _by_stream(array("f", variances(pooled, 0, scale).values), sums.second)
    codebook = array("f")
    for row in rows:
        codebook += row * sums.second.n_density
    return sums.second._replace(values=_view(codebook * sums.second.n_codebook))


def with_fallback(new: GaussianTable, old: GaussianTable, sums: GaussianSums) -> GaussianTable:
    """Return the `new` means or variances, but the `old` ones for Gaussians with no frames."""
    return new._replace(values=_rows(sums, new).with_fallback(new.values, old.values))


def weights_with_fallback(counts: Values, old: Values) -> Values:
    """Return new mixture weights, as counts. A mixture with no frames keeps its `old` ones."""
    shape = counts.shape or ()
    n_senone, n_stream, n_density = shape
    rows = Rows(row_sums(flat(counts), n_senone * n_stream), [n_density], 1, False)
    return shaped(rows.with_fallback(flat(counts), flat(old)), shape)


def _stream_frames(sums: GaussianSums) -> "array[float]":
    """Return the number of frames in each stream, summed over all its Gaussians."""
    _, n_stream, n_density = sums.occupancy.shape or ()
    n_frames = flat(sums.occupancy)
    return Rows(n_frames, [1] * n_stream, n_density, False).totals(n_frames)


def _by_stream(totals: "array[float]", table: GaussianTable) -> list["array[float]"]:
    """Cut the flat array `totals` into one vector or matrix for each feature stream.

    `table` gives the lengths of the streams, and says whether they hold full covariance matrices.
    """
    sizes = [length * length if table.is_full else length for length in table.lengths]
    ends = accumulate(sizes, initial=0)
    return [totals[start:end] for start, end in pairwise(ends)]


def _view(values: "array[float]") -> Values:
    return cast(Values, memoryview(values))
