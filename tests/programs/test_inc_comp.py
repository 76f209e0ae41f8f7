import shutil

import numpy as np
import pytest
from model_files import assert_same_gaussians, assert_same_weights, covariances, folders
from support import model_flags, ours, refusal

from pstrain.formats.model import parameters


def flags_for(source, target):
    flags = model_flags(source, "in") | model_flags(target, "out")
    del flags["intmatfn"], flags["outtmatfn"]
    return flags | {"dcountfn": source / "mixture_weights"}


def assert_matches_stock(stock, source, tmp_path, **flags):
    mine, theirs = folders(tmp_path, "ours", "stock")
    for run, folder in (ours, mine), (stock, theirs):
        run("inc_comp", **flags_for(source, folder) | flags)
    for name in "means", "variances":
        assert_same_gaussians(mine / name, theirs / name)
    assert_same_weights(mine / "mixture_weights", theirs / "mixture_weights")


@pytest.mark.parametrize(("model", "ninc"), [("ci", 1), ("tied4", 2), ("tied4", 4), ("tied4", 9)])
def test_matches_stock(stock, stock_an4, tmp_path, model, ninc):
    assert_matches_stock(stock, stock_an4 / model, tmp_path, ninc=ninc)


def test_matches_stock_with_full_covariances(stock, stock_an4, tmp_path):
    source = shutil.copytree(stock_an4 / "tied4", tmp_path / "source")
    full = covariances(parameters.read_gaussians(source / "variances"))
    parameters.write_gaussians(source / "variances", full)
    assert_matches_stock(stock, source, tmp_path, ninc=3, fullvar=True)


def test_matches_stock_with_streams_and_with_tied_and_zero_counts(stock, stock_an4, tmp_path):
    source = shutil.copytree(stock_an4 / "ptm", tmp_path / "source")
    weights = parameters.read_mixw(source / "mixture_weights")[:34] + 1
    parameters.write_mixw(source / "mixture_weights", weights)
    variances = parameters.read_gaussians(source / "variances")  # stock left some below zero
    parameters.write_gaussians(source / "variances", [abs(stream) for stream in variances])
    counts = np.random.default_rng(0).integers(3, size=weights.shape).astype(float)
    parameters.write_mixw(source / "dcount", counts)
    assert_matches_stock(stock, source, tmp_path, ninc=12, dcountfn=source / "dcount")


def test_a_negative_variance_is_split_as_if_it_were_zero(tmp_path):
    parameters.write_mixw(tmp_path / "mixture_weights", np.ones((1, 1, 1)))
    parameters.write_gaussians(tmp_path / "means", [np.array([[[3.0, 3]]])])
    parameters.write_gaussians(tmp_path / "variances", [np.array([[[-1e-6, 25]]])])
    ours("inc_comp", **flags_for(tmp_path, tmp_path))
    assert_same_gaussians(tmp_path / "means", [np.array([[[3, 4], [3, 2]]])])


def grow(folder, weights, means, **flags):
    """Split one-dimensional Gaussians of variance 25, and return the weights and the means."""
    weights, means = np.array(weights, float), np.array(means, float)
    parameters.write_mixw(folder / "mixture_weights", weights[:, np.newaxis])
    parameters.write_gaussians(folder / "means", [means[..., np.newaxis]])
    parameters.write_gaussians(folder / "variances", [25.0 * (means != 0)[..., np.newaxis]])
    ours("inc_comp", **flags_for(folder, folder), **flags)
    weights = parameters.read_mixw(folder / "mixture_weights")[:, 0]
    assert_same_gaussians(folder / "variances", [25.0 * (weights != 0)[..., np.newaxis]])
    return weights.tolist(), parameters.read_means(folder / "means")[0][..., 0].tolist()


def test_mincount_gives_each_senone_the_densities_that_its_frames_support(tmp_path):
    counts = [[300, 500], [40, 80], [40, 79], [2, 4], [0, 0]]
    weights, means = grow(tmp_path, counts, [[10, 20]] * 4 + [[0, 0]], ninc=2, mincount=40)
    assert weights == [[150, 250, 250, 150], [40, 40, 40, 0], [40, 79, 0, 0], [2, 4, 0, 0], [0] * 4]
    assert means == [[11, 21, 19, 9], [10, 21, 19, 0], [10, 20, 0, 0], [10, 20, 0, 0], [0] * 4]


def test_mincount_moves_a_density_that_died_to_the_end(tmp_path):
    weights, means = grow(tmp_path, [[0, 8, 0, 6]], [[0, 10, 0, 20]], ninc=1, mincount=40)
    assert (weights, means) == ([[8, 6, 0, 0, 0]], [[10, 20, 0, 0, 0]])


@pytest.mark.parametrize("mincount", [None, 40, 1e-300])
def test_free_slots_are_filled_with_distinct_gaussians(tmp_path, mincount):
    weights, means = grow(tmp_path, [[400, 0]], [[10, 0]], ninc=2, mincount=mincount)
    assert (weights, means) == ([[100] * 4], [[11.5, 9.5, 10.5, 8.5]])


@pytest.mark.parametrize(
    ("model", "counts", "message"),
    [("semi", "semi", "only a continuous model"), ("tied4", "tied", "252 x 1 x 1 senones")],
)
def test_unsuitable_files_are_refused(stock_an4, tmp_path, model, counts, message):
    flags = flags_for(stock_an4 / model, tmp_path)
    flags["dcountfn"] = stock_an4 / counts / "mixture_weights"
    assert message in refusal("inc_comp", **flags)
    assert not list(tmp_path.iterdir())
