import numpy as np
import pytest
from support import ours, refusal

from pstrain.formats.features import mfc, segment_dump


@pytest.mark.parametrize(
    ("flags", "n_dim"),
    [
        ({"feat": "s2_4x", "cmn": "batch", "stride": 7}, 51),
        ({"cmn": "batch", "svspec": "0-12/13-25/26-38", "stride": 1.5, "part": 2, "npart": 9}, 39),
        ({"feat": "1s_c", "cmn": "none", "nskip": 3, "runlen": 5}, 13),
        ({"stride": 500}, 39),
    ],
)
def test_dump_matches_stock(stock, stock_an4, tmp_path, flags, n_dim):
    flags = flags | {"ctlfn": stock_an4 / "train.fileids", "cepdir": stock_an4 / "feat"}
    flags |= {"segtype": "all", "segdmpdirs": tmp_path}
    stock("agg_seg", **flags, segdmpfn=tmp_path / "stock")
    ours("agg_seg", **flags, segdmpfn=tmp_path / "ours")
    found, expected = (segment_dump.read(tmp_path / name, n_dim) for name in ("ours", "stock"))
    np.testing.assert_allclose(found, expected, atol=2e-4)
    assert (tmp_path / "ours").read_bytes()[:24] == (tmp_path / "stock").read_bytes()[:24]


def test_short_utterances_are_skipped_and_an_empty_dump_is_an_error(tmp_path):
    for name, n_frame in ("short", 8), ("long", 9):
        mfc.write(tmp_path / f"{name}.mfc", np.ones((n_frame, 13)))
    (tmp_path / "list").write_text("short\nlong\n")
    flags = {"segtype": "all", "ctlfn": tmp_path / "list", "cepdir": tmp_path}
    assert "short is skipped" in ours("agg_seg", **flags, segdmpfn=tmp_path / "dump").err
    assert len(segment_dump.read(tmp_path / "dump", 39)) == 3
    ours("agg_seg", **flags, segdmpfn=tmp_path / "same", dictfn="unread", ts2cbfn=".semi.")
    assert (tmp_path / "same").read_bytes() == (tmp_path / "dump").read_bytes()
    assert "no frames" in refusal("agg_seg", **flags, runlen=1, segdmpfn=tmp_path / "empty")
    assert not (tmp_path / "empty").exists()


def test_indexed_dumps_are_refused_by_name(tmp_path):
    flags = {"ctlfn": tmp_path / "list", "segdmpfn": tmp_path / "dump"}
    assert "-segtype st is not supported" in refusal("agg_seg", **flags)
    assert "-cntfn" in refusal("agg_seg", **flags, segtype="all", cntfn="counts")
