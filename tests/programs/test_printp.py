import re

import numpy as np
import pytest
from model_files import EN_US, covariances
from support import attempt, ours

from pstrain.formats.model import parameters, s3

NUMBER = re.compile(r"-?\d\.\d+e[-+]\d+")


@pytest.mark.parametrize(
    "flags",
    [
        {"mixwfn": "semi/mixture_weights"},
        {"mixwfn": "tied4/mixture_weights", "mixws": 3, "mixwe": 9, "norm": False, "sigfig": 7},
        {"tmatfn": "ci/transition_matrices", "mixwfn": "ci/mixture_weights", "moddeffn": "ci/mdef"},
        {"tmatfn": "ci/transition_matrices", "norm": False, "sigfig": 2},
        {"gaufn": "semi/means", "gaucntfn": "semi/counts/gauden_counts"},
        {"gaufn": "ci/variances", "gaucntfn": "ci/counts/gauden_counts", "sigfig": 9},
    ],
)
def test_lays_out_a_model_as_stock_does(stock, stock_an4, monkeypatch, flags):
    monkeypatch.chdir(stock_an4)
    texts = [run("printp", **flags).out for run in (ours, stock)]
    assert NUMBER.sub("x", texts[0]) == NUMBER.sub("x", texts[1])
    assert len(texts[0]) == len(texts[1])
    mine, theirs = (np.array(NUMBER.findall(text), float) for text in texts)
    # Sums in another precision can round the last digit the other way.
    np.testing.assert_allclose(mine, theirs, rtol=1.1e-3, atol=1e-37)
    assert np.mean(mine == theirs) > 0.95


def test_prints_the_other_files_as_stock_does(stock, stock_an4, tmp_path):
    flags = {name: tmp_path / name for name in ("fullgaufn", "lambdafn", "lda", "ts2cbfn")}
    variances = parameters.read_gaussians(stock_an4 / "semi/variances")
    parameters.write_gaussians(flags["fullgaufn"], covariances(variances))
    s3.write(flags["lambdafn"], s3.floats(np.array([0.1, 0.25, 0.5, 0.9], np.float32).data))
    parameters.write_transform(flags["lda"], variances[0][0])
    parameters.write_map(flags["ts2cbfn"], 3, np.array([0, 2, 2, 1]))
    flags |= {"lambdamin": 0.25, "lambdamax": 0.6}
    assert ours("printp", **flags).out == stock("printp", **flags).out


def test_prints_every_class_of_mllr_matrices(tmp_path):
    (tmp_path / "mllr").write_text("2 1  1 2 3 1  1 5 6 0.5")
    printed = ours("printp", regmatcntfn=tmp_path / "mllr").out
    assert printed == "1\n2.000000 \n3.000000 \n1.0 \n1\n5.000000 \n6.000000 \n0.5 \n"


def test_prints_counts_without_sums_for_the_means(stock_an4):
    printed = ours("printp", gaucntfn=stock_an4 / "flat/counts/gauden_counts").out
    assert printed.count(" 0.000e+00,") == 39


@pytest.mark.parametrize(("flags", "interval"), [({"mixws": 5125}, 5125), ({"mixwe": 0}, 0)])
def test_either_end_of_a_range_of_a_sendump_may_be_left_out(flags, interval):
    printed = ours("printp", mixwfn=EN_US / "sendump", **flags).out
    assert printed.startswith(f"mixw 1 3 128 subinterval [{interval} {interval}]\n")


@pytest.mark.parametrize("flags", [{"mixws": 5126}, {"mixws": 2, "mixwe": 1}, {"lda": "absent"}])
def test_a_bad_request_prints_nothing(flags):
    outcome = attempt("printp", mixwfn=EN_US / "sendump", **flags)
    assert (outcome.status, outcome.out) == (1, "")
