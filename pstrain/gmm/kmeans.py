"""Cluster feature frames by k-means, to give a mixture of Gaussians its first values.

The first centres are either frames chosen at random, or come from splitting one cluster at a time.
"""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pstrain import parallel
from pstrain.arrays import Float32, Float64, Floats, Int32, Ints
from pstrain.errors import InputError
from pstrain.kernels.kmeans import BLOCK, reassign

log = logging.getLogger(__name__)

# Blocks of frames in one thread's task. The number is fixed, so that the sums are added in the
# same order whatever the number of threads.
_CHUNK_BLOCKS = 512
# Attempts to find centres that leave no cluster empty. Repeated frames may make that impossible.
_MAX_DRAWS = 100
# The most frames used to estimate the mean. A rough mean is enough to keep the values small.
_MEAN_SAMPLE_FRAMES = 1000


class KMeansOptions(NamedTuple):
    """When k-means stops iterating, and how many threads it uses."""

    min_ratio: float = 0.01  # stop when the squared error falls by no more than this share
    max_iterations: int = 100
    n_threads: int = 1


class Clusters(NamedTuple):
    """The result of k-means: the centres, and the cluster of each frame."""

    centres: Float64  # (n_cluster, n_dim)
    labels: Int32  # (n_frame,)
    sizes: Ints  # (n_cluster,)
    scatter: Float64  # (n_cluster, n_dim): summed squared distances from the centre

    @property
    def error(self) -> float:
        """The sum of the squared distances from every frame to its cluster's centre."""
        return float(self.scatter.sum())


class Points:
    """Feature frames, stored in blocks of the fixed size that the compiled k-means needs.

    The mean is subtracted from the frames, because float32 products of small values are more
    accurate.
    """

    def __init__(self, frames: Float32) -> None:
        n_frame, n_dim = frames.shape
        self.frames = frames
        sample = frames[:: 1 + n_frame // _MEAN_SAMPLE_FRAMES]
        self._origin = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
        n_whole, n_left = divmod(n_frame, BLOCK)
        n_block = n_whole + 1 if n_left else n_whole
        self._blocks = np.zeros((n_block, n_dim, BLOCK), np.float32)
        whole = frames[: n_whole * BLOCK].reshape(n_whole, BLOCK, n_dim)
        self._blocks[:n_whole] = whole.transpose(0, 2, 1)
        self._blocks[n_whole:, :, :n_left] = frames[n_whole * BLOCK :].T
        self._blocks -= np.repeat(self._origin[:, np.newaxis], BLOCK, axis=1)

    def lloyd(self, seeds: Floats, options: KMeansOptions) -> Clusters:
        """Run Lloyd's k-means algorithm from the first centres `seeds`, (n_cluster, n_dim).

        The iteration stops early if a cluster becomes empty, so the caller must check the sizes.
        """
        centres = (seeds - self._origin).astype(np.float64)
        labels = np.full(len(self.frames), -1, np.int32)
        sizes = np.zeros(len(seeds), np.int64)
        moments = np.zeros((*seeds.shape, 2))
        sums = moments[..., 0]
        squares = moments[..., 1]
        error = 0.0
        for iteration in range(options.max_iterations + 1):
            if iteration:
                centres = sums / sizes[:, np.newaxis]
            for moved, moved_moments in self._reassign(centres, labels, options.n_threads):
                sizes += moved
                moments += moved_moments
            scatter = np.maximum(squares + centres * (sizes[:, np.newaxis] * centres - 2 * sums), 0)
            previous = error
            error = scatter.sum()
            has_converged = iteration > 0 and previous - error <= options.min_ratio * previous
            if has_converged or not sizes.all():
                break
        return Clusters(centres + self._origin, labels, sizes, scatter)

    def _reassign(
        self, centres: Float64, labels: Int32, n_threads: int
    ) -> Iterator[tuple[Ints, Float64]]:
        """Assign each frame to the cluster with the nearest centre, in `labels`, in place.

        For each chunk of frames, yield the change in each cluster's size, and in its sum of frames
        and sum of squares.
        """
        rounded = np.ascontiguousarray(centres, np.float32)
        half_norms = (np.square(centres).sum(axis=1) / 2).astype(np.float32)

        def work(first: int) -> tuple[Ints, Float64]:
            last = first + _CHUNK_BLOCKS
            sizes = np.zeros(len(centres), np.int64)
            moments = np.zeros((*centres.shape, 2))
            chunk_labels = labels[first * BLOCK : last * BLOCK]
            reassign(self._blocks[first:last], rounded, half_norms, chunk_labels, sizes, moments)
            return sizes, moments

        chunks = range(0, len(self._blocks), _CHUNK_BLOCKS)
        return parallel.ordered_map(work, chunks, min(n_threads, len(chunks)))


def drand48() -> Iterator[float]:
    """Yield the random numbers that C's `drand48` gives when it has not been seeded.

    SphinxTrain chooses its first centres with these numbers.
    """
    state = 0
    while True:
        state = (25214903917 * state + 11) % 2**48
        yield state / 2**48


def from_random_seeds(
    frames: Float32, n_cluster: int, n_trial: int, random: Iterator[float], options: KMeansOptions
) -> Clusters:
    """Run k-means `n_trial` times, and return the clusters with the least squared error.

    Each trial takes randomly chosen frames as its first centres. `random` yields numbers from 0 to
    1. If a cluster becomes empty, the trial starts again with other frames as centres.
    """
    _check_enough(frames, n_cluster)
    points = Points(frames)

    def trial() -> Clusters | None:
        for _ in range(_MAX_DRAWS):
            places = np.fromiter(random, np.float32, n_cluster) * np.float32(len(frames))
            chosen = places.astype(np.intp).clip(max=len(frames) - 1)
            clusters = points.lloyd(frames[chosen], options)
            if clusters.sizes.all():
                return clusters
        return None

    trials = filter(None, (trial() for _ in range(n_trial)))
    best = min(trials, key=lambda clusters: clusters.error, default=None)
    if best is not None:
        return best
    log.warning("random seeds always left a cluster empty, so clusters are split instead")
    return by_splitting(frames, n_cluster, options)


def by_splitting(frames: Float32, n_cluster: int, options: KMeansOptions) -> Clusters:
    """Cluster the frames: split the largest cluster, run k-means, and repeat.

    This starts with one cluster, and stops when there are `n_cluster`.
    """
    _check_enough(frames, n_cluster)
    points = Points(frames)
    centres = frames.mean(axis=0, dtype=np.float64, keepdims=True)
    for _ in range(n_cluster + _MAX_DRAWS):
        clusters = points.lloyd(centres, options)
        if np.count_nonzero(clusters.sizes) == n_cluster:
            return clusters
        centres = _split_one(frames, clusters, options)
        if centres is None:
            break
    raise InputError(f"too few of the frames differ to make {n_cluster} clusters")


def _split_one(frames: Float32, clusters: Clusters, options: KMeansOptions) -> Float64 | None:
    """Split the largest cluster whose frames are not all equal, and return all the centres.

    Empty clusters are dropped. The result is None if no cluster can be split.
    """
    used = np.flatnonzero(clusters.sizes)
    for index in used[np.argsort(-clusters.sizes[used], kind="stable")]:
        members = frames[clusters.labels == index]
        if (members != members[0]).any():
            halves = Points(members).lloyd(farthest_pair(members), options).centres
            return np.vstack([clusters.centres[used[used != index]], halves])
    return None


def farthest_pair(frames: Float32) -> Float32:
    """Return the two frames that lie farthest apart, as (2, n_dim).

    The distance between two frames is at most the sum of their distances from the mean. So only the
    frames that lie far from the mean need to be compared.
    """
    radii = np.linalg.norm(frames - frames.mean(axis=0), axis=1)
    order = np.argsort(-radii, kind="stable")
    frames = frames[order]
    radii = radii[order]
    widest = 0.0
    pair = [0, len(frames) - 1]
    for index, radius in enumerate(radii):
        partners = frames[index : np.count_nonzero(radii >= widest - radius)]
        if not len(partners):
            break
        distances = np.linalg.norm(partners - frames[index], axis=1)
        if distances.max() > widest:
            widest = distances.max()
            pair = [index, index + int(distances.argmax())]
    return frames[pair]


def _check_enough(frames: Float32, n_cluster: int) -> None:
    if len(frames) < n_cluster:
        raise InputError(f"{len(frames)} frames are too few for {n_cluster} clusters")
