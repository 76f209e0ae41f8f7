"""An accumulator folder: the sums that one pass over a corpus leaves for re-estimation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pstrain import files
from pstrain.arrays import Floats, Streams
from pstrain.errors import InputError
from pstrain.formats import parameter_tables, parameters, s3
from pstrain.formats.s3_reader import Reader

MIXW_FILE, TMAT_FILE, GAUDEN_FILE = "mixw_counts", "tmat_counts", "gauden_counts"


@dataclass(frozen=True, eq=False)
class GaussianCounts:
    occupancy: Floats  # (n_codebook, n_stream, n_density)
    first: Streams | None  # posterior-weighted sums of frames
    second: Streams | None  # of their squares, or outer products
    two_pass: bool  # whether `second` is taken about the means that scored the frames
    lengths: tuple[int, ...]  # of the streams

    def layout(self) -> tuple[object, ...]:
        """Return what two sets of counts must share to be added."""
        second = self.second and parameters.is_full(self.second)
        return self.occupancy.shape, self.lengths, self.first is None, second, self.two_pass


@dataclass(frozen=True, eq=False)
class Counts:
    mixw: Floats | None
    tmat: Floats | None
    gauden: GaussianCounts | None


def read_gauden(path: Path) -> GaussianCounts:
    reader = Reader(path, "Gaussian counts")
    has_first, has_second, two_pass = (bool(word) for word in reader.words(3))
    n_codebook, n_density = reader.sizes(2)
    lengths = reader.sizes(reader.integer())
    first, second = (
        parameters.streams_of(parameter_tables.gaussians(reader, n_codebook, n_density, lengths))
        if present
        else None
        for present in (has_first, has_second)
    )
    occupancy = np.asarray(reader.array())
    reader.finish()
    if occupancy.shape != (n_codebook, len(lengths), n_density) or (
        first and parameters.is_full(first)
    ):
        raise reader.error("its parts disagree in shape")
    if occupancy.min() < 0:
        raise reader.error("it holds a negative count")
    return GaussianCounts(occupancy, first, second, two_pass, tuple(lengths))


def write_gauden(path: Path, counts: GaussianCounts) -> None:
    n_codebook, _, n_density = counts.occupancy.shape
    present = counts.first is not None, counts.second is not None
    body = [s3.integers(*present, counts.two_pass, n_codebook, n_density)]
    body += s3.vector(counts.lengths)
    for sums in filter(None, (counts.first, counts.second)):
        body += parameters.join_streams(sums, padded=True)
    s3.write(path, body + s3.array(parameters.storable(counts.occupancy)))


def write(folder: Path, counts: Counts) -> None:
    with files.together():
        if counts.mixw is not None:
            parameters.write_mixw(folder / MIXW_FILE, counts.mixw)
        if counts.tmat is not None:
            parameters.write_tmat(folder / TMAT_FILE, counts.tmat)
        if counts.gauden is not None:
            write_gauden(folder / GAUDEN_FILE, counts.gauden)


def read(
    folders: Sequence[Path],
    *,
    mixw: bool = False,
    tmat: bool = False,
    gauden: bool = False,
    widen: bool = True,
) -> Counts:
    """Add up the chosen kinds of count over `folders`, in the order given, in float64.

    Without `widen`, a lone folder's Gaussian sums stay float32, which saves copying them.
    """
    for folder in folders:
        if not folder.is_dir():
            raise InputError("no such accumulator folder", folder)
    return Counts(
        _sum_arrays(parameters.read_mixw, [f / MIXW_FILE for f in folders]) if mixw else None,
        _sum_arrays(parameters.read_tmat, [f / TMAT_FILE for f in folders]) if tmat else None,
        _sum_gauden([f / GAUDEN_FILE for f in folders], widen) if gauden else None,
    )


def _sum_arrays(read_one: Callable[[Path], Floats], paths: Sequence[Path]) -> Floats:
    total = read_one(paths[0]).astype(np.float64)
    for path in paths[1:]:
        part = read_one(path)
        if part.shape != total.shape:
            raise InputError(f"has the shape {part.shape}, but {paths[0]} {total.shape}", path)
        total += part
    return total


def _sum_gauden(paths: Sequence[Path], widen: bool) -> GaussianCounts:
    part = read_gauden(paths[0])
    if len(paths) == 1 and not widen:
        return part
    total = replace(
        part,
        occupancy=part.occupancy.astype(np.float64),
        first=part.first and [sums.astype(np.float64) for sums in part.first],
        second=part.second and [sums.astype(np.float64) for sums in part.second],
    )
    for path in paths[1:]:
        part = read_gauden(path)
        if part.layout() != total.layout():
            raise InputError(f"is from another model, or other bw flags, than {paths[0]}", path)
        for sums, addend in zip(_arrays(total), _arrays(part), strict=True):
            sums += addend
    return total


def _arrays(counts: GaussianCounts) -> list[Floats]:
    return [counts.occupancy, *(counts.first or ()), *(counts.second or ())]
