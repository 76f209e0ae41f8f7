"""The counts from a Baum-Welch pass, as numpy arrays.

count_tables.py reads and writes the files without numpy. This module converts its data to and from
numpy arrays.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pstrain.arrays import Floats, Streams
from pstrain.formats.model import count_tables
from pstrain.formats.model.count_tables import CountTables, GaussianSums
from pstrain.formats.model.parameters import counts_of, streams_of, table_of

_Float = type[np.floating[Any]]


@dataclass(frozen=True, eq=False)
class GaussianCounts:
    """The sums from which Gaussians are re-estimated, as numpy arrays."""

    occupancy: Floats  # the frames of each Gaussian: (n_codebook, n_stream, n_density)
    first: Streams | None  # posterior-weighted sums of frames
    second: Streams | None  # the same sums of the frames' squares, or outer products
    two_pass: bool  # whether `second` is taken about the means that scored the frames
    lengths: tuple[int, ...]  # the number of values in each feature stream

    @classmethod
    def of_tables(cls, sums: GaussianSums, dtype: _Float = np.float32) -> "GaussianCounts":
        first, second = (
            table and [np.asarray(stream, dtype) for stream in streams_of(table)]
            for table in (sums.first, sums.second)
        )
        return cls(np.asarray(sums.occupancy, dtype), first, second, sums.two_pass, sums.lengths)

    def tables(self) -> GaussianSums:
        first = table_of(self.first) if self.first else None
        second = table_of(self.second) if self.second else None
        return GaussianSums(counts_of(self.occupancy), first, second, self.two_pass, self.lengths)


@dataclass(frozen=True, eq=False)
class Counts:
    """Baum-Welch counts for mixture weights, transitions and Gaussians. Each may be None."""

    mixw: Floats | None
    tmat: Floats | None
    gauden: GaussianCounts | None

    @classmethod
    def of_tables(cls, tables: CountTables, dtype: _Float = np.float32) -> "Counts":
        mixw = None if tables.mixw is None else np.asarray(tables.mixw, dtype)
        tmat = None if tables.tmat is None else np.asarray(tables.tmat, dtype)
        return cls(mixw, tmat, tables.gauden and GaussianCounts.of_tables(tables.gauden, dtype))

    def tables(self) -> CountTables:
        mixw = None if self.mixw is None else counts_of(self.mixw)
        tmat = None if self.tmat is None else counts_of(self.tmat)
        return CountTables(mixw, tmat, self.gauden.tables() if self.gauden else None)


def read_gauden(path: Path) -> GaussianCounts:
    return GaussianCounts.of_tables(count_tables.read_gauden(path))


def write_gauden(path: Path, counts: GaussianCounts) -> None:
    count_tables.write_gauden(path, counts.tables())


def read(
    folders: Sequence[Path], *, mixw: bool = False, tmat: bool = False, gauden: bool = False
) -> Counts:
    """Read the Baum-Welch counts in each of `folders`, and return their sum in float64.

    `mixw`, `tmat` and `gauden` say whether to read the counts for mixture weights, transitions and
    Gaussians. The folders are added in the order given.
    """
    tables = count_tables.read(folders, mixw=mixw, tmat=tmat, gauden=gauden)
    return Counts.of_tables(tables, np.float64)


def write(folder: Path, counts: Counts) -> None:
    """Write Baum-Welch counts into `folder`, with a file for each kind that is not None."""
    count_tables.write(folder, counts.tables())
