"""Re-estimate Gaussians from their sums. One that was never seen comes out as zeros.

All is done on plain tables, so that norm starts without numpy.
"""

from array import array
from itertools import accumulate, pairwise
from typing import cast

from pstrain.formats.count_tables import GaussianSums
from pstrain.formats.parameter_tables import GaussianTable
from pstrain.formats.s3 import Values, flat, shaped
from pstrain.kernels.update import Rows, row_sums


def _rows(sums: GaussianSums, table: GaussianTable) -> Rows:
    return Rows(flat(sums.occupancy), table.lengths, table.n_density, table.is_full)


def means(sums: GaussianSums) -> GaussianTable:
    assert sums.first
    return sums.first._replace(values=_rows(sums, sums.first).averages(sums.first.values))


def variances(sums: GaussianSums, prior: float = 0, scale: float = 1) -> GaussianTable:
    """Return variances smoothed by `prior` frames of their stream's pooled one, and scaled."""
    assert sums.second
    rows, prior_sums = _rows(sums, sums.second), None
    first = sums.first.values if sums.first and not sums.two_pass else None
    scatter = rows.scatter(sums.second.values, first)
    if prior:
        totals = _by_stream(rows.totals(scatter), sums.second)
        pairs = zip(totals, _stream_frames(sums), strict=True)
        prior_sums = [prior * (total / (n or 1)) for row, n in pairs for total in row]
    return sums.second._replace(values=rows.averages(scatter, prior, prior_sums, scale))


def tied_variances(sums: GaussianSums, scale: float = 1) -> GaussianTable:
    """Give every density of a stream the variance that comes of adding all their sums together."""
    assert sums.second

    def total(table: GaussianTable | None) -> GaussianTable | None:
        if table is None:
            return None
        values = _view(array("f", _rows(sums, table).totals(table.values)))
        return table._replace(values=values, n_codebook=1, n_density=1)

    n_frames = _view(array("f", _stream_frames(sums)))
    pooled = sums._replace(occupancy=n_frames, first=total(sums.first), second=total(sums.second))
    rows = _by_stream(array("f", variances(pooled, 0, scale).values), sums.second)
    codebook = sum((row * sums.second.n_density for row in rows), array("f"))
    return sums.second._replace(values=_view(codebook * sums.second.n_codebook))


def with_fallback(new: GaussianTable, old: GaussianTable, sums: GaussianSums) -> GaussianTable:
    """Take the old values for the Gaussians that had no frames."""
    return new._replace(values=_rows(sums, new).with_fallback(new.values, old.values))


def weights_with_fallback(counts: Values, old: Values) -> Values:
    """Take the old weights for the mixtures that had no frames."""
    n_senone, n_stream, n_density = shape = counts.shape or ()
    rows = Rows(row_sums(flat(counts), n_senone * n_stream), [n_density], 1, False)
    return shaped(rows.with_fallback(flat(counts), flat(old)), shape)


def _stream_frames(sums: GaussianSums) -> "array[float]":
    (_, n_stream, n_density), n_frames = sums.occupancy.shape or (), flat(sums.occupancy)
    return Rows(n_frames, [1] * n_stream, n_density, False).totals(n_frames)


def _by_stream(totals: "array[float]", table: GaussianTable) -> list["array[float]"]:
    ends = accumulate((length ** (1 + table.is_full) for length in table.lengths), initial=0)
    return [totals[start:end] for start, end in pairwise(ends)]


def _view(values: "array[float]") -> Values:
    return cast(Values, memoryview(values))
