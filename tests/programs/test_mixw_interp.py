import pytest
from model_files import assert_same_weights
from support import ours, refusal

from pstrain.formats.model import parameters


@pytest.mark.parametrize("share", [None, 0, 0.8])
def test_matches_stock_with_an_unseen_senone(stock, stock_an4, tmp_path, share):
    speaker = parameters.read_mixw(stock_an4 / "ptm/mixture_weights").copy()
    speaker[5] = 0
    flags = {"SImixwfn": stock_an4 / "semi/mixture_weights", "SDmixwfn": tmp_path / "speaker"}
    parameters.write_mixw(flags["SDmixwfn"], speaker)
    for run, name in (ours, "ours"), (stock, "stock"):
        run("mixw_interp", **flags, SIlambda=share, outmixwfn=tmp_path / name)
    assert_same_weights(tmp_path / "ours", tmp_path / "stock", atol=1e-37)


def test_weights_of_different_shapes_are_refused(stock_an4, tmp_path):
    general, speaker = (stock_an4 / name / "mixture_weights" for name in ("tied", "tied4"))
    message = refusal("mixw_interp", SImixwfn=general, SDmixwfn=speaker, outmixwfn=tmp_path / "w")
    assert "has 252 x 1 x 4 weights" in message
