"""An accumulator folder: the sums that one pass over a corpus leaves for re-estimation.

They are plain tables here, without numpy. counts.py makes them arrays.
"""

from array import array
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from pstrain import files
from pstrain.errors import InputError
from pstrain.formats import parameter_tables, s3
from pstrain.formats.parameter_tables import GaussianTable
from pstrain.formats.s3 import Values
from pstrain.formats.s3_reader import Reader
from pstrain.kernels.words import Total

MIXW_FILE, TMAT_FILE, GAUDEN_FILE = "mixw_counts", "tmat_counts", "gauden_counts"


class GaussianSums(NamedTuple):
    occupancy: Values  # (n_codebook, n_stream, n_density)
    first: GaussianTable | None  # posterior-weighted sums of frames
    second: GaussianTable | None  # of their squares, or outer products
    two_pass: bool  # whether `second` is taken about the means that scored the frames
    lengths: tuple[int, ...]  # of the streams

    def layout(self) -> tuple[object, ...]:
        """Return what two sets of sums must share to be added."""
        second = self.second and self.second.is_full
        return self.occupancy.shape, self.lengths, self.first is None, second, self.two_pass

    def parts(self) -> list[Values]:
        return [self.occupancy, *(table.values for table in (self.first, self.second) if table)]


class CountTables(NamedTuple):
    mixw: Values | None
    tmat: Values | None
    gauden: GaussianSums | None


def read_gauden(path: Path) -> GaussianSums:
    reader = Reader(path, "Gaussian counts")
    has_first, has_second, two_pass = (bool(word) for word in reader.words(3))
    n_codebook, n_density = reader.sizes(2)
    lengths = reader.sizes(reader.integer())
    first, second = (
        parameter_tables.gaussians(reader, n_codebook, n_density, lengths) if present else None
        for present in (has_first, has_second)
    )
    occupancy = parameter_tables.counts(reader)
    if occupancy.shape != (n_codebook, len(lengths), n_density) or (first and first.is_full):
        raise reader.error("its parts disagree in shape")
    return GaussianSums(occupancy, first, second, two_pass, tuple(lengths))


def write_gauden(path: Path, sums: GaussianSums) -> None:
    n_codebook, _, n_density = sums.occupancy.shape or ()
    present = sums.first is not None, sums.second is not None
    body = [s3.integers(*present, sums.two_pass, n_codebook, n_density), *s3.vector(sums.lengths)]
    for table in filter(None, (sums.first, sums.second)):
        _, values = s3.floats(table.values)
        padded = parameter_tables.padded_size(n_codebook, n_density, sums.lengths)
        size = padded if table.is_full else len(values)
        body += s3.integers(size), values, memoryview(array("I", [0]) * (size - len(values)))
    s3.write(path, body + s3.shaped_floats(sums.occupancy))


def write(folder: Path, counts: CountTables) -> None:
    with files.together():
        for name, values in (MIXW_FILE, counts.mixw), (TMAT_FILE, counts.tmat):
            if values is not None:
                parameter_tables.write_counts(folder / name, values)
        if counts.gauden:
            write_gauden(folder / GAUDEN_FILE, counts.gauden)


def read(folders: Sequence[Path], *, mixw: bool, tmat: bool, gauden: bool) -> CountTables:
    """Add up the chosen kinds of count over `folders`, in the order given."""
    for folder in folders:
        if not folder.is_dir():
            raise InputError("no such accumulator folder", folder)
    return CountTables(
        _sum_counts(parameter_tables.read_mixw, [f / MIXW_FILE for f in folders]) if mixw else None,
        _sum_counts(parameter_tables.read_tmat, [f / TMAT_FILE for f in folders]) if tmat else None,
        _sum_gauden([f / GAUDEN_FILE for f in folders]) if gauden else None,
    )


def _sum_counts(read_one: Callable[[Path], Values], paths: Sequence[Path]) -> Values:
    first = read_one(paths[0])

    def read_part(path: Path) -> list[Values]:
        if (part := read_one(path)).shape != first.shape:
            raise InputError(f"has the shape {part.shape}, but {paths[0]} {first.shape}", path)
        return [part]

    return _added([first], map(read_part, paths[1:]))[0] if paths[1:] else first


def _sum_gauden(paths: Sequence[Path]) -> GaussianSums:
    sums = read_gauden(paths[0])
    if not paths[1:]:
        return sums

    def read_part(path: Path) -> list[Values]:
        if (part := read_gauden(path)).layout() != sums.layout():
            raise InputError(f"is from another model, or other bw flags, than {paths[0]}", path)
        return part.parts()

    occupancy, *rest = _added(sums.parts(), map(read_part, paths[1:]))
    first, second = (x and x._replace(values=rest.pop(0)) for x in (sums.first, sums.second))
    return sums._replace(occupancy=occupancy, first=first, second=second)


def _added(first: list[Values], others: Iterable[list[Values]]) -> list[Values]:
    totals = [Total(len(s3.flat(values))) for values in first]
    for parts in chain([first], others):
        for total, values in zip(totals, parts, strict=True):
            total.add(s3.flat(values))
    pairs = zip(totals, first, strict=True)
    return [s3.shaped(total.rounded(), values.shape or ()) for total, values in pairs]
