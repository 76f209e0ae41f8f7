"""Read and write a model's parameter files as numpy arrays.

The files hold means, variances, mixture weights, transition matrices, feature transforms, and maps
from senones to codebooks.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import cast

import numpy as np

from pstrain import limits
from pstrain.arrays import Float32, Floats, Int32, Ints, Streams
from pstrain.formats.model import parameter_tables, s3
from pstrain.formats.model.parameter_tables import GaussianTable
from pstrain.formats.model.s3_reader import Reader

SMALLEST_STORED = 1.2e-38  # a smaller count would be a denormal number in float32


def read_means(path: Path) -> Streams:
    return streams_of(parameter_tables.read_means(path))


def read_gaussians(path: Path) -> Streams:
    """Read means or variances, as one array for each feature stream."""
    return streams_of(parameter_tables.read_gaussians(path))


def write_gaussians(
    path: Path, streams: Streams, attributes: Mapping[str, str] | None = None
) -> None:
    parameter_tables.write_gaussians(path, table_of(streams), attributes)


def is_full(variances: Streams) -> bool:
    """Return whether `variances` holds full covariance matrices, and not only diagonals."""
    return variances[0].ndim == 4


def stream_lengths(streams: Streams) -> list[int]:
    return [stream.shape[2] for stream in streams]


def joined_streams(streams: Streams) -> Floats:
    """Join the streams' means or variances into one array, along the feature dimension.

    Full covariance matrices become blocks on the diagonal of a larger matrix.
    """
    lengths = stream_lengths(streams)
    n_axis = streams[0].ndim
    joined = np.zeros(streams[0].shape[:2] + (sum(lengths),) * (n_axis - 2), np.float32)
    for block, stream in zip(_blocks(lengths, n_axis), streams, strict=True):
        joined[block] = stream
    return joined


def split_streams(joined: Floats, lengths: Iterable[int]) -> Streams:
    """Split means or variances into streams. This is the reverse of `joined_streams`."""
    return [joined[block] for block in _blocks(lengths, joined.ndim)]


def _blocks(lengths: Iterable[int], n_axis: int) -> Iterator[tuple[slice, ...]]:
    """Yield the slices that select each feature stream in an array of means or variances.

    `lengths` has the number of dimensions in each stream. `n_axis` is the array's number of axes:
    3, or 4 for full covariance matrices.
    """
    first = 0
    for length in lengths:
        yield (slice(None),) * 2 + (slice(first, first + length),) * (n_axis - 2)
        first += length


def streams_of(table: GaussianTable) -> Streams:
    """Convert a `GaussianTable` to a list with one numpy array for each feature stream."""
    n_axis = 2 if table.is_full else 1
    shapes = [(table.n_density, *[length] * n_axis) for length in table.lengths]
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    rows = np.asarray(table.values).reshape(table.n_codebook, -1)
    parts = np.split(rows, ends[:-1], axis=1)
    return [part.reshape(-1, *shape) for part, shape in zip(parts, shapes, strict=True)]


def table_of(streams: Streams) -> GaussianTable:
    """Convert means or variances, one array for each feature stream, to a `GaussianTable`.

    The table has all the values in one buffer, in the order in which a file stores them.
    """
    joined = streams[0]
    if len(streams) > 1:
        joined = np.concatenate([stream.reshape(len(stream), -1) for stream in streams], axis=1)
    n_codebook, n_density = streams[0].shape[:2]
    lengths = tuple(stream_lengths(streams))
    values = s3.flat(values_of(joined))
    return GaussianTable(values, n_codebook, n_density, lengths, is_full(streams))


def values_of(values: Floats) -> s3.Values:
    """Return an array as contiguous float32 values, ready to be written."""
    with np.errstate(over="ignore"):  # the writer refuses what is not finite
        return cast(s3.Values, np.require(values, np.float32, ["C", "A"]).data)


def counts_of(counts: Floats) -> s3.Values:
    """Convert counts to float32 for writing to a file, keeping every positive count above 0.

    A count that is too small for float32 is increased to `SMALLEST_STORED`.
    """
    return values_of(np.where((counts > 0) & (counts < SMALLEST_STORED), SMALLEST_STORED, counts))


def read_mixw(path: Path) -> Float32:
    """Read mixture weights or their counts, with the shape (n_senone, n_stream, n_density).

    The file may also be a sendump, which is PocketSphinx's compact form of the weights.
    """
    return np.asarray(parameter_tables.read_mixw(path))


def read_tmat(path: Path) -> Float32:
    """Read transition matrices or their counts, with the shape (n_tmat, n_state, n_state + 1).

    The last column is for leaving the phone.
    """
    return np.asarray(parameter_tables.read_tmat(path))


def write_mixw(path: Path, mixw: Floats) -> None:
    parameter_tables.write_counts(path, counts_of(mixw))


write_tmat = write_mixw


def read_transform(path: Path) -> Float32:
    """Read an LDA or MLLT matrix: (n_output, n_input)."""
    matrix: Float32 = read_transforms(path)[0]
    return matrix


def read_transforms(path: Path) -> Float32:
    """Read all the matrices in a feature transform file. Only the first is ever applied."""
    reader = Reader(path, "a feature transform")
    matrices = np.asarray(reader.array())
    reader.finish()
    return matrices


def write_transform(path: Path, matrix: Floats) -> None:
    s3.write(path, s3.shaped_floats(values_of(matrix[np.newaxis])), version="0.1")


def read_lambdas(path: Path) -> Float32:
    """Read a file of interpolation weights as one vector."""
    reader = Reader(path, "interpolation weights")
    lambdas = np.asarray(reader.floats())
    reader.finish()
    return lambdas


def read_map(path: Path, minimum: int = 0) -> tuple[int, Int32]:
    """Read a map from senones to codebooks, or from codebooks to regression classes.

    Return the number of codebooks (or classes), and an array with the codebook of each senone (or
    the class of each codebook). A value below `minimum` is an error.
    """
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
    """Write a map from senones to codebooks, or from codebooks to regression classes.

    `targets` has the codebook of each senone (or the class of each codebook), and `n_target` is the
    number of codebooks (or classes).
    """
    s3.write(path, [s3.integers(n_target), *s3.vector(targets.tolist())], version="1.2")
