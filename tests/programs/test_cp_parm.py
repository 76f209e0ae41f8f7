import numpy as np
import pytest
from model_files import assert_same_gaussians, assert_same_weights, covariances, folders
from support import ours, refusal

from pstrain.formats.model import parameters


@pytest.mark.parametrize("model", ["tied4", "ptm"])
def test_matches_stock_with_gaps_and_repeats(stock, stock_an4, tmp_path, model):
    source, copies, full = stock_an4 / model, tmp_path / "copies", tmp_path / "full"
    copies.write_text("4 2\n0 7\n4 30\n1 7\n")
    parameters.write_gaussians(full, covariances(parameters.read_gaussians(source / "variances")))
    inputs = {
        "mixw": source / "mixture_weights",
        "tmat": source / "transition_matrices",
        "gau": source / "means",
        "fullgau": full,
    }
    mine, theirs = folders(tmp_path, "ours", "stock")
    for run, folder in (ours, mine), (stock, theirs):
        flags = {f"i{kind}fn": path for kind, path in inputs.items()}
        flags |= {f"o{kind}fn": folder / kind for kind in inputs}
        run("cp_parm", cpopsfn=copies, **flags, ncbout=5, nmixwout=5, ntmatout=5)
    for kind in "mixw", "tmat":
        assert_same_weights(mine / kind, theirs / kind, rtol=0)
    for kind in "gau", "fullgau":
        assert_same_gaussians(mine / kind, theirs / kind, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("copies", "flags", "message"),
    [
        ("0 0\n1 2\n", {}, "copies from 2, but the input ends at 1"),
        ("0 0\n", {"nmixwout": 3}, "but 3 outputs were asked for"),
        ("0 0\n1 -1\n", {}, "line 2: expected a destination"),
        ("0 0\n1\n", {}, "line 2: expected a destination"),
        ("99999999999 0\n", {}, "past the limit"),
        ("\n", {}, "nothing to copy"),
        ("0 0\n", {"igaufn": "means"}, "-ogaufn must be given"),
    ],
)
def test_bad_requests_leave_no_output(tmp_path, copies, flags, message):
    files = {name: tmp_path / name for name in ("cpopsfn", "imixwfn", "omixwfn")}
    files["cpopsfn"].write_text(copies)
    parameters.write_mixw(files["imixwfn"], np.ones((2, 1, 3)))
    assert message in refusal("cp_parm", **files, **flags)
    assert not files["omixwfn"].exists()
