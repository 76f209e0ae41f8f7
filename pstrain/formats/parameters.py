"""A model's parameter files: Gaussians, weights, transitions, transform and codebook maps."""

import math
from pathlib import Path

import numpy as np

from pstrain import limits
from pstrain.arrays import Float32, Floats, Int32, Ints, Streams
from pstrain.formats import parameter_tables, s3
from pstrain.formats.s3_reader import Reader

SMALLEST_STORED = 1.2e-38  # a smaller count would be a denormal


def read_means(path: Path) -> Streams:
    return streams_of(parameter_tables.read_means(path))


def read_gaussians(path: Path) -> Streams:
    """Read means or variances."""
    return streams_of(parameter_tables.read_gaussians(path))


def write_gaussians(path: Path, streams: Streams) -> None:
    n_codebook, n_density = streams[0].shape[:2]
    sizes = s3.integers(n_codebook, len(streams), n_density, *stream_lengths(streams))
    s3.write(path, [sizes, *join_streams(streams)])


def is_full(variances: Streams) -> bool:
    return variances[0].ndim == 4


def stream_lengths(streams: Streams) -> list[int]:
    return [stream.shape[2] for stream in streams]


def streams_of(table: parameter_tables.GaussianTable) -> Streams:
    shapes = [(table.n_density, *[length] * (1 + table.is_full)) for length in table.lengths]
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    parts = np.split(np.asarray(table.values).reshape(table.n_codebook, -1), ends[:-1], axis=1)
    return [part.reshape(-1, *shape) for part, shape in zip(parts, shapes, strict=True)]


def join_streams(streams: Streams, *, padded: bool = False) -> list[s3.Words]:
    rows = [stream.reshape(len(stream), -1) for stream in streams]
    if len(rows) == 1:
        return s3.floats(rows[0])
    values = np.concatenate(rows, axis=1).ravel()
    if padded and is_full(streams):
        n_codebook, n_density = streams[0].shape[:2]
        size = parameter_tables.padded_size(n_codebook, n_density, stream_lengths(streams))
        values = np.pad(values, (0, size - len(values)))
    return s3.floats(values)


def read_mixw(path: Path) -> Float32:
    """Read weights or their counts: (n_senone, n_stream, n_density). A sendump will do."""
    return np.asarray(parameter_tables.read_mixw(path))


def read_tmat(path: Path) -> Float32:
    """Read transitions or their counts: (n_tmat, n_state, n_state + 1), the exit last."""
    reader = Reader(path, "transition matrices")
    tmat = np.asarray(parameter_tables.counts(reader))
    if tmat.shape[2] != tmat.shape[1] + 1:
        raise reader.error(f"its matrices are {tmat.shape[1]} by {tmat.shape[2]}")
    return tmat


def write_mixw(path: Path, mixw: Floats) -> None:
    s3.write(path, s3.array(storable(mixw)))


write_tmat = write_mixw


def storable(counts: Floats) -> Floats:
    return np.where((counts > 0) & (counts < SMALLEST_STORED), SMALLEST_STORED, counts)


def read_transform(path: Path) -> Float32:
    """Read an LDA or MLLT matrix: (n_output, n_input)."""
    matrix: Float32 = read_transforms(path)[0]
    return matrix


def read_transforms(path: Path) -> Float32:
    """Read all of a file's matrices, though only the first is ever applied."""
    reader = Reader(path, "a feature transform")
    matrices = np.asarray(reader.array())
    reader.finish()
    return matrices


def write_transform(path: Path, matrix: Floats) -> None:
    s3.write(path, s3.array(matrix[np.newaxis]), version="0.1")


def read_lambdas(path: Path) -> Float32:
    reader = Reader(path, "interpolation weights")
    lambdas = np.asarray(reader.floats())
    reader.finish()
    return lambdas


def read_map(path: Path, minimum: int = 0) -> tuple[int, Int32]:
    """Read a senone-to-codebook or codebook-to-class map: the number of targets, and the map."""
    reader = Reader(path, "an index map")
    (n_target,) = reader.sizes(1)
    targets = np.frombuffer(reader.vector(), np.int32)
    reader.finish()
    if not len(targets) or n_target > limits.SENONES:
        raise reader.error(f"it maps {len(targets)} indices to {n_target}")
    if targets.min() < minimum or targets.max() >= n_target:
        raise reader.error(f"it holds an index outside 0 to {n_target - 1}")
    return n_target, targets


def write_map(path: Path, n_target: int, targets: Ints) -> None:
    s3.write(path, [s3.integers(n_target), *s3.vector(targets)], version="1.2")
