"""Read and write accumulator folders, which hold the counts from one Baum-Welch pass.

This module keeps the counts in plain float32 buffers, so that the program `norm` can run without
numpy. counts.py offers the same data as numpy arrays.
"""

from array import array
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from pstrain.errors import InputError
from pstrain.formats.model import parameter_tables, s3
from pstrain.formats.model.parameter_tables import GaussianTable
from pstrain.formats.model.s3 import Values
from pstrain.formats.model.s3_reader import Reader
from pstrain.kernels.words import Total
from pstrain.storage import files

MIXW_FILE = "mixw_counts"
TMAT_FILE = "tmat_counts"
GAUDEN_FILE = "gauden_counts"


class GaussianSums(NamedTuple):
    """The sums from which the means and variances of the Gaussians are re-estimated."""

    occupancy: Values  # the frames of each Gaussian: (n_codebook, n_stream, n_density)
    first: GaussianTable | None  # posterior-weighted sums of frames
    second: GaussianTable | None  # the same sums of the frames' squares, or outer products
    two_pass: bool  # whether `second` is taken about the means that scored the frames
    lengths: tuple[int, ...]  # the number of values in each feature stream

    def layout(self) -> tuple[object, ...]:
        """Return the shapes and options of these Baum-Welch statistics.

        Two sets of statistics can be added only if their layouts are equal.
        """
        second = self.second and self.second.is_full
        return self.occupancy.shape, self.lengths, self.first is None, second, self.two_pass

    def parts(self) -> list[Values]:
        """Return the Gaussians' occupancies, then any first-order and second-order statistics."""
        return [self.occupancy, *(table.values for table in (self.first, self.second) if table)]


class CountTables(NamedTuple):
    """Baum-Welch counts for mixture weights, transitions and Gaussians. Each may be None."""

    mixw: Values | None
    tmat: Values | None
    gauden: GaussianSums | None


def read_gauden(path: Path) -> GaussianSums:
    """Read a gauden_counts file, which has the Baum-Welch statistics of each Gaussian."""
    reader = Reader(path, "Gaussian counts")
    has_first, has_second, two_pass = (bool(word) for word in reader.words(3))
    n_codebook, n_density = reader.sizes(2)
    lengths = reader.sizes(reader.integer())
    first = None
    second = None
    if has_first:
        first = parameter_tables.gaussians(reader, n_codebook, n_density, lengths)
    if has_second:
        second = parameter_tables.gaussians(reader, n_codebook, n_density, lengths)
    occupancy = parameter_tables.counts(reader)
    if occupancy.shape != (n_codebook, len(lengths), n_density) or (first and first.is_full):
        raise reader.error("its parts disagree in shape")
    return GaussianSums(occupancy, first, second, two_pass, tuple(lengths))


def write_gauden(path: Path, sums: GaussianSums) -> None:
    """Write a gauden_counts file, which has the Baum-Welch statistics of each Gaussian.

    The statistics for full covariances are padded with zeros, as in SphinxTrain.
    """
    n_codebook, _, n_density = sums.occupancy.shape or ()
    has_first = sums.first is not None
    has_second = sums.second is not None
    body = [s3.integers(has_first, has_second, sums.two_pass, n_codebook, n_density)]
    body += s3.vector(sums.lengths)
    for table in filter(None, (sums.first, sums.second)):
        _, values = s3.floats(table.values)
        size = len(values)
        if table.is_full:
            size = parameter_tables.padded_size(n_codebook, n_density, sums.lengths)
        padding = memoryview(array("I", [0]) * (size - len(values)))
        body += [s3.integers(size), values, padding]
    s3.write(path, body + s3.shaped_floats(sums.occupancy))


def write(folder: Path, counts: CountTables) -> None:
    """Write Baum-Welch counts into `folder`, with a file for each kind that is not None."""
    with files.together():
        for name, values in (MIXW_FILE, counts.mixw), (TMAT_FILE, counts.tmat):
            if values is not None:
                parameter_tables.write_counts(folder / name, values)
        if counts.gauden:
            write_gauden(folder / GAUDEN_FILE, counts.gauden)


def read(folders: Sequence[Path], *, mixw: bool, tmat: bool, gauden: bool) -> CountTables:
    """Read the Baum-Welch counts in each of `folders`, and return their sum.

    `mixw`, `tmat` and `gauden` say whether to read the counts for mixture weights, transitions and
    Gaussians. The folders are added in the order given.
    """
    for folder in folders:
        if not folder.is_dir():
            raise InputError("no such accumulator folder", folder)
    weights = None
    transitions = None
    gaussians = None
    if mixw:
        weights = _sum_counts(parameter_tables.read_mixw, [path / MIXW_FILE for path in folders])
    if tmat:
        transitions = _sum_counts(
            parameter_tables.read_tmat, [path / TMAT_FILE for path in folders]
        )
    if gauden:
        gaussians = _sum_gauden([path / GAUDEN_FILE for path in folders])
    return CountTables(weights, transitions, gaussians)


def _sum_counts(read_one: Callable[[Path], Values], paths: Sequence[Path]) -> Values:
    first = read_one(paths[0])

    def read_part(path: Path) -> list[Values]:
        part = read_one(path)
        if part.shape != first.shape:
            cause = f"has the shape {part.shape}, but {paths[0]} has {first.shape}"
            raise InputError(cause, path)
        return [part]

    if len(paths) == 1:
        return first
    return _added([first], map(read_part, paths[1:]))[0]


def _sum_gauden(paths: Sequence[Path]) -> GaussianSums:
    sums = read_gauden(paths[0])
    if len(paths) == 1:
        return sums

    def read_part(path: Path) -> list[Values]:
        part = read_gauden(path)
        if part.layout() != sums.layout():
            cause = f"does not match {paths[0]}: it was made with another model or other bw flags"
            raise InputError(cause, path)
        return part.parts()

    occupancy, *rest = _added(sums.parts(), map(read_part, paths[1:]))
    first = sums.first._replace(values=rest[0]) if sums.first else None
    second = sums.second._replace(values=rest[-1]) if sums.second else None
    return sums._replace(occupancy=occupancy, first=first, second=second)


def _added(first: list[Values], others: Iterable[list[Values]]) -> list[Values]:
    """Return the sums of corresponding arrays in several lists, rounded to float32.

    Result `i` is the sum of `first[i]` and array `i` of each list in `others`.
    """
    totals = [Total(len(s3.flat(values))) for values in first]
    for parts in chain([first], others):
        for total, values in zip(totals, parts, strict=True):
            total.add(s3.flat(values))
    pairs = zip(totals, first, strict=True)
    return [s3.shaped(total.rounded(), values.shape or ()) for total, values in pairs]
