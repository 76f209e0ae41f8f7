"""The sums of an accumulator folder as numpy arrays. count_tables.py has the files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pstrain.arrays import Floats, Streams
from pstrain.formats import count_tables
from pstrain.formats.count_tables import CountTables, GaussianSums
from pstrain.formats.parameters import counts_of, streams_of, table_of

_Float = type[np.floating[Any]]


@dataclass(frozen=True, eq=False)
class GaussianCounts:
    """The fields of `GaussianSums`."""

    occupancy: Floats
    first: Streams | None
    second: Streams | None
    two_pass: bool
    lengths: tuple[int, ...]

    @classmethod
    def of_tables(cls, sums: GaussianSums, dtype: _Float = np.float32) -> "GaussianCounts":
        first, second = (
            table and [np.asarray(stream, dtype) for stream in streams_of(table)]
            for table in (sums.first, sums.second)
        )
        return cls(np.asarray(sums.occupancy, dtype), first, second, sums.two_pass, sums.lengths)

    def tables(self) -> GaussianSums:
        first, second = (table_of(x) if x else None for x in (self.first, self.second))
        return GaussianSums(counts_of(self.occupancy), first, second, self.two_pass, self.lengths)


@dataclass(frozen=True, eq=False)
class Counts:
    mixw: Floats | None
    tmat: Floats | None
    gauden: GaussianCounts | None

    @classmethod
    def of_tables(cls, tables: CountTables, dtype: _Float = np.float32) -> "Counts":
        mixw, tmat = (
            None if x is None else np.asarray(x, dtype) for x in (tables.mixw, tables.tmat)
        )
        return cls(mixw, tmat, tables.gauden and GaussianCounts.of_tables(tables.gauden, dtype))

    def tables(self) -> CountTables:
        mixw, tmat = (None if x is None else counts_of(x) for x in (self.mixw, self.tmat))
        return CountTables(mixw, tmat, self.gauden.tables() if self.gauden else None)


def read_gauden(path: Path) -> GaussianCounts:
    return GaussianCounts.of_tables(count_tables.read_gauden(path))


def write_gauden(path: Path, counts: GaussianCounts) -> None:
    count_tables.write_gauden(path, counts.tables())


def read(
    folders: Sequence[Path], *, mixw: bool = False, tmat: bool = False, gauden: bool = False
) -> Counts:
    """Add up the chosen kinds of count over `folders`, in the order given, as float64."""
    tables = count_tables.read(folders, mixw=mixw, tmat=tmat, gauden=gauden)
    return Counts.of_tables(tables, np.float64)


def write(folder: Path, counts: Counts) -> None:
    count_tables.write(folder, counts.tables())
