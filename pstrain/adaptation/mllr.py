"""Maximum likelihood linear regression: move every mean of a class by one affine map."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Bools, Float64, Floats, Int32, Ints, Streams
from pstrain.errors import InputError
from pstrain.formats.model import mllr as mllr_file
from pstrain.formats.model import parameters
from pstrain.formats.model.counts import GaussianCounts
from pstrain.formats.model.mllr import MllrTransform

log = logging.getLogger(__name__)

ONE_CLASS = ".1cls."
EXCLUDED = -1  # any negative class leaves a codebook alone

# Less than this for each free value in a row of the transform, and it follows the noise.
_FRAMES_PER_VALUE = 25
_UNSEEN_PRECISION = 0.5  # stock's stand-in where training left a variance at zero
_RANK_TOLERANCE = 1e-10


class MllrOptions(NamedTuple):
    """How a transform is estimated. The parts that are off stay as in the identity."""

    multiply: bool = True
    add: bool = True
    diagonal: bool = False
    # Imagined frames at the unadapted means, for each class; they draw it towards the identity.
    prior: float = 0
    variance_floor: float = 1e-3

    def free(self, n_dim: int) -> Bools:
        """Mark the values to estimate: (n_dim, n_dim + 1), with the offset as a last column."""
        matrix = np.eye(n_dim, dtype=bool) if self.diagonal else np.ones((n_dim, n_dim), bool)
        return np.column_stack([matrix & self.multiply, np.full(n_dim, self.add)])


def read_classes(cb2mllr: str, n_codebook: int) -> Int32:
    """Return each codebook's class, for ".1cls." or a map file."""
    if cb2mllr == ONE_CLASS:
        return np.zeros(n_codebook, np.int32)
    _, classes = _read_map(Path(cb2mllr))
    if len(classes) != n_codebook:
        cause = f"maps {len(classes)} codebooks, but the model has {n_codebook}"
        raise InputError(cause, Path(cb2mllr))
    return classes


def count_classes(cb2mllr: str) -> int:
    """Return the number of classes that a map declares; some may have no codebook."""
    return 1 if cb2mllr == ONE_CLASS else _read_map(Path(cb2mllr))[0]


def _read_map(path: Path) -> tuple[int, Int32]:
    if not path.is_file():
        raise InputError(f"{path} is neither {ONE_CLASS} nor a map of MLLR classes")
    n_class, classes = parameters.read_map(path, minimum=np.iinfo(np.int32).min)
    if n_class > len(classes):
        raise InputError(f"declares {n_class:,} classes for {len(classes)} codebooks", path)
    return n_class, classes


def transform_means(means: Streams, transform: MllrTransform, classes: Ints) -> Streams:
    """Return the adapted means, in the precision of the given ones."""
    ones = np.ones((len(means[0]), len(means), 1))
    return _transform_sums(means, ones, transform, classes)


def apply_file(means: Streams, path: Path, cb2mllr: str) -> Streams:
    """Return the means as the transform in a file adapts them, for ".1cls." or a map file."""
    classes = read_classes(cb2mllr, len(means[0]))
    return transform_means(means, mllr_file.read(path), classes)


def transform_counts(
    counts: GaussianCounts, transform: MllrTransform, classes: Ints
) -> GaussianCounts:
    """Return counts that give transformed means, and the same variances as before."""
    assert counts.first
    first = _transform_sums(counts.first, counts.occupancy, transform, classes)
    if not counts.second or counts.two_pass:
        return replace(counts, first=first)
    product = "ckd,cke,ck->ckde" if parameters.is_full(counts.second) else "ckd,ckd,ck->ckd"
    per_frame = 1 / np.where(counts.occupancy > 0, counts.occupancy, np.inf).astype(np.float64)
    second = [
        squares
        + np.einsum(product, first[f], first[f], per_frame[:, f])
        - np.einsum(product, counts.first[f], counts.first[f], per_frame[:, f])
        for f, squares in enumerate(counts.second)
    ]
    return replace(counts, first=first, second=second)


def _transform_sums(
    sums: Streams, occupancy: Floats, transform: MllrTransform, classes: Ints
) -> Streams:
    """Return sums of frames as if every frame had been transformed."""
    lengths = parameters.stream_lengths(sums)
    if transform.lengths != lengths:
        raise InputError(
            f"the MLLR transform is for streams of {transform.lengths} values, "
            f"but the model's have {lengths}"
        )
    if len(classes) != len(sums[0]):
        raise InputError(f"{len(classes)} MLLR classes are given for {len(sums[0])} codebooks")
    if classes.max() >= transform.n_class:
        raise InputError(
            f"the class map uses class {classes.max()}, "
            f"but the MLLR transform has only classes 0 to {transform.n_class - 1}"
        )
    result = [stream.copy() for stream in sums]
    for index in np.unique(classes[classes >= 0]):
        members = classes == index
        for f, stream in enumerate(result):
            shift = occupancy[members, f, :, np.newaxis] * transform.offsets[f][index]
            with np.errstate(over="ignore"):
                stream[members] = stream[members] @ transform.matrices[f][index].T + shift
    if not all(np.isfinite(stream).all() for stream in result):
        raise InputError("the MLLR transform gives values that are too large to store")
    return result


def inverse(transform: MllrTransform) -> MllrTransform:
    if any((np.linalg.matrix_rank(stack) < stack.shape[1]).any() for stack in transform.matrices):
        raise InputError("the MLLR transform is singular, so it has no inverse")
    matrices = [np.linalg.inv(stack).astype(np.float64) for stack in transform.matrices]
    offsets = [
        -np.einsum("cij,cj->ci", stack, offset)
        for stack, offset in zip(matrices, transform.offsets, strict=True)
    ]
    return MllrTransform(matrices, offsets, [np.ones_like(offset) for offset in offsets])


def solve(
    means: Streams,
    variances: Streams,
    counts: GaussianCounts,
    classes: Ints,
    n_class: int = 1,
    options: MllrOptions = MllrOptions(),  # noqa: B008 (immutable)
) -> MllrTransform:
    """Return the transform under which the frames behind `counts` are likeliest."""
    assert counts.first
    if parameters.is_full(variances):
        variances = [np.diagonal(stream, axis1=2, axis2=3) for stream in variances]
    maps = [np.tile(np.eye(n, n + 1), (n_class, 1, 1)) for n in parameters.stream_lengths(means)]
    for index in np.unique(classes[classes >= 0]):
        members, n_open = classes == index, 0
        for f, stream_maps in enumerate(maps):
            mean, variance, sums = (
                np.concatenate(streams[f][members], dtype=np.float64)
                for streams in (means, variances, counts.first)
            )
            change = _change(mean, variance, sums, counts.occupancy[members, f].ravel(), options)
            stream_maps[index] += np.nan_to_num(change)
            n_open += int(np.isnan(change).any(axis=1).sum())
        if n_open:
            log.warning(
                "class %d saw too few Gaussians: %d rows stay as in the identity", index, n_open
            )
    offsets = [stream_maps[:, :, -1] for stream_maps in maps]
    matrices = [stream_maps[:, :, :-1] for stream_maps in maps]
    return MllrTransform(matrices, offsets, [np.ones_like(offset) for offset in offsets])


def _change(
    means: Float64, variances: Float64, sums: Float64, occupancy: Floats, options: MllrOptions
) -> Float64:
    """Return one map's difference from the identity, with NaN where the data leave a row open.

    Each row is a weighted least-squares fit of the residuals to the extended means (mean, 1).
    """
    n_gaussian, n_dim = means.shape
    floored = np.maximum(variances, max(options.variance_floor, parameters.SMALLEST_STORED))
    precisions = np.where(variances > 0, 1 / floored, _UNSEEN_PRECISION)
    weights = occupancy[:, np.newaxis] * precisions
    if options.prior and (trained := variances.any(axis=1)).any():
        # The median keeps a few very narrow Gaussians from pinning the map.
        weights[trained] += options.prior / trained.sum() * np.median(precisions[trained], axis=0)
    used = weights.any(axis=1)
    residuals = ((sums - occupancy[:, np.newaxis] * means) * precisions)[used]
    extended, weights = np.column_stack([means, np.ones(n_gaussian)])[used], weights[used]
    change = np.zeros((n_dim, n_dim + 1))
    for row, free in enumerate(options.free(n_dim)):
        basis = extended[:, free]
        gram = (basis.T * weights[:, row]) @ basis
        target = residuals[:, row] @ basis
        change[row, free] = np.linalg.solve(gram, target) if _is_definite(gram) else np.nan
    return change


def _is_definite(gram: Float64) -> bool:
    scale = np.sqrt(np.diagonal(gram))
    if not scale.all():
        return False
    return bool(np.linalg.eigvalsh(gram / np.outer(scale, scale))[0] > _RANK_TOLERANCE)


def is_supported(counts: GaussianCounts, members: Bools, options: MllrOptions) -> bool:
    """Return whether these codebooks saw enough to tell a transform from noise."""
    n_free = options.free(max(counts.lengths))[0].sum()
    frames = counts.occupancy[members, 0]
    frames = frames + options.prior / frames.size
    n_gaussian = np.minimum(frames, 1).sum()
    return bool(frames.sum() >= _FRAMES_PER_VALUE * n_free and n_gaussian >= 2 * n_free - 1)
