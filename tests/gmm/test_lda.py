import numpy as np
import pytest

from pstrain.errors import InputError
from pstrain.formats.model.counts import GaussianCounts
from pstrain.gmm import lda


def counts_of(groups, two_pass=True):
    """Counts as a file would hold them, in float32."""
    offsets = [group - group.mean(axis=0) if two_pass and len(group) else group for group in groups]
    return GaussianCounts(
        np.float32([[[len(group)]] for group in groups]),
        [np.float32([[group.sum(axis=0)] for group in groups])],
        [np.float32([[members.T @ members] for members in offsets])],
        two_pass,
        (groups[0].shape[1],),
    )


def random_groups(sizes, n_dim):
    rng = np.random.default_rng(0)
    return [
        rng.normal(size=(size, n_dim)) * rng.uniform(0.3, 3, n_dim) + rng.normal(size=n_dim)
        for size in sizes
    ]


def test_one_pass_counts_and_unseen_states_change_nothing():
    groups = random_groups([100] * 8, 5)
    expected = lda.lda(lda.classes_of(counts_of(groups)))
    counts = counts_of([np.empty((0, 5)), *groups], two_pass=False)
    np.testing.assert_allclose(lda.lda(lda.classes_of(counts)), expected, atol=1e-4)


def test_lda_puts_directions_that_never_vary_last():
    groups = [
        np.column_stack([group[:, 0] - group[:, 1], np.zeros(len(group)), group])
        for group in random_groups([100] * 3, 5)
    ]
    matrix = lda.lda(lda.classes_of(counts_of(groups)))
    spreads = (np.vstack(groups) @ matrix.T).std(axis=0)
    assert spreads[:5].min() > 0.1
    assert spreads[5:].max() < 1e-3


def test_mllt_undoes_a_mixing_of_independent_dimensions():
    mixing = np.eye(6) + np.random.default_rng(1).normal(0, 0.4, (6, 6))
    groups = [group @ mixing.T for group in random_groups([2000] * 12, 6)]
    product = abs(lda.mllt(lda.classes_of(counts_of(groups))) @ mixing)
    assert sorted(product.argmax(axis=1)) == list(range(6))
    assert (np.sort(product, axis=1)[:, -2] < 0.03 * product.max(axis=1)).all()


def test_mllt_is_not_led_by_states_with_few_frames():
    mixing = np.eye(10) + np.random.default_rng(1).normal(0, 0.1, (10, 10))
    groups = [group @ mixing.T for group in random_groups([1000] * 10 + [1, 2, 3, 5, 9], 10)]
    with_them, without = (
        lda.mllt(lda.classes_of(counts_of(some))) for some in (groups, groups[:10])
    )
    np.testing.assert_allclose(with_them, without, atol=0.02)


def test_mllt_stays_invertible_when_a_state_or_a_dimension_never_varies():
    groups = [np.pad(group, [(0, 0), (0, 1)]) for group in random_groups([100] * 5, 4)]
    matrix = lda.mllt(lda.classes_of(counts_of([*groups, np.ones((500, 5))])))
    assert np.linalg.cond(matrix) < 10


def test_counts_that_imply_a_negative_variance_are_refused():
    counts = counts_of(random_groups([100] * 3, 4))
    counts.second[0][0] *= -1
    with pytest.raises(InputError, match="negative variance"):
        lda.mllt(lda.classes_of(counts))
