import numpy as np
import pytest

from pstrain.errors import InputError
from pstrain.gmm import kmeans

METHODS = {
    "random": lambda frames, n, search: kmeans.from_random_seeds(
        frames, n, 1, kmeans.drand48(), search
    ),
    "splitting": kmeans.by_splitting,
}
each_method = pytest.mark.parametrize("cluster", METHODS.values(), ids=METHODS)


@each_method
def test_converged_clusters_far_from_the_origin_are_a_fixed_point(cluster):
    frames = np.random.default_rng(0).normal(5000, 1, (700, 3)).astype(np.float32)
    clusters = cluster(frames, 9, kmeans.KMeansOptions(min_ratio=0))
    offsets = frames[:, None] - clusters.centres
    np.testing.assert_array_equal(clusters.labels, np.square(offsets).sum(axis=2).argmin(axis=1))
    for k in range(9):
        members = offsets[clusters.labels == k, k]
        assert clusters.sizes[k] == len(members)
        np.testing.assert_allclose(members.mean(axis=0), 0, atol=1e-6)
        np.testing.assert_allclose(clusters.scatter[k], np.square(members).sum(axis=0), rtol=1e-6)


def test_splitting_finds_separate_groups():
    rng = np.random.default_rng(0)
    middles = 100 * np.eye(5)
    frames = (np.repeat(middles, 50, axis=0) + rng.normal(size=(250, 5))).astype(np.float32)
    centres = kmeans.by_splitting(frames, 5, kmeans.KMeansOptions()).centres
    np.testing.assert_allclose(centres[centres.argmax(axis=0)], middles, atol=0.6)


@each_method
def test_digital_silence_does_not_prevent_clustering(cluster):
    frames = np.zeros((1000, 4), np.float32)
    frames[:30] = np.random.default_rng(0).normal(size=(30, 4))
    assert np.count_nonzero(cluster(frames, 16, kmeans.KMeansOptions()).sizes) == 16


@each_method
def test_too_few_different_frames_are_an_error(cluster):
    frames = np.tile(np.eye(3, dtype=np.float32), (10, 1))
    with pytest.raises(InputError, match="too few of the frames differ"):
        cluster(frames, 4, kmeans.KMeansOptions())


@pytest.mark.parametrize("seed", range(10))
def test_farthest_pair_matches_a_full_search(seed):
    frames = np.random.default_rng(seed).normal(size=(200, 1 + 3 * seed)).astype(np.float32)
    one, other = kmeans.farthest_pair(frames)
    widest = np.linalg.norm(frames[:, None] - frames, axis=2).max()
    assert np.linalg.norm(one - other) == pytest.approx(widest)
