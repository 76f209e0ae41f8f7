"""Maximum likelihood linear regression (MLLR): adapt Gaussian means by linear transforms.

The codebooks are divided into regression classes, and `classes` has the class of each codebook.
In each feature stream, all the means of a class share one matrix and one offset.
"""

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

ONE_CLASS = ".1cls."  # SphinxTrain's name for the map that puts all codebooks in one class
EXCLUDED = -1  # a codebook with any negative class is not adapted

# A transform needs this many frames for each free value in a row, or it would fit the noise.
_FRAMES_PER_VALUE = 25
_UNSEEN_PRECISION = 0.5  # what SphinxTrain uses where training left a variance at zero
_RANK_TOLERANCE = 1e-10  # with a smaller eigenvalue, a correlation matrix counts as singular


class MllrOptions(NamedTuple):
    """Options for estimating an MLLR transform.

    Any part of the transform that is not estimated keeps its value from the identity transform.
    """

    multiply: bool = True  # whether to estimate the matrix
    add: bool = True  # whether to estimate the offset
    diagonal: bool = False  # whether to estimate only the diagonal of the matrix
    # Each class gets this many extra frames at its old means. They draw it towards the identity.
    prior: float = 0
    variance_floor: float = 1e-3

    def free(self, n_dim: int) -> Bools:
        """Return a mask of the entries of an MLLR transform that are to be estimated.

        The shape is (n_dim, n_dim + 1): the matrix, with the offset as a last column.
        """
        matrix = np.eye(n_dim, dtype=bool) if self.diagonal else np.ones((n_dim, n_dim), bool)
        return np.column_stack([matrix & self.multiply, np.full(n_dim, self.add)])


def read_classes(cb2mllr: str, n_codebook: int) -> Int32:
    """Return the MLLR regression class of each codebook.

    `cb2mllr` is the path of a file that maps codebooks to classes, or ".1cls." for a single class.
    """
    if cb2mllr == ONE_CLASS:
        return np.zeros(n_codebook, np.int32)
    _, classes = _read_map(Path(cb2mllr))
    if len(classes) != n_codebook:
        cause = f"maps {len(classes)} codebooks, but the model has {n_codebook}"
        raise InputError(cause, Path(cb2mllr))
    return classes


def count_classes(cb2mllr: str) -> int:
    """Return the number of MLLR regression classes, including any that have no codebook.

    `cb2mllr` is the path of a file that maps codebooks to classes, or ".1cls." for a single class.
    """
    return 1 if cb2mllr == ONE_CLASS else _read_map(Path(cb2mllr))[0]


def _read_map(path: Path) -> tuple[int, Int32]:
    if not path.is_file():
        raise InputError(f"{path} is neither {ONE_CLASS} nor a map of MLLR classes")
    n_class, classes = parameters.read_map(path, minimum=np.iinfo(np.int32).min)
    if n_class > len(classes):
        raise InputError(f"declares {n_class:,} classes for {len(classes)} codebooks", path)
    return n_class, classes


def transform_means(means: Streams, transform: MllrTransform, classes: Ints) -> Streams:
    """Apply an MLLR transform to Gaussian means. The result has the dtype of `means`."""
    ones = np.ones((len(means[0]), len(means), 1))  # a mean is the sum of one frame
    return _transform_sums(means, ones, transform, classes)


def apply_file(means: Streams, path: Path, cb2mllr: str) -> Streams:
    """Return the means adapted by the MLLR transform in the file `path`.

    `cb2mllr` is the path of a file that maps codebooks to regression classes, or ".1cls." for a
    single class.
    """
    classes = read_classes(cb2mllr, len(means[0]))
    return transform_means(means, mllr_file.read(path), classes)


def transform_counts(
    counts: GaussianCounts, transform: MllrTransform, classes: Ints
) -> GaussianCounts:
    """Apply an MLLR transform to Baum-Welch counts.

    Re-estimation from the result gives transformed means, but the same variances as before.
    """
    assert counts.first
    first = _transform_sums(counts.first, counts.occupancy, transform, classes)
    if not counts.second or counts.two_pass:
        return replace(counts, first=first)
    product = "ckd,cke,ck->ckde" if parameters.is_full(counts.second) else "ckd,ckd,ck->ckd"
    per_frame = 1 / np.where(counts.occupancy > 0, counts.occupancy, np.inf).astype(np.float64)
    second = [
        squares
        + np.einsum(product, first[stream], first[stream], per_frame[:, stream])
        - np.einsum(product, counts.first[stream], counts.first[stream], per_frame[:, stream])
        for stream, squares in enumerate(counts.second)
    ]
    return replace(counts, first=first, second=second)


def _transform_sums(
    sums: Streams, occupancy: Floats, transform: MllrTransform, classes: Ints
) -> Streams:
    """Apply an MLLR transform to each Gaussian's sum of frames, as if to every frame in it.

    `occupancy` has the number of frames in each sum.
    """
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
    result = [values.copy() for values in sums]
    for index in np.unique(classes[classes >= 0]):
        members = classes == index
        for stream, values in enumerate(result):
            shift = occupancy[members, stream, :, np.newaxis] * transform.offsets[stream][index]
            with np.errstate(over="ignore"):
                values[members] = values[members] @ transform.matrices[stream][index].T + shift
    if not all(np.isfinite(values).all() for values in result):
        raise InputError("the MLLR transform gives values that are too large to store")
    return result


def inverse(transform: MllrTransform) -> MllrTransform:
    """Return the transform that takes adapted means back to the original ones."""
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
    """Return the transform that maximises the likelihood of the speech that `counts` describe."""
    assert counts.first
    if parameters.is_full(variances):
        variances = [np.diagonal(stream, axis1=2, axis2=3) for stream in variances]
    # Each map is a matrix with the offset as its last column. All start as the identity.
    lengths = parameters.stream_lengths(means)
    maps = [np.tile(np.eye(n_dim, n_dim + 1), (n_class, 1, 1)) for n_dim in lengths]
    for index in np.unique(classes[classes >= 0]):
        members = classes == index
        n_unsolved = 0
        for stream, stream_maps in enumerate(maps):
            change = _change(
                np.concatenate(means[stream][members], dtype=np.float64),
                np.concatenate(variances[stream][members], dtype=np.float64),
                np.concatenate(counts.first[stream][members], dtype=np.float64),
                counts.occupancy[members, stream].ravel(),
                options,
            )
            stream_maps[index] += np.nan_to_num(change)
            n_unsolved += int(np.isnan(change).any(axis=1).sum())
        if n_unsolved:
            message = "class %d saw too few Gaussians: %d rows stay as in the identity"
            log.warning(message, index, n_unsolved)
    offsets = [stream_maps[:, :, -1] for stream_maps in maps]
    matrices = [stream_maps[:, :, :-1] for stream_maps in maps]
    return MllrTransform(matrices, offsets, [np.ones_like(offset) for offset in offsets])


def _change(
    means: Float64, variances: Float64, sums: Float64, occupancy: Floats, options: MllrOptions
) -> Float64:
    """Estimate the MLLR transform of one regression class and stream, minus the identity.

    The result has the shape (n_dim, n_dim + 1), with the offset as a last column. Each row is a
    weighted least-squares fit of the residuals to the extended means (mean, 1). A row that the data
    do not determine is NaN. The arrays given have a row for each Gaussian of the class.
    """
    n_gaussian, n_dim = means.shape
    floored = np.maximum(variances, max(options.variance_floor, parameters.SMALLEST_STORED))
    precisions = np.where(variances > 0, 1 / floored, _UNSEEN_PRECISION)
    weights = occupancy[:, np.newaxis] * precisions
    trained = variances.any(axis=1)
    if options.prior and trained.any():
        # With the median, a few very narrow Gaussians cannot hold the map at the identity.
        weights[trained] += options.prior / trained.sum() * np.median(precisions[trained], axis=0)
    used = weights.any(axis=1)
    residuals = ((sums - occupancy[:, np.newaxis] * means) * precisions)[used]
    extended = np.column_stack([means, np.ones(n_gaussian)])[used]
    weights = weights[used]
    change = np.zeros((n_dim, n_dim + 1))
    for row, free in enumerate(options.free(n_dim)):
        basis = extended[:, free]
        gram = (basis.T * weights[:, row]) @ basis
        target = residuals[:, row] @ basis
        change[row, free] = np.linalg.solve(gram, target) if _is_definite(gram) else np.nan
    return change


def _is_definite(gram: Float64) -> bool:
    """Return whether a Gram matrix is positive definite, whatever the scale of its variables."""
    scale = np.sqrt(np.diagonal(gram))
    if not scale.all():
        return False
    return bool(np.linalg.eigvalsh(gram / np.outer(scale, scale))[0] > _RANK_TOLERANCE)


def is_supported(counts: GaussianCounts, members: Bools, options: MllrOptions) -> bool:
    """Return whether a regression class has enough data for a reliable MLLR transform.

    `members` marks the codebooks of the class.
    """
    n_free = options.free(max(counts.lengths))[0].sum()
    frames = counts.occupancy[members, 0]
    frames = frames + options.prior / frames.size
    n_gaussian = np.minimum(frames, 1).sum()
    return bool(frames.sum() >= _FRAMES_PER_VALUE * n_free and n_gaussian >= 2 * n_free - 1)
