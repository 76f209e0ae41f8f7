import numpy as np
import pytest

from pstrain.kernels.update import Rows, row_sums

LENGTHS = 2, 5


def joined(streams):
    return np.hstack([x.reshape(len(x), -1) for x in streams]).ravel().astype(np.float32)


class Sums:
    """Sums of two streams for three codebooks of four densities, some of which had no frames."""

    def __init__(self, is_full):
        rng, self.is_full = np.random.default_rng(0), is_full
        posteriors = rng.random((3, 2, 4, 20)) * (rng.random((3, 2, 4, 1)) < 0.7)
        frames = [rng.normal(1, 2, (20, n)) for n in LENGTHS]
        products = "ckt,ti,tj->ckij" if is_full else "ckt,ti,ti->cki"
        self.first = [posteriors[:, f] @ x for f, x in enumerate(frames)]
        self.second = [np.einsum(products, posteriors[:, f], x, x) for f, x in enumerate(frames)]
        occupancy = posteriors.sum(axis=3)
        self.n_frames = [occupancy[:, f].reshape(3, 4, *[1] * (1 + is_full)) for f in (0, 1)]
        self.rows = Rows(occupancy.ravel().astype(np.float32), LENGTHS, 4, is_full)


@pytest.fixture(params=[False, True])
def sums(request):
    return Sums(request.param)


def test_totals_have_a_row_for_each_stream(sums):
    expected = np.concatenate([x.sum(axis=(0, 1)).ravel() for x in sums.second])
    np.testing.assert_allclose(sums.rows.totals(joined(sums.second)), expected, 1e-5)


def test_averages_take_a_prior_and_a_scale(sums):
    priors = [x[0, 0] + 1 for x in sums.second]
    streams = zip(sums.second, priors, sums.n_frames, strict=True)
    expected = [(n > 0) * 1.5 * (x + prior) / (n + 3) for x, prior, n in streams]
    flat_priors = np.concatenate([prior.ravel() for prior in priors]).tolist()
    actual = sums.rows.averages(joined(sums.second), 3, flat_priors, 1.5)
    np.testing.assert_allclose(actual, joined(expected), 1e-5, 1e-6)


def test_scatter_is_taken_about_the_means(sums):
    products = "cki,ckj->ckij" if sums.is_full else "cki,cki->cki"
    streams = zip(sums.first, sums.second, sums.n_frames, strict=True)
    expected = [x - np.einsum(products, a, a) / np.maximum(n, 1e-30) for a, x, n in streams]
    actual = sums.rows.scatter(joined(sums.second), joined(sums.first))
    np.testing.assert_allclose(actual, joined(expected), atol=1e-4)


def test_no_square_is_left_negative(sums):
    negated = [-x for x in sums.second]
    expected = [x * (1 - np.eye(x.shape[2]) if sums.is_full else 0) for x in negated]
    actual = sums.rows.scatter(joined(negated))
    np.testing.assert_allclose(actual, joined(expected), 1e-6)


def test_only_rows_without_frames_fall_back(sums):
    values = joined(sums.second)
    values = sums.rows.with_fallback(values, np.full(len(values), 7, np.float32))
    expected = [np.where(n > 0, x, 7) for x, n in zip(sums.second, sums.n_frames, strict=True)]
    np.testing.assert_array_equal(values, joined(expected))


def test_row_sums():
    counts = np.random.default_rng(0).random((4, 7), np.float32)
    np.testing.assert_allclose(row_sums(counts.ravel(), 4), counts.sum(axis=1), 1e-6)


def test_shapes_are_checked(sums):
    rows, values = sums.rows, joined(sums.second)
    for call in (
        lambda: Rows(np.ones(7, np.float32), LENGTHS, 4, False),
        lambda: rows.totals(values[1:]),
        lambda: rows.averages(values[1:]),
        lambda: rows.averages(values, 1, [1.0]),
        lambda: rows.scatter(values[1:]),
        lambda: rows.scatter(values, values[1:]),
        lambda: rows.with_fallback(values[1:], values),
        lambda: rows.with_fallback(values, values[1:]),
        lambda: row_sums(np.ones(7, np.float32), 2),
    ):
        with pytest.raises(ValueError, match="shape"):
            call()
