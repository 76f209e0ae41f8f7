"""Gaussians and counts as plain tables, without numpy. parameters.py makes them arrays."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain import limits
from pstrain.errors import InputError
from pstrain.formats import s3
from pstrain.formats.s3 import Values
from pstrain.formats.s3_reader import START, Reader
from pstrain.kernels.words import any_negative


class GaussianTable(NamedTuple):
    values: Values  # by codebook, stream and density
    n_codebook: int
    n_density: int
    lengths: tuple[int, ...]  # of the streams
    is_full: bool  # whether a density has a square matrix in place of a vector

    @property
    def shape(self) -> tuple[int, int, int]:
        """The numbers of codebooks, streams and densities."""
        return self.n_codebook, len(self.lengths), self.n_density


def read_means(path: Path) -> GaussianTable:
    means = read_gaussians(path)
    if means.is_full:
        raise InputError("holds full covariances where means were expected", path)
    return means


def read_gaussians(path: Path) -> GaussianTable:
    reader = Reader(path, "Gaussian parameters")
    n_codebook, n_stream, n_density = reader.sizes(3)
    table = gaussians(reader, n_codebook, n_density, reader.sizes(n_stream))
    reader.finish()
    return table


def write_gaussians(path: Path, table: GaussianTable) -> None:
    s3.write(path, [s3.integers(*table.shape, *table.lengths), *s3.floats(table.values)])


def gaussians(
    reader: Reader, n_codebook: int, n_density: int, lengths: Sequence[int]
) -> GaussianTable:
    """Take means or variances. Only the number of values tells full covariances apart."""
    if not 1 <= len(lengths) <= limits.STREAMS:
        raise reader.error(f"it declares {len(lengths)} streams")
    values = reader.floats()
    n_diagonal, n_full = (n_codebook * n_density * sum(n**k for n in lengths) for k in (1, 2))
    if len(values) == padded_size(n_codebook, n_density, lengths):
        values = values[:n_full]
    if len(values) not in (n_diagonal, n_full):
        raise reader.error("its number of values does not fit its dimensions")
    return GaussianTable(values, n_codebook, n_density, tuple(lengths), len(values) > n_diagonal)


def padded_size(n_codebook: int, n_density: int, lengths: Sequence[int]) -> int:
    """Return the size to which counts are padded: that of full matrices over all the streams."""
    return n_codebook * n_density * sum(lengths) ** 2


def read_mixw(path: Path) -> Values:
    """Read weights or their counts: (n_senone, n_stream, n_density). A sendump will do."""
    with path.open("rb") as stream:
        if stream.read(len(START)) != START:
            from pstrain.formats import sendump

            if sendump.is_sendump(path):
                weights = sendump.read(path)
                return weights.data.cast("B").cast("f", weights.shape)
    return counts(Reader(path, "mixture weights"))


def read_tmat(path: Path) -> Values:
    """Read transitions or their counts: (n_tmat, n_state, n_state + 1), the exit last."""
    tmat = counts(reader := Reader(path, "transition matrices"))
    _, n_row, n_column = tmat.shape or ()
    if n_column != n_row + 1:
        raise reader.error(f"its matrices are {n_row} by {n_column}")
    return tmat


def write_counts(path: Path, values: Values) -> None:
    """Write weights or transitions."""
    s3.write(path, s3.shaped_floats(values))


def counts(reader: Reader) -> Values:
    """Take the one array that is left, which must have no negative value."""
    values = reader.array()
    reader.finish()
    if any_negative(s3.flat(values)):
        raise reader.error("it holds a negative value")
    return values
