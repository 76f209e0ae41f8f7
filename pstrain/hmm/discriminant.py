"""Feature transforms from full-covariance counts: LDA, and MLLT to follow it.

Every Gaussian that saw data is a class. The usual model has one Gaussian for each state.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pstrain import parallel
from pstrain.arrays import Float32, Float64, Int32, Ints
from pstrain.errors import InputError
from pstrain.formats.counts import GaussianCounts
from pstrain.frontend.feature_store import Chunk

_NOISE = 1e-5  # of a scatter matrix stored in float32, relative to its diagonal
_FRAMES_PER_DIMENSION = 2  # a class with fewer borrows the rest from the pooled covariance
_MAX_ITERATIONS = 1000
_MIN_GAIN = 1e-6  # in log likelihood per frame
_HISTORY_STEPS = 10
_DAMPING = 1.05  # keeps steps short between directions in which the classes vary alike
_MAX_HALVINGS = 30


class Classes(NamedTuple):
    sizes: Float64  # (n_class,), in frames
    means: Float64  # (n_class, n_dim)
    scatters: Float64  # (n_class, n_dim, n_dim): summed outer products about the mean


def classes_of(counts: GaussianCounts) -> Classes:
    """Return the classes in full-covariance counts of one stream."""
    assert counts.first and counts.second
    seen = counts.occupancy[:, 0] > 0
    sizes, sums, scatters = (
        np.asarray(array[seen], np.float64)
        for array in (counts.occupancy[:, 0], counts.first[0], counts.second[0])
    )
    means = sums / sizes[:, np.newaxis]
    if not counts.two_pass:
        scatters -= sums[:, :, np.newaxis] * means[:, np.newaxis]
    return Classes(sizes, means, (scatters + scatters.mT) / 2)


def lda(classes: Classes) -> Float64:
    """Return (n_dim, n_dim): unit rows, those that best separate the classes first."""
    if len(classes.sizes) < 2:
        raise InputError("LDA needs frames from at least two states")
    spread = classes.means - np.average(classes.means, axis=0, weights=classes.sizes)
    within = classes.scatters.sum(axis=0)
    total = within + (spread.T * classes.sizes) @ spread
    scale = np.sqrt(_positive_diagonal(total))
    values, vectors = np.linalg.eigh(within / np.outer(scale, scale))
    whitening = (vectors / np.sqrt(np.maximum(values, _NOISE))).T / scale
    # The total scatter has the same eigenvectors here as that between the classes, and it also
    # ranks last any direction in which the frames do not vary at all.
    _, directions = np.linalg.eigh(whitening @ total @ whitening.T)
    return _normalised_rows(directions.T[::-1] @ whitening)


def with_nuisances(classes: Classes, directions: Float64, ratios: Float64) -> Classes:
    """Pool the scatters, and add so many times their spread along each of some directions."""
    within = classes.scatters.sum(axis=0)
    units = directions / np.linalg.norm(directions, axis=1, keepdims=True).clip(1e-30)
    added = np.square(ratios) * ((units @ within) * units).sum(axis=1)
    return classes._replace(scatters=(within + (units.T * added) @ units)[np.newaxis])


def _positive_diagonal(scatter: Float64) -> Float64:
    return np.where(np.diagonal(scatter) > 0, np.diagonal(scatter), 1)


def _normalised_rows(matrix: Float64) -> Float64:
    """Give each row unit length, and make its largest value positive."""
    largest = np.take_along_axis(matrix, abs(matrix).argmax(axis=1, keepdims=True), axis=1)
    return np.asarray(matrix * np.sign(largest) / np.linalg.norm(matrix, axis=1, keepdims=True))


def mllt(classes: Classes) -> Float64:
    """Return the square matrix, with unit rows, after which diagonal Gaussians fit best.

    This is L-BFGS over steps A <- (I + E) A, starting from the curvature that the likelihood
    would have if every covariance were already diagonal.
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
        if np.vdot(step, change := point.gradient - reached.gradient) > 0:
            history.append((step, change))
        gain, point = reached.value - point.value, reached
        if gain < _MIN_GAIN:
            break
    return _normalised_rows(point.matrix)


class _Point(NamedTuple):
    matrix: Float64
    value: float  # ln |det A| - 1/2 sum of share * ln diag(A C A'), over the classes
    gradient: Float64  # with respect to E
    curvature: Float64  # along each value of E; between E[a, b] and E[b, a] it is 1


class _Likelihood:
    def __init__(self, classes: Classes) -> None:
        self._shares = classes.sizes / classes.sizes.sum()
        covariances = _regularised_covariances(classes)
        # (n_dim, n_class * n_dim), so that one product, nearly all the work, transforms them all
        self._covariances = np.concatenate(list(covariances), axis=1, dtype=np.float32)
        self._products = np.empty_like(self._covariances)

    def at(self, matrix: Float64) -> _Point:
        n_dim, rows = len(matrix), matrix.astype(np.float32)
        products = np.matmul(rows, self._covariances, out=self._products).reshape(n_dim, -1, n_dim)
        variances = (products @ rows[:, :, np.newaxis])[:, :, 0].astype(np.float64)
        weights = self._shares / variances  # (n_dim, n_class)
        return _Point(
            matrix,
            np.linalg.slogdet(rows.astype(np.float64)).logabsdet
            - (np.log(variances) @ self._shares).sum() / 2,
            np.eye(n_dim) - (weights[:, np.newaxis].astype(np.float32) @ products)[:, 0] @ rows.T,
            weights @ variances.T,
        )


def _regularised_covariances(classes: Classes) -> Float64:
    """Return nonsingular covariances, without which the likelihood could grow without bound."""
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
    step, shares = point.gradient.copy(), []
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
    """Return each class's statistics. If `pooled`, as for LDA, the scatters are summed into one."""

    def sum_chunk(chunk: Chunk) -> tuple[Int32, Ints, Float32, Float32]:
        labels = labels_of(chunk)
        order = np.argsort(labels, kind="stable")
        present, firsts, sizes = np.unique(labels[order], return_index=True, return_counts=True)
        frames = chunk.features()[order]
        means = np.empty((len(present), frames.shape[1]), np.float32)
        groups = np.split(frames, firsts[1:])
        for mean, group in zip(means, groups, strict=True):
            group -= np.mean(group, axis=0, out=mean)  # float32 is exact enough about the mean
        scatters = [frames.T @ frames] if pooled else [group.T @ group for group in groups]
        return present, sizes, means, np.array(scatters)

    if not chunks:
        raise InputError("there are no utterances")
    n_dim = sum(chunks[0].settings.lengths)
    sizes, means, scatters = np.zeros(1), np.zeros((1, n_dim)), np.zeros((1, n_dim, n_dim))
    for present, n_new, new_means, new in parallel.ordered_map(sum_chunk, chunks, n_threads):
        n_class = max(len(sizes), present[-1] + 1)
        sizes, means = _grown(sizes, n_class), _grown(means, n_class)
        n_old, shifts = sizes[present], new_means - means[present]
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
    if n_row == len(values):
        return values
    return np.concatenate([values, np.zeros((n_row - len(values), *values.shape[1:]))])
