import numpy as np
import pytest
from support import ours, refusal

from pstrain.formats.features import segment_dump
from pstrain.formats.model import parameters

LENGTHS = 12, 24, 3, 12


@pytest.fixture
def dump(stock_an4):
    return stock_an4 / "codebook/dump"


def cluster(run, prefix, dump, **flags):
    """Return the means, variances and weights."""
    paths = {name: prefix.with_suffix(f".{name}") for name in ("meanfn", "varfn", "mixwfn")}
    usual = {"gthobj": "single", "feat": "s2_4x", "stride": 1, "ndensity": 8, "reest": False}
    run("kmeans_init", segdmpfn=dump, **usual | flags, **paths)
    means, variances, weights = paths.values()
    return (
        parameters.read_means(means),
        parameters.read_gaussians(variances),
        parameters.read_mixw(weights),
    )


def streams_of(dump):
    return np.split(segment_dump.read(dump, sum(LENGTHS)), np.cumsum(LENGTHS)[:-1], axis=1)


def test_seeds_and_means_match_stock_in_every_stream(stock, dump, tmp_path):
    flags = {"ndensity": 64, "ntrial": 2, "minratio": 0.001}
    found, expected = (cluster(run, tmp_path / "out", dump, **flags)[0] for run in (ours, stock))
    np.testing.assert_allclose(np.dstack(found), np.dstack(expected), atol=1e-3)


@pytest.mark.parametrize(
    "flags",
    [
        {"ntrial": 3},
        {"maxiter": 2, "ntrial": 1},
        {"fullvar": True, "reest": True, "ntrial": 1},
        {"reest": True, "niter": 4, "ntrial": 1},
    ],
)
def test_one_stream_matches_stock(stock, dump, tmp_path, flags):
    segment_dump.write(tmp_path / "dump", [streams_of(dump)[0]])
    found, expected = (
        cluster(run, tmp_path / "out", tmp_path / "dump", feat="1s_c", ceplen=12, **flags)
        for run in (ours, stock)
    )
    for ours_has, stock_has in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours_has, stock_has, rtol=1e-3, atol=1e-3)


def test_stride_thins_the_frames(dump, tmp_path):
    frames = segment_dump.read(dump, sum(LENGTHS))
    segment_dump.write(tmp_path / "whole", [frames[:5003]])
    segment_dump.write(tmp_path / "thinned", [frames[:5000:5]])
    np.testing.assert_equal(
        cluster(ours, tmp_path / "out", tmp_path / "whole", stride=5),
        cluster(ours, tmp_path / "out", tmp_path / "thinned"),
    )


@pytest.mark.parametrize("method", ["rkm", "fnkm"])
def test_each_stream_gets_the_variances_and_weights_of_its_own_clusters(dump, tmp_path, method):
    means, variances, weights = cluster(ours, tmp_path / "out", dump, method=method)
    for f, frames in enumerate(streams_of(dump)):
        squares = np.square(frames[:, None] - means[f][0])
        labels = squares.sum(axis=2).argmin(axis=1)
        expected = [squares[labels == k, k].mean(axis=0) for k in range(8)]
        np.testing.assert_allclose(variances[f][0], expected, rtol=1e-4)
        np.testing.assert_allclose(weights[0, f], np.bincount(labels) / len(labels), rtol=1e-6)


def test_few_frames_pool_the_variances(dump, tmp_path):
    flags = {"reest": True, "niter": 1, "ntrial": 1}
    _, separate, weights = cluster(ours, tmp_path / "out", dump, **flags, vartiethr=100)
    _, pooled, _ = cluster(ours, tmp_path / "out", dump, **flags, vartiethr=100_000)
    for f in range(4):
        expected = np.tile(weights[0, f] @ separate[f][0], (8, 1))
        np.testing.assert_allclose(pooled[f][0], expected, rtol=1e-5)
        assert not np.allclose(separate[f][0], expected, rtol=0.01)


def test_threads_do_not_change_the_result(tmp_path):
    dump = tmp_path / "dump"
    segment_dump.write(dump, [np.random.default_rng(0).random((100_001, 2), np.float32)])
    flags = {"feat": "1s_c", "ceplen": 2, "ntrial": 1, "reest": True, "niter": 2}
    one, three = (cluster(ours, tmp_path / "out", dump, **flags, nthreads=n) for n in (1, 3))
    np.testing.assert_equal(one, three)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"gthobj": None}, "-gthobj state is not supported"),
        ({"segidxfn": "index"}, "-segidxfn"),
        ({"feat": "1s_c_d_dd"}, "other feature flags"),
        ({"stride": 1000}, "frames are too few for 8 clusters"),
        ({"stride": 1_000_000}, "0 frames are too few"),
    ],
)
def test_impossible_requests_write_nothing(dump, tmp_path, flags, cause):
    usual = {"gthobj": "single", "feat": "s2_4x", "ndensity": 8, "meanfn": tmp_path / "means"}
    assert cause in refusal("kmeans_init", segdmpfn=dump, **usual | flags)
    assert not list(tmp_path.iterdir())
