import numpy as np
import pytest

from pstrain.kernels.interpolation import fit_weights


def events(n_event):
    rng = np.random.default_rng(0)
    return 10 * rng.random(n_event), *rng.random((2, n_event)) ** 3


@pytest.mark.parametrize("n_step", [0, 1, 7])
def test_each_step_shares_out_the_counts_by_posterior(n_step):
    counts, first, second = events(53)
    estimates, expected = np.array([first, second, np.full(53, 0.1)]), np.array([0.6, 0.3, 0.1])
    weights = expected.copy()
    for _ in range(n_step):
        joint = expected[:, np.newaxis] * estimates
        expected = (joint / joint.sum(axis=0)) @ counts / counts.sum()

    assert not fit_weights(counts, first, second, 0.1, weights, n_step, 1e-9)
    np.testing.assert_allclose(weights, expected, rtol=1e-12)


def test_it_settles_on_the_weights_that_made_the_counts():
    _, first, second = (values / values.sum() for values in events(20))
    weights = np.array([0.6, 0.3, 0.1])
    counts = 0.2 * first + 0.5 * second + 0.3 / 20
    assert fit_weights(counts, first, second, 1 / 20, weights, 10**6, 1e-12)
    np.testing.assert_allclose(weights, [0.2, 0.5, 0.3], rtol=1e-6)


def test_without_counts_the_weights_are_equal():
    weights = np.array([0.6, 0.3, 0.1])
    assert fit_weights(*events(0), 0.1, weights, 5, 1e-4)
    np.testing.assert_allclose(weights, 1 / 3)


def test_shapes_are_checked():
    with pytest.raises(ValueError, match="disagree in shape"):
        fit_weights(np.ones(3), np.ones(2), np.ones(3), 0.1, np.ones(3), 5, 1e-4)
