"""Maximum likelihood linear regression: move every mean of a class by one affine map."""

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pstrain.arrays import Bools, Float64, Floats, Int32, Ints, Streams
from pstrain.errors import InputError
from pstrain.formats import parameters
from pstrain.formats.mllr import Transform

logger = logging.getLogger(__name__)

ONE_CLASS = ".1cls."
EXCLUDED = -1  # any negative class leaves a codebook alone

# Less than this for each free value in a row of the transform, and it follows the noise.
FRAMES_PER_VALUE = 25
_UNSEEN_PRECISION = 0.5  # stock's stand-in where training left a variance at zero
_RANK_TOLERANCE = 1e-10


class Form(NamedTuple):
    """Which values of the transform are estimated. The others stay as in the identity."""

    multiply: bool = True
    add: bool = True
    diagonal: bool = False

    def free(self, n_dim: int) -> Bools:
        """(n_dim, n_dim + 1): the matrix, with the offset as a last column."""
        matrix = np.eye(n_dim, dtype=bool) if self.diagonal else np.ones((n_dim, n_dim), bool)
        return np.column_stack([matrix & self.multiply, np.full(n_dim, self.add)])


def read_classes(cb2mllr: str, n_codebook: int) -> Int32:
    """Return each codebook's class, for ".1cls." or a map file."""
    if cb2mllr == ONE_CLASS:
        return np.zeros(n_codebook, np.int32)
    path = Path(cb2mllr)
    if not path.is_file():
        raise InputError(f"{cb2mllr} is neither {ONE_CLASS} nor a map of MLLR classes")
    _, classes = parameters.read_map(path, least=np.iinfo(np.int32).min)
    if len(classes) != n_codebook:
        raise InputError(f"maps {len(classes)} codebooks, but the model has {n_codebook}", path)
    return classes


def count_classes(cb2mllr: str) -> int:
    """Return the number of classes that a map declares; some may have no codebook."""
    if cb2mllr == ONE_CLASS:
        return 1
    return parameters.read_map(Path(cb2mllr), least=np.iinfo(np.int32).min)[0]


def transform_means(means: Streams, transform: Transform, classes: Ints) -> Streams:
    """Return the adapted means, in the precision of the given ones."""
    ones = np.ones((len(means[0]), len(means), 1))
    return transform_sums(means, ones, transform, classes)


def transform_sums(
    sums: Streams, occupancy: Floats, transform: Transform, classes: Ints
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


def inverse(transform: Transform) -> Transform:
    if any((np.linalg.matrix_rank(stack) < stack.shape[1]).any() for stack in transform.matrices):
        raise InputError("the MLLR transform is singular, so it has no inverse")
    matrices = [np.linalg.inv(stack).astype(np.float64) for stack in transform.matrices]
    offsets = [
        -np.einsum("cij,cj->ci", stack, offset)
        for stack, offset in zip(matrices, transform.offsets, strict=True)
    ]
    return Transform(matrices, offsets, [np.ones_like(offset) for offset in offsets])


def precisions(variances: Streams, floor: float) -> Streams:
    """Return the weight of each Gaussian's dimensions; full covariances give their diagonals."""
    if parameters.is_full(variances):
        variances = [np.diagonal(stream, axis1=2, axis2=3) for stream in variances]
    floor = max(floor, parameters.SMALLEST_STORED)
    return [
        np.where(stream > 0, 1 / np.maximum(stream, floor, dtype=np.float64), _UNSEEN_PRECISION)
        for stream in variances
    ]


def solve(
    means: Streams,
    precision: Streams,
    occupancy: Floats,
    sums: Streams,
    classes: Ints,
    n_class: int = 1,
    form: Form = Form(),  # noqa: B008 (immutable)
    prior: float = 0,
) -> Transform:
    """Return the transform under which the frames that gave `occupancy` and `sums` are likeliest.

    `prior` is a number of imagined frames, spread evenly over each class's Gaussians, that lie at
    the unadapted means. They draw the transform towards the identity.
    """
    matrices, offsets = [], []
    for f, n_dim in enumerate(parameters.stream_lengths(means)):
        maps = np.tile(np.eye(n_dim, n_dim + 1), (n_class, 1, 1))
        for index in np.unique(classes[classes >= 0]):
            members = classes == index
            gaussians = (s[f][members].reshape(-1, n_dim) for s in (means, precision, sums))
            change, n_open = _change(*gaussians, occupancy[members, f].ravel(), form, prior)
            maps[index] += change
            if n_open:
                logger.warning(
                    f"class {index}, stream {f}: too few Gaussians were seen to determine "
                    f"{n_open} of the {n_dim} rows, which stay as in the identity"
                )
        matrices.append(maps[:, :, :-1])
        offsets.append(maps[:, :, -1])
    return Transform(matrices, offsets, [np.ones_like(offset) for offset in offsets])


def _change(
    means: Floats,
    precision: Floats,
    sums: Floats,
    occupancy: Floats,
    form: Form,
    prior: float,
) -> tuple[Float64, int]:
    """Return one map's difference from the identity, and how many rows the data leave open.

    Each row is a weighted least-squares fit of the residuals to the extended means (mean, 1).
    """
    n_gaussian, n_dim = means.shape
    frames = occupancy + prior / n_gaussian
    used = frames > 0
    extended = np.column_stack([means[used], np.ones(used.sum())])
    weights = frames[used, np.newaxis] * precision[used]
    residuals = (sums[used] - occupancy[used, np.newaxis] * extended[:, :-1]) * precision[used]
    change, n_open = np.zeros((n_dim, n_dim + 1)), 0
    for row, free in enumerate(form.free(n_dim)):
        basis = extended[:, free]
        gram = (basis.T * weights[:, row]) @ basis
        if _is_definite(gram):
            change[row, free] = np.linalg.solve(gram, residuals[:, row] @ basis)
        else:
            n_open += 1
    return change, n_open


def _is_definite(gram: Float64) -> bool:
    scale = np.sqrt(np.diagonal(gram))
    if not scale.all():
        return False
    return bool(np.linalg.eigvalsh(gram / np.outer(scale, scale))[0] > _RANK_TOLERANCE)


def frames_needed(n_dim: int, form: Form) -> int:
    """Return about how many frames a class needs for a transform of this form to be sound."""
    return FRAMES_PER_VALUE * int(form.free(n_dim)[0].sum())
