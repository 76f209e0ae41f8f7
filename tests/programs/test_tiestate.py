import numpy as np
import pytest
from support import ours
from tree_models import fields, invent

from pstrain.formats.model import mdef, mdef_table


def test_stocks_trees_give_stocks_model(stock_an4, tmp_path):
    inputs = {"imoddeffn": stock_an4 / "alltriphones.mdef", "psetfn": stock_an4 / "questions"}
    ours("tiestate", **inputs, treedir=stock_an4 / "pruned", omoddeffn=tmp_path / "mdef")
    assert fields(tmp_path / "mdef") == fields(stock_an4 / "tied/mdef")


@pytest.mark.parametrize(("n_state", "allphones"), [(1, False), (5, False), (3, True)])
def test_stock_ties_by_our_trees_as_we_do(stock, tmp_path, n_state, allphones):
    model = invent(tmp_path, n_state=n_state)
    flags = {"psetfn": model["psetfn"], "treedir": tmp_path / "trees", "allphones": allphones}
    ours("bldtree", **model | flags)
    flags["imoddeffn"] = invent(tmp_path, n_state=n_state, n_triphone=2000)["moddeffn"]
    stock("tiestate", **flags, omoddeffn=tmp_path / "stock")
    ours("tiestate", **flags, omoddeffn=tmp_path / "ours")
    assert fields(tmp_path / "ours") == fields(tmp_path / "stock")


def test_a_very_deep_tree_can_be_pruned_and_used(tmp_path):
    model, depth = invent(tmp_path, ("A",), n_state=1), 5000
    lines = [f"n_node {2 * depth + 1}", f"{2 * depth} - - 0 1"]
    for node in range(0, 2 * depth, 2):
        lines += f"{node} {node + 2} {node + 1} 1 1 ((WDBNDRY_B 0))", f"{node + 1} - - 0 1"
    (tmp_path / "A-0.dtree").write_text("\n".join(lines))
    folders = {"itreedir": tmp_path, "otreedir": tmp_path}
    ours("prunetree", moddeffn=model["moddeffn"], psetfn=model["psetfn"], **folders, nseno=depth)
    files = {"imoddeffn": model["moddeffn"], "omoddeffn": tmp_path / "tied"}
    ours("tiestate", **files, psetfn=model["psetfn"], treedir=tmp_path)
    tied = mdef.read(tmp_path / "tied")
    expected = np.where(tied.triphones[2:, 3] == mdef_table.BEGIN, 2, depth + 1)
    np.testing.assert_array_equal(tied.senones[2:, 0], expected)
