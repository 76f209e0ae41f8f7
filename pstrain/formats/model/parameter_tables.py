"""Read and write a model's Gaussians, mixture weights and transitions, without numpy.

The values are kept in plain float32 buffers. parameters.py offers the same data as numpy arrays.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain import limits
from pstrain.errors import InputError
from pstrain.formats.model import s3
from pstrain.formats.model.s3 import Values
from pstrain.formats.model.s3_reader import START, Reader
from pstrain.kernels.words import any_negative


class GaussianTable(NamedTuple):
    """One vector or matrix for each Gaussian of a model, such as its mean or its variance."""

    values: Values  # ordered by codebook, then stream, then density
    n_codebook: int
    n_density: int
    lengths: tuple[int, ...]  # the number of values in each feature stream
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
    """Read a file of means or of variances."""
    reader = Reader(path, "Gaussian parameters")
    n_codebook, n_stream, n_density = reader.sizes(3)
    table = gaussians(reader, n_codebook, n_density, reader.sizes(n_stream))
    reader.finish()
    return table


def write_gaussians(
    path: Path, table: GaussianTable, attributes: Mapping[str, str] | None = None
) -> None:
    """Write a file of means or of variances. `attributes` are added to its header."""
    parts = [s3.integers(*table.shape, *table.lengths), *s3.floats(table.values)]
    s3.write(path, parts, attributes=attributes)


def gaussians(
    reader: Reader, n_codebook: int, n_density: int, lengths: Sequence[int]
) -> GaussianTable:
    """Read the means or the variances of all Gaussians from the open parameter file `reader`.

    `lengths` has the dimension of each feature stream. The file does not say whether covariances
    are full or diagonal, so that is inferred from the number of values.
    """
    if not 1 <= len(lengths) <= limits.STREAMS:
        raise reader.error(f"it declares {len(lengths)} streams")
    values = reader.floats()
    n_diagonal = n_codebook * n_density * sum(lengths)
    n_full = n_codebook * n_density * sum(length**2 for length in lengths)
    if len(values) == padded_size(n_codebook, n_density, lengths):
        values = values[:n_full]
    if len(values) not in (n_diagonal, n_full):
        raise reader.error("its number of values does not fit its dimensions")
    return GaussianTable(values, n_codebook, n_density, tuple(lengths), len(values) > n_diagonal)


def padded_size(n_codebook: int, n_density: int, lengths: Sequence[int]) -> int:
    """Return the length of the full-covariance statistics in a gauden_counts file.

    The file pads them with zeros, as if each Gaussian had one matrix for all the feature streams
    together. `lengths` has the dimension of each stream.
    """
    return n_codebook * n_density * sum(lengths) ** 2


def read_mixw(path: Path) -> Values:
    """Read mixture weights or their counts, (n_senone, n_stream, n_density).

    The file may also be a sendump, which is PocketSphinx's compact form of the weights.
    """
    with path.open("rb") as stream:
        if stream.read(len(START)) != START:
            from pstrain.formats.model import sendump

            if sendump.is_sendump(path):
                weights = sendump.read(path)
                return weights.data.cast("B").cast("f", weights.shape)
    return counts(Reader(path, "mixture weights"))


def read_tmat(path: Path) -> Values:
    """Read transition matrices or their counts, (n_tmat, n_state, n_state + 1).

    The last column is for leaving the phone.
    """
    reader = Reader(path, "transition matrices")
    tmat = counts(reader)
    _, n_row, n_column = tmat.shape or ()
    if n_column != n_row + 1:
        raise reader.error(f"its matrices are {n_row} by {n_column}")
    return tmat


def write_counts(path: Path, values: Values) -> None:
    """Write a file of mixture weights or of transition matrices. Both have the same layout."""
    s3.write(path, s3.shaped_floats(values))


def counts(reader: Reader) -> Values:
    """Read the last array of a parameter file, and check that no value is negative.

    The array holds mixture weights, transitions or Gaussian occupancies.
    """
    values = reader.array()
    reader.finish()
    if any_negative(s3.flat(values)):
        raise reader.error("it holds a negative value")
    return values
