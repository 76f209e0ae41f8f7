import numpy as np
import pytest
from stock_models import corpus_flags
from support import ours, refusal

from pstrain.formats.model import counts


@pytest.mark.parametrize(
    ("about_mean", "extra"),
    [(False, {}), (False, {"feat": "s2_4x", "cmn": "live"}), (True, {}), (True, {"fullvar": True})],
)
def test_sums_match_stocks(stock, stock_an4, tmp_path, about_mean, extra):
    flags = {k: v for k, v in corpus_flags(stock_an4).items() if k in ("ctlfn", "cepdir", "cmn")}
    flags |= extra | {"accumdir": tmp_path}
    flags["meanfn"] = stock_an4 / "flat/globalmean" if about_mean else None
    results = []
    for run in ours, stock:
        run("init_gau", **flags)
        results.append(counts.read([tmp_path], gauden=True).gauden)
    mine, its = results
    assert mine.tables().layout() == its.tables().layout()
    np.testing.assert_array_equal(mine.occupancy, its.occupancy)
    for got, expected in zip(mine.first or mine.second, its.first or its.second, strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-4 * np.abs(expected).max() + 0.5)


def test_means_of_another_shape_are_refused(stock_an4, tmp_path):
    flags = {"ctlfn": stock_an4 / "train.fileids", "cepdir": stock_an4 / "feat"}
    assert "1 codebooks" in refusal(
        "init_gau", **flags, meanfn=stock_an4 / "ci/means", accumdir=tmp_path
    )
