import pytest
from support import ours, refusal
from tree_models import fields, invent

from pstrain.programs import prunetree


@pytest.fixture
def flags(tmp_path):
    model = invent(tmp_path)
    for allphones in False, True:
        ours("bldtree", **model, allphones=allphones, treedir=tmp_path / "trees")
    folders = {"itreedir": tmp_path / "trees", "otreedir": tmp_path / "ours"}
    return {"moddeffn": model["moddeffn"], "psetfn": model["psetfn"], **folders}


def contents(folder):
    return {path.name: fields(path) for path in folder.iterdir()}


@pytest.mark.parametrize(
    "settings",
    [
        {"nseno": 100},
        {"nseno": 60, "minocc": 30},
        {"nseno": 5000},
        {"nseno": 50, "allphones": True},
    ],
)
def test_stock_prunes_our_trees_as_we_do(stock, flags, tmp_path, settings):
    (tmp_path / "stock").mkdir()
    stock("prunetree", **flags | settings | {"otreedir": tmp_path / "stock"})
    ours("prunetree", **flags, **settings)
    assert contents(tmp_path / "ours") == contents(tmp_path / "stock")


def test_we_prune_stocks_trees_as_it_does(stock_an4, tmp_path):
    inputs = {"moddeffn": stock_an4 / "ci/mdef", "psetfn": stock_an4 / "questions"}
    ours("prunetree", **inputs, itreedir=stock_an4 / "trees", otreedir=tmp_path, nseno=150)
    assert contents(tmp_path) == contents(stock_an4 / "pruned")


@pytest.mark.parametrize("nseno", [1, 5000])
def test_the_real_number_of_leaves_is_reported(flags, nseno):
    n_leaf = prunetree.main.call({f"-{k}": str(v) for k, v in (flags | {"nseno": nseno}).items()})
    trees = contents(flags["otreedir"]).values()
    assert nseno != n_leaf == sum(line[1] == "-" for tree in trees for line in tree)
    assert f"kept {n_leaf} leaves, not {nseno}" in ours("prunetree", **flags, nseno=nseno).err


@pytest.mark.parametrize(
    "text",
    [None, "n_node 2\n", "n_node 3\n0 1 2 1e9 2 ((NEW 1))\n1 - - 0 1\n2 - - 0 1\n"],
)
def test_a_missing_or_broken_tree_is_named_and_nothing_is_written(flags, text):
    tree = flags["itreedir"] / "H-2.dtree"
    tree.write_text(text) if text else tree.unlink()
    assert "H-2.dtree" in refusal("prunetree", **flags, nseno=50)
    assert not flags["otreedir"].exists()
