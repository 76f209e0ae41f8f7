import re

import numpy as np
import pytest
from model_files import covariances
from support import ours, refusal

from pstrain.formats.model import kdtree, parameters


def read_trees(path):
    """Parse a file of kd-trees, and check that it has nothing else and that they are complete."""
    head, *texts = re.split(r"TREE \d+\n", path.read_text())
    assert head == f"KD-TREES\nversion 1\nn_trees {len(texts)}\n"
    return [read_tree(text) for text in texts]


def read_tree(text):
    head, *parts = re.split(r"NODE (\d+)\n", text)
    sizes = r"n_density (\d+)\nn_comp (\d+)\nn_level (\d+)\nthreshold (\S+)\n"
    n_density, n_dim, depth, threshold = re.fullmatch(sizes, head).groups()
    # Depth first, each node of a level is followed by two subtrees of the level below.
    levels = []
    for level in range(1, int(depth) + 1):
        levels = [str(level), *levels, *levels]
    assert parts[::2] == levels
    nodes = []
    for part in parts[1::2]:
        fields = re.fullmatch(r"split_comp (\d+)\nsplit_plane (\S+)\nbbi([\d\s]*)", part)
        densities = tuple(map(int, fields[3].split()))
        nodes.append(kdtree.KdNode(int(fields[1]), float(fields[2]), densities))
    return kdtree.KdTree(int(n_density), int(n_dim), float(threshold), nodes)


def gaussians(folder):
    return {"meanfn": folder / "means", "varfn": folder / "variances"}


@pytest.fixture
def line(tmp_path):
    """Four Gaussians along the first of two axes, the last too wide to have a high peak."""
    means = np.array([[[0, 0], [10, 0], [20, 0], [30, 0.0]]])
    parameters.write_gaussians(tmp_path / "means", [means])
    parameters.write_gaussians(tmp_path / "variances", [np.array([[[1, 1]] * 3 + [[1e4, 1e4]]])])
    return gaussians(tmp_path) | {"outfn": tmp_path / "trees"}


@pytest.mark.parametrize("flags", [{}, {"depth": 1}, {"depth": 8, "threshold": 0.7}])
def test_matches_stock(stock, stock_an4, tmp_path, flags):
    assert_matches_stock(stock, tmp_path, **gaussians(stock_an4 / "semi"), **flags)


def test_matches_stock_with_an_absolute_threshold(stock, stock_an4, tmp_path):
    """Stock takes only positive thresholds, which only very narrow Gaussians reach."""
    for name, scale in ("means", 1e-2), ("variances", 1e-4):
        streams = parameters.read_gaussians(stock_an4 / "semi" / name)
        parameters.write_gaussians(tmp_path / name, [scale * stream for stream in streams])
    assert_matches_stock(stock, tmp_path, **gaussians(tmp_path), absolute=True)


def assert_matches_stock(stock, tmp_path, **flags):
    for run, name in (ours, "ours"), (stock, "stock"):
        run("kdtree", **flags, outfn=tmp_path / name)
    trees = [read_trees(tmp_path / name) for name in ("ours", "stock")]
    for mine, theirs in zip(*trees, strict=True):
        assert mine[:3] == theirs[:3]
        for node, expected in zip(mine.nodes, theirs.nodes, strict=True):
            assert node.dimension == expected.dimension
            assert node.plane == pytest.approx(expected.plane, abs=1e-4)
            assert sorted(node.densities) == sorted(expected.densities)


def test_boxes_mostly_inside_a_cell_come_first(line):
    ours("kdtree", **line, depth=2, threshold=np.exp(-2))  # boxes of two standard deviations
    assert read_trees(line["outfn"])[0].nodes == [
        (0, 12, (0, 1, 2, 3)),
        (0, 12, (0, 1, 3)),
        (0, 12, (2, 3, 1)),
    ]


def test_a_gaussian_that_never_reaches_an_absolute_threshold_is_left_out(line):
    ours("kdtree", **line, absolute=True, threshold=-5)
    assert sorted(read_trees(line["outfn"])[0].nodes[0].densities) == [0, 1, 2]


def test_full_covariances_give_the_trees_of_their_diagonals(line):
    ours("kdtree", **line)
    expected = line["outfn"].read_text()
    parameters.write_gaussians(line["varfn"], covariances(parameters.read_gaussians(line["varfn"])))
    ours("kdtree", **line)
    assert line["outfn"].read_text() == expected


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"absolute": True}, "no Gaussian reaches"),
        ({"threshold": 0}, "between 0 and 1"),
        ({"depth": 40}, "from 1 to 16"),
    ],
)
def test_impossible_settings_are_refused(line, flags, message):
    assert message in refusal("kdtree", **line, **flags)


def test_several_codebooks_are_refused(stock_an4, tmp_path):
    assert "34 codebooks" in refusal("kdtree", **gaussians(stock_an4 / "ptm"), outfn=tmp_path / "t")
