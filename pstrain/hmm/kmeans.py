"""Cluster frames by k-means, from random seeds or by splitting."""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pstrain import parallel
from pstrain.arrays import Float32, Float64, Floats, Int32, Ints
from pstrain.errors import InputError
from pstrain.kernels.kmeans import BLOCK, reassign

log = logging.getLogger(__name__)

_CHUNK_BLOCKS = 512  # fixed, so that the order of additions does not depend on the threads
_MAX_DRAWS = 100


class KMeansOptions(NamedTuple):
    min_ratio: float = 0.01  # stop when the squared error falls by no more than this share
    max_iterations: int = 100
    n_threads: int = 1


class Clusters(NamedTuple):
    centres: Float64  # (n_cluster, n_dim)
    labels: Int32  # (n_frame,)
    sizes: Ints  # (n_cluster,)
    scatter: Float64  # (n_cluster, n_dim): summed squared distances from the centre

    @property
    def error(self) -> float:
        return float(self.scatter.sum())


class Points:
    """Frames laid out for the kernel, and moved to the origin to keep its products accurate."""

    def __init__(self, frames: Float32) -> None:
        n_frame, n_dim = frames.shape
        self.frames = frames
        self._origin = frames[:: 1 + n_frame // 1000].mean(axis=0, dtype=np.float64)
        self._origin = self._origin.astype(np.float32)
        n_whole, n_left = divmod(n_frame, BLOCK)
        self._blocks = np.zeros((n_whole + bool(n_left), n_dim, BLOCK), np.float32)
        whole = frames[: n_whole * BLOCK].reshape(n_whole, BLOCK, n_dim)
        self._blocks[:n_whole] = whole.transpose(0, 2, 1)
        self._blocks[n_whole:, :, :n_left] = frames[n_whole * BLOCK :].T
        self._blocks -= np.repeat(self._origin[:, np.newaxis], BLOCK, axis=1)

    def lloyd(self, seeds: Floats, options: KMeansOptions) -> Clusters:
        """Run Lloyd's iteration from the seeds. It stops early if a cluster turns empty."""
        centres = (seeds - self._origin).astype(np.float64)
        labels = np.full(len(self.frames), -1, np.int32)
        sizes, moments = np.zeros(len(seeds), np.int64), np.zeros((*seeds.shape, 2))
        sums, squares = moments[..., 0], moments[..., 1]
        error = 0.0
        for iteration in range(options.max_iterations + 1):
            if iteration:
                centres = sums / sizes[:, np.newaxis]
            for moved, moved_moments in self._reassign(centres, labels, options.n_threads):
                sizes += moved
                moments += moved_moments
            scatter = np.maximum(squares + centres * (sizes[:, np.newaxis] * centres - 2 * sums), 0)
            previous, error = error, scatter.sum()
            if not sizes.all() or (iteration and previous - error <= options.min_ratio * previous):
                break
        return Clusters(centres + self._origin, labels, sizes, scatter)

    def _reassign(
        self, centres: Float64, labels: Int32, n_threads: int
    ) -> Iterator[tuple[Ints, Float64]]:
        rounded = np.ascontiguousarray(centres, np.float32)
        half_norms = (np.square(centres).sum(axis=1) / 2).astype(np.float32)

        def work(first: int) -> tuple[Ints, Float64]:
            last = first + _CHUNK_BLOCKS
            sizes, moments = np.zeros(len(centres), np.int64), np.zeros((*centres.shape, 2))
            own_labels = labels[first * BLOCK : last * BLOCK]
            reassign(self._blocks[first:last], rounded, half_norms, own_labels, sizes, moments)
            return sizes, moments

        chunks = range(0, len(self._blocks), _CHUNK_BLOCKS)
        return parallel.ordered_map(work, chunks, min(n_threads, len(chunks)))


def drand48() -> Iterator[float]:
    """Yield the numbers of an unseeded drand48, from which stock takes its seeds."""
    state = 0
    while True:
        state = (25214903917 * state + 11) % 2**48
        yield state / 2**48


def from_random_seeds(
    frames: Float32, n_cluster: int, n_trial: int, random: Iterator[float], options: KMeansOptions
) -> Clusters:
    """Return the best of several trials. Seeds that leave a cluster empty are drawn again."""
    _check_enough(frames, n_cluster)
    points = Points(frames)

    def trial() -> Clusters | None:
        for _ in range(_MAX_DRAWS):
            places = np.fromiter(random, np.float32, n_cluster) * np.float32(len(frames))
            chosen = places.astype(np.intp).clip(max=len(frames) - 1)
            if (clusters := points.lloyd(frames[chosen], options)).sizes.all():
                return clusters
        return None

    trials = filter(None, (trial() for _ in range(n_trial)))
    if best := min(trials, key=lambda clusters: clusters.error, default=None):
        return best
    log.warning("random seeds always left a cluster empty, so clusters are split instead")
    return by_splitting(frames, n_cluster, options)


def by_splitting(frames: Float32, n_cluster: int, options: KMeansOptions) -> Clusters:
    """Split the most populous cluster and run Lloyd's iteration, until there are enough."""
    _check_enough(frames, n_cluster)
    points = Points(frames)
    centres = frames.mean(axis=0, dtype=np.float64, keepdims=True)
    for _ in range(n_cluster + _MAX_DRAWS):
        clusters = points.lloyd(centres, options)
        if np.count_nonzero(clusters.sizes) == n_cluster:
            return clusters
        if (centres := _split_one(frames, clusters, options)) is None:
            break
    raise InputError(f"too few of the frames differ to make {n_cluster} clusters")


def _split_one(frames: Float32, clusters: Clusters, options: KMeansOptions) -> Float64 | None:
    """Return the centres in use, with two for the largest cluster whose members differ."""
    used = np.flatnonzero(clusters.sizes)
    for index in used[np.argsort(-clusters.sizes[used], kind="stable")]:
        members = frames[clusters.labels == index]
        if (members != members[0]).any():
            halves = Points(members).lloyd(farthest_pair(members), options).centres
            return np.vstack([clusters.centres[used[used != index]], halves])
    return None


def farthest_pair(frames: Float32) -> Float32:
    """Return the two frames that lie farthest apart.

    Two frames are no farther apart than the sum of their distances from the mean, so only the
    outermost need comparing.
    """
    radii = np.linalg.norm(frames - frames.mean(axis=0), axis=1)
    order = np.argsort(-radii, kind="stable")
    frames, radii = frames[order], radii[order]
    widest, pair = 0.0, [0, len(frames) - 1]
    for index, radius in enumerate(radii):
        partners = frames[index : np.count_nonzero(radii >= widest - radius)]
        if not len(partners):
            break
        distances = np.linalg.norm(partners - frames[index], axis=1)
        if distances.max() > widest:
            widest, pair = distances.max(), [index, index + int(distances.argmax())]
    return frames[pair]


def _check_enough(frames: Float32, n_cluster: int) -> None:
    if len(frames) < n_cluster:
        raise InputError(f"{len(frames)} frames are too few for {n_cluster} clusters")
