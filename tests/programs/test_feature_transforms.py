"""lda_solve and mllt_solve. Stock has no such programs, so scipy is the reference."""

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
import stock_counts
from support import ours, refusal

from pstrain.formats.model import counts, parameters


@pytest.fixture
def full_counts(stock, stock_an4, once):
    return stock_counts.gather_full(stock, stock_an4, once)


def statistics(folder):
    gauden = counts.read([folder], gauden=True).gauden
    return gauden.occupancy.ravel(), gauden.first[0][:, 0], gauden.second[0][:, 0]


def test_lda_rows_are_unit_eigenvectors_by_falling_eigenvalue(full_counts, tmp_path):
    ours("lda_solve", accumdir=f"{full_counts},{full_counts}", outfn=tmp_path / "lda")
    n, sums, scatters = statistics(full_counts)
    between = np.cov((sums / n[:, None]).T, aweights=n, bias=True)
    expected = scipy.linalg.eigh(between, scatters.sum(axis=0))[1].T[::-1]
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    expected *= np.sign(expected[range(39), abs(expected).argmax(axis=1)])[:, None]
    np.testing.assert_allclose(parameters.read_transform(tmp_path / "lda"), expected, atol=1e-5)


def test_mllt_follows_the_lda_and_fits_as_well_as_a_general_optimiser(full_counts, tmp_path):
    ours("lda_solve", accumdir=full_counts, outfn=tmp_path / "lda")
    lda = parameters.read_transform(tmp_path / "lda")[:12]
    n, sums, scatters = statistics(full_counts)
    sums, scatters = sums @ lda.T, lda @ scatters @ lda.T
    projected = counts.GaussianCounts(
        n[:, None, None], [sums[:, None]], [scatters[:, None]], True, (12,)
    )
    counts.write_gauden(tmp_path / "gauden_counts", projected)
    ours("mllt_solve", accumdir=tmp_path, lda=tmp_path / "lda", ldadim=12, outfn=tmp_path / "mllt")
    whole = parameters.read_transform(tmp_path / "mllt")
    square = whole @ np.linalg.pinv(lda)
    np.testing.assert_allclose(square @ lda, whole, atol=1e-5)

    def loss(values):
        matrix, shares = values.reshape(12, 12).astype(float), n / n.sum()
        products = matrix @ scatters
        variances = (products * matrix).sum(axis=2)
        value = (shares @ np.log(variances)).sum() / 2 - np.linalg.slogdet(matrix)[1]
        slope = np.einsum("j,ji,jid->id", shares, 1 / variances, products)
        return value, (slope - np.linalg.inv(matrix).T).ravel()

    reference = scipy.optimize.minimize(loss, np.eye(12).ravel(), jac=True, method="L-BFGS-B")
    assert loss(square)[0] < reference.fun + 1e-4 < loss(np.eye(12))[0] - 0.1


@pytest.mark.parametrize("program", ["lda_solve", "mllt_solve"])
def test_diagonal_counts_are_refused(program, stock_an4, tmp_path):
    assert "-fullvar yes" in refusal(
        program, accumdir=stock_an4 / "ci/counts", outfn=tmp_path / "a"
    )


def test_mllt_refuses_an_lda_that_did_not_make_the_counts(full_counts, tmp_path):
    parameters.write_transform(tmp_path / "lda", np.eye(39))
    flags = {"accumdir": full_counts, "ldadim": 29, "outfn": tmp_path / "mllt"}
    assert "the counts have 39" in refusal("mllt_solve", **flags, lda=tmp_path / "lda")
    assert "-lda must be given" in refusal("mllt_solve", **flags)


def test_offsets_make_the_leading_rows_ignore_level(full_counts, tmp_path):
    for name, offsets in ("usual", "0"), ("blind", "30,0"):
        ours("lda_solve", accumdir=full_counts, offsets=offsets, outfn=tmp_path / name)
    usual, blind = (parameters.read_transform(tmp_path / x)[:20] for x in ("usual", "blind"))
    assert abs(blind[:, 0]).max() < 0.02 * abs(usual[:, 0]).max() and abs(blind[:, 1]).max() > 0.01
