"""A model's parameter files: Gaussians, weights, transitions, transform and codebook maps."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pstrain import limits
from pstrain.arrays import Float32, Floats, Int32, Ints, Streams
from pstrain.errors import InputError
from pstrain.formats import s3, sendump

SMALLEST_STORED = 1.2e-38  # a smaller count would be a denormal


def read_means(path: Path) -> Streams:
    means = read_gaussians(path)
    if is_full(means):
        raise InputError("holds full covariances where means were expected", path)
    return means


def read_gaussians(path: Path) -> Streams:
    """Read means or variances. Only the number of values tells full covariances apart."""
    reader = s3.Reader(path, "Gaussian parameters")
    n_codebook, n_stream, n_density = reader.sizes(3)
    streams = split_streams(reader, n_codebook, n_density, reader.sizes(n_stream))
    reader.finish()
    return streams


def write_gaussians(path: Path, streams: Streams) -> None:
    n_codebook, n_density = streams[0].shape[:2]
    sizes = s3.integers(n_codebook, len(streams), n_density, *stream_lengths(streams))
    s3.write(path, [sizes, *join_streams(streams)])


def is_full(variances: Streams) -> bool:
    return variances[0].ndim == 4


def stream_lengths(streams: Streams) -> list[int]:
    return [stream.shape[2] for stream in streams]


def split_streams(
    reader: s3.Reader, n_codebook: int, n_density: int, lengths: Sequence[int]
) -> Streams:
    if not 1 <= len(lengths) <= limits.STREAMS:
        raise reader.error(f"it declares {len(lengths)} streams")
    values = reader.floats()
    if len(values) == _padded_size(n_codebook, n_density, lengths):
        values = values[: n_codebook * n_density * sum(length**2 for length in lengths)]
    for n_axis in 1, 2:
        shapes = [(n_density, *[length] * n_axis) for length in lengths]
        sizes = [math.prod(shape) for shape in shapes]
        if len(values) == n_codebook * sum(sizes):
            parts = np.split(values.reshape(n_codebook, -1), np.cumsum(sizes)[:-1], axis=1)
            return [part.reshape(-1, *shape) for part, shape in zip(parts, shapes, strict=True)]
    raise reader.error("its number of values does not fit its dimensions")


def join_streams(streams: Streams, *, padded: bool = False) -> list[s3.Words]:
    rows = [stream.reshape(len(stream), -1) for stream in streams]
    if len(rows) == 1:
        return s3.floats(rows[0])
    values = np.concatenate(rows, axis=1).ravel()
    if padded and is_full(streams):
        n_codebook, n_density = streams[0].shape[:2]
        size = _padded_size(n_codebook, n_density, stream_lengths(streams))
        values = np.pad(values, (0, size - len(values)))
    return s3.floats(values)


def _padded_size(n_codebook: int, n_density: int, lengths: Sequence[int]) -> int:
    """Return the size to which counts are padded: that of full matrices over all the streams."""
    return n_codebook * n_density * sum(lengths) ** 2


def read_mixw(path: Path) -> Float32:
    """Read weights or their counts: (n_senone, n_stream, n_density). A sendump will do."""
    if sendump.is_sendump(path):
        return sendump.read(path)
    return _read_counts(s3.Reader(path, "mixture weights"))


def read_tmat(path: Path) -> Float32:
    """Read transitions or their counts: (n_tmat, n_state, n_state + 1), the exit last."""
    reader = s3.Reader(path, "transition matrices")
    tmat = _read_counts(reader)
    if tmat.shape[2] != tmat.shape[1] + 1:
        raise reader.error(f"its matrices are {tmat.shape[1]} by {tmat.shape[2]}")
    return tmat


def _read_counts(reader: s3.Reader) -> Float32:
    counts = reader.array()
    reader.finish()
    if counts.min() < 0:
        raise reader.error("it holds a negative value")
    return counts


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
    reader = s3.Reader(path, "a feature transform")
    matrices = reader.array()
    reader.finish()
    return matrices


def write_transform(path: Path, matrix: Floats) -> None:
    s3.write(path, s3.array(matrix[np.newaxis]), version="0.1")


def read_lambdas(path: Path) -> Float32:
    reader = s3.Reader(path, "interpolation weights")
    lambdas = reader.floats()
    reader.finish()
    return lambdas


def read_map(path: Path, minimum: int = 0) -> tuple[int, Int32]:
    """Read a senone-to-codebook or codebook-to-class map: the number of targets, and the map."""
    reader = s3.Reader(path, "an index map")
    (n_target,) = reader.sizes(1)
    targets = reader.vector().view(np.int32)
    reader.finish()
    if not len(targets) or n_target > limits.SENONES:
        raise reader.error(f"it maps {len(targets)} indices to {n_target}")
    if targets.min() < minimum or targets.max() >= n_target:
        raise reader.error(f"it holds an index outside 0 to {n_target - 1}")
    return n_target, targets


def write_map(path: Path, n_target: int, targets: Ints) -> None:
    s3.write(path, [s3.integers(n_target), *s3.vector(targets)], version="1.2")
