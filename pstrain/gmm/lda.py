"""Estimate feature transforms: LDA, and the MLLT that usually follows it.

Linear discriminant analysis (LDA) finds the directions that best separate classes of frames. The
maximum likelihood linear transform (MLLT) then makes diagonal Gaussians fit those classes better.
The classes, usually HMM states, come from full-covariance counts or from aligned frames.
"""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pstrain import parallel
from pstrain.arrays import Float32, Float64, Int32, Ints
from pstrain.errors import InputError
from pstrain.formats.model.counts import GaussianCounts
from pstrain.frontend.feature_store import Chunk

_NOISE = 1e-5  # the rounding error of a float32 scatter matrix, relative to its diagonal
# A class with fewer frames for each dimension has a poor covariance. It is then smoothed with the
# covariance that is pooled over all classes.
_FRAMES_PER_DIMENSION = 2
_MAX_ITERATIONS = 1000  # of MLLT, in case it does not converge
_MIN_GAIN = 1e-6  # MLLT has converged when the log likelihood per frame rises by less
_HISTORY_STEPS = 10  # past steps from which L-BFGS estimates the curvature
# A factor on the curvature. Without it, a step would be unbounded where all the classes have the
# same ratio between the variances of two dimensions.
_DAMPING = 1.05
_MAX_HALVINGS = 30  # of a step that lowers the likelihood, before MLLT stops


class Classes(NamedTuple):
    """The size, mean and scatter matrix of each class of frames."""

    sizes: Float64  # (n_class,), in frames
    means: Float64  # (n_class, n_dim)
    scatters: Float64  # (n_class, n_dim, n_dim): summed outer products about the mean


def classes_of(counts: GaussianCounts) -> Classes:
    """Return the class statistics for LDA or MLLT from Baum-Welch counts.

    Each Gaussian that had frames is one class. The counts must have full covariances and one
    feature stream.
    """
    assert counts.first and counts.second
    seen = counts.occupancy[:, 0] > 0
    sizes = np.asarray(counts.occupancy[:, 0][seen], np.float64)
    sums = np.asarray(counts.first[0][seen], np.float64)
    scatters = np.asarray(counts.second[0][seen], np.float64)
    means = sums / sizes[:, np.newaxis]
    if not counts.two_pass:
        scatters -= sums[:, :, np.newaxis] * means[:, np.newaxis]
    return Classes(sizes, means, (scatters + scatters.mT) / 2)


def lda(classes: Classes) -> Float64:
    """Return the LDA matrix, (n_dim, n_dim).

    Each row is a direction of unit length. The rows that best separate the classes come first.
    """
    if len(classes.sizes) < 2:
        raise InputError("LDA needs frames from at least two states")
    spread = classes.means - np.average(classes.means, axis=0, weights=classes.sizes)
    within = classes.scatters.sum(axis=0)
    total = within + (spread.T * classes.sizes) @ spread
    scale = np.sqrt(_positive_diagonal(total))
    values, vectors = np.linalg.eigh(within / np.outer(scale, scale))
    whitening = (vectors / np.sqrt(np.maximum(values, _NOISE))).T / scale
    # After whitening, the total scatter has the same eigenvectors as the between-class scatter.
    # It is used because it also ranks last any direction in which the frames do not vary at all.
    _, directions = np.linalg.eigh(whitening @ total @ whitening.T)
    return _normalised_rows(directions.T[::-1] @ whitening)


def with_nuisances(classes: Classes, directions: Float64, ratios: Float64) -> Classes:
    """Add within-class variance along `directions`, so that LDA avoids those directions.

    In the returned class statistics, the scatter matrices are summed into one. The standard
    deviation that is added along direction i is `ratios[i]` times the present within-class standard
    deviation along it.
    """
    within = classes.scatters.sum(axis=0)
    units = directions / np.linalg.norm(directions, axis=1, keepdims=True).clip(1e-30)
    added = np.square(ratios) * ((units @ within) * units).sum(axis=1)
    return classes._replace(scatters=(within + (units.T * added) @ units)[np.newaxis])


def whitening_lda(classes: Classes, n_row: int, ridge: float) -> Float64:
    """Return the best `n_row` directions of LDA, scaled to a within-class variance of 1.

    `ridge` is a share of the mean within-class variance, which is added to every dimension. It
    keeps LDA away from directions that separate the classes only in the training frames.
    """
    within = classes.scatters.sum(axis=0)
    within[np.diag_indices_from(within)] += ridge * _positive_diagonal(within).mean()
    rows = lda(classes._replace(scatters=within[np.newaxis]))[:n_row]
    variances = ((rows @ within) * rows).sum(axis=1) / classes.sizes.sum()
    return np.asarray(rows / np.sqrt(variances)[:, np.newaxis])


def decorrelation(classes: Classes) -> Float64:
    """Return a square matrix that is LDA followed by MLLT, with within-class variances of 1."""
    first = whitening_lda(classes, classes.means.shape[1], ridge=0)
    whitened = Classes(classes.sizes, classes.means @ first.T, first @ classes.scatters @ first.T)
    return mllt(whitened) @ first  # MLLT's rows have unit length, so the variances stay 1


def stretched(labels: Int32, n_frame: int) -> Int32:
    """Return the labels of an utterance for a version of it that has `n_frame` frames.

    Each new frame takes the label of the original frame in which its centre falls.
    """
    return np.asarray(labels[(2 * np.arange(n_frame) + 1) * len(labels) // max(1, 2 * n_frame)])


def _positive_diagonal(scatter: Float64) -> Float64:
    """Return the diagonal of `scatter`, with 1 in place of any value that is not positive."""
    return np.where(np.diagonal(scatter) > 0, np.diagonal(scatter), 1)


def _normalised_rows(matrix: Float64) -> Float64:
    """Scale each row to unit length, with the sign that makes its largest entry positive.

    The largest entry is the one with the largest absolute value.
    """
    largest = np.take_along_axis(matrix, abs(matrix).argmax(axis=1, keepdims=True), axis=1)
    return np.asarray(matrix * np.sign(largest) / np.linalg.norm(matrix, axis=1, keepdims=True))


def mllt(classes: Classes) -> Float64:
    """Return the MLLT matrix A, after which diagonal Gaussians fit the classes best.

    A is (n_dim, n_dim), with rows of unit length. It is found by L-BFGS. Each step replaces A by (I
    + E) A, for a small matrix E. The first estimate of the curvature assumes that every covariance
    is already diagonal.
    """
    likelihood = _Likelihood(classes)
    point = likelihood.at(np.eye(classes.means.shape[1]))
    history: deque[tuple[Float64, Float64]] = deque(maxlen=_HISTORY_STEPS)
    for _ in range(_MAX_ITERATIONS):
        step = _quasi_newton_step(point, history)
        for _ in range(_MAX_HALVINGS):
            reached = likelihood.at(point.matrix + step @ point.matrix)
            if reached.value >= point.value:
                break
            step /= 2
        else:
            break
        change = point.gradient - reached.gradient
        if np.vdot(step, change) > 0:  # L-BFGS can only use a step along which the slope fell
            history.append((step, change))
        gain = reached.value - point.value
        point = reached
        if gain < _MIN_GAIN:
            break
    return _normalised_rows(point.matrix)


class _Point(NamedTuple):
    """A candidate MLLT matrix A, with its log likelihood and the derivatives there."""

    matrix: Float64
    value: float  # ln |det A| - 1/2 sum of share * ln diag(A C A'), over the classes
    gradient: Float64  # with respect to E
    curvature: Float64  # for each value of E; the cross term of E[a, b] and E[b, a] is always 1


class _Likelihood:
    """The log likelihood per frame that MLLT maximises, as a function of the matrix."""

    def __init__(self, classes: Classes) -> None:
        self._shares = classes.sizes / classes.sizes.sum()
        covariances = _regularised_covariances(classes)
        # The covariances lie side by side, (n_dim, n_class * n_dim), so that one matrix product
        # transforms them all. That product takes nearly all the time.
        self._covariances = np.concatenate(list(covariances), axis=1, dtype=np.float32)
        self._products = np.empty_like(self._covariances)

    def at(self, matrix: Float64) -> _Point:
        n_dim = len(matrix)
        rows = matrix.astype(np.float32)
        products = np.matmul(rows, self._covariances, out=self._products).reshape(n_dim, -1, n_dim)
        variances = (products @ rows[:, :, np.newaxis])[:, :, 0].astype(np.float64)
        weights = self._shares / variances  # (n_dim, n_class)
        log_determinant = np.linalg.slogdet(rows.astype(np.float64)).logabsdet
        value = log_determinant - (np.log(variances) @ self._shares).sum() / 2
        weighted_products = (weights[:, np.newaxis].astype(np.float32) @ products)[:, 0]
        gradient = np.eye(n_dim) - weighted_products @ rows.T
        curvature = weights @ variances.T
        return _Point(matrix, value, gradient, curvature)


def _regularised_covariances(classes: Classes) -> Float64:
    """Return each class's covariance, smoothed so that it is not singular.

    With a singular covariance, the likelihood could grow without bound.
    """
    n_dim = classes.means.shape[1]
    pooled = classes.scatters.sum(axis=0) / classes.sizes.sum()
    sizes = classes.sizes[:, np.newaxis, np.newaxis]
    borrowed = np.maximum(_FRAMES_PER_DIMENSION * n_dim - sizes, 0)
    covariances = (classes.scatters + borrowed * pooled) / (sizes + borrowed)
    diagonals = np.einsum("cii->ci", covariances)
    diagonals += 10 * _NOISE * (diagonals + _positive_diagonal(pooled))
    try:
        np.linalg.cholesky(covariances)
    except np.linalg.LinAlgError:
        raise InputError("the counts imply a negative variance") from None
    return np.asarray(covariances)


def _quasi_newton_step(point: _Point, history: Sequence[tuple[Float64, Float64]]) -> Float64:
    """Return the next step in the search for the MLLT matrix, by L-BFGS's two-loop recursion.

    The step is a matrix E, which changes the MLLT matrix A to (I + E) A. `history` has the recent
    steps, each with the change of gradient that it caused.
    """
    step = point.gradient.copy()
    shares = []
    for past, change in reversed(history):
        shares.append(np.vdot(past, step) / np.vdot(past, change))
        step -= shares[-1] * change
    curvature = _DAMPING * point.curvature
    step = (curvature.T * step - step.T) / (curvature * curvature.T - 1)
    for (past, change), share in zip(history, reversed(shares), strict=True):
        step += (share - np.vdot(change, step) / np.vdot(past, change)) * past
    return step


def of_labelled(
    chunks: Sequence[Chunk], labels_of: Callable[[Chunk], Int32], n_threads: int, *, pooled: bool
) -> Classes:
    """Return the statistics of each class of frames in an aligned corpus.

    `labels_of` gives the class of every frame in a chunk of utterances. If `pooled` is true, the
    scatter matrices of all classes are summed into one, which is all that LDA needs.
    """

    def of_chunk(chunk: Chunk) -> PartialClasses:
        return of_frames(chunk.new_features(), labels_of(chunk), pooled=pooled)

    if not chunks:
        raise InputError("there are no utterances")
    n_dim = sum(chunks[0].settings.lengths)
    return merged(parallel.ordered_map(of_chunk, chunks, n_threads), n_dim, pooled=pooled)


class PartialClasses(NamedTuple):
    """The statistics of the classes that occur in one part of a corpus."""

    labels: Int32
    sizes: Ints
    means: Float32
    scatters: Float32  # one for each class, or their sum alone


def of_frames(frames: Float32, labels: Int32, *, pooled: bool) -> PartialClasses:
    """Return the statistics of frames, (n_frame, n_dim), whose classes are in `labels`."""
    order = np.argsort(labels, kind="stable")
    present, firsts, sizes = np.unique(labels[order], return_index=True, return_counts=True)
    frames = frames.take(order, axis=0)
    n_dim = frames.shape[1]
    means = np.empty((len(present), n_dim), np.float32)
    scatters = np.empty((1 if pooled else len(present), n_dim, n_dim), np.float32)
    ones = np.ones(sizes.max(), np.float32)
    for index, (first, size) in enumerate(zip(firsts.tolist(), sizes.tolist(), strict=True)):
        group = frames[first : first + size]
        means[index] = ones[:size] @ group / size
        group -= means[index]  # now float32 products are accurate enough
        if not pooled:
            np.matmul(group.T, group, out=scatters[index])
    if pooled:
        np.matmul(frames.T, frames, out=scatters[0])
    return PartialClasses(present, sizes, means, scatters)


def merged(parts: Iterable[PartialClasses], n_dim: int, *, pooled: bool) -> Classes:
    """Return the class statistics of a whole corpus, from those of its parts."""
    sizes = np.zeros(1)
    means = np.zeros((1, n_dim))
    scatters = np.zeros((1, n_dim, n_dim))
    for present, n_new, new_means, new in parts:
        n_class = max(len(sizes), present[-1] + 1)
        sizes = _grown(sizes, n_class)
        means = _grown(means, n_class)
        # Merge this part into the totals. The shift between the two means adds to the scatter.
        n_old = sizes[present]
        shifts = new_means - means[present]
        sizes[present] += n_new
        means[present] += shifts * (n_new / sizes[present])[:, np.newaxis]
        shifts *= np.sqrt(n_old * n_new / sizes[present])[:, np.newaxis]
        if pooled:
            scatters += new + shifts.T @ shifts
        else:
            scatters = _grown(scatters, n_class)
            for label, scatter, shift in zip(present.tolist(), new, shifts, strict=True):
                scatters[label] += scatter + np.outer(shift, shift)
    seen = sizes > 0
    return Classes(sizes[seen], means[seen], scatters if pooled else scatters[seen])


def _grown(values: Float64, n_row: int) -> Float64:
    """Return `values` with rows of zeros added to make `n_row` rows."""
    if n_row == len(values):
        return values
    return np.concatenate([values, np.zeros((n_row - len(values), *values.shape[1:]))])
