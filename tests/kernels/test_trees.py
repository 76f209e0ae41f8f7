import itertools
from typing import NamedTuple

import numpy as np
import pytest

from pstrain.kernels import trees

WEIGHTS, FLOOR = np.array([0.2, 0.8]), 0.03


def laid_out(counts, moments):
    """Return rows of a count for each state and stream, padding, and then all of their moments."""
    head = counts.reshape(len(counts), -1)
    head = np.pad(head, ((0, 0), (0, -head.shape[1] % 8)))
    return np.hstack([head, moments.reshape(len(counts), -1)])


class NodeSums(NamedTuple):
    counts: np.ndarray  # (member, state, stream)
    moments: np.ndarray  # (member, state, stream, order, dimension)
    floors: np.ndarray

    def weighted(self, weights):
        """Return a criterion and rows, with the last state first."""
        is_gaussian, floors = self.moments.shape[3] == 2, np.tile(self.floors, (2, 1))
        criterion = trees.Criterion(weights[::-1].copy(), floors, is_gaussian)
        return criterion, laid_out(self.counts[:, ::-1], self.moments[:, ::-1])


def random_model(n_density, lengths=(3, 9)):
    rng = np.random.default_rng(n_density)
    counts = rng.uniform(1, 30, (6, len(lengths), n_density)).astype(np.float32)
    means, variances = ([rng.random((6, n_density, n), "f") for n in lengths] for _ in range(2))
    return counts, means, variances, rng.integers(6, size=(5, 2), dtype=np.int32)


def joined(streams):
    return np.hstack([stream.reshape(len(stream), -1) for stream in streams]).ravel()


@pytest.mark.parametrize("is_full", [False, True])
@pytest.mark.parametrize("n_density", [1, 3])
def test_rows_hold_the_moments_of_each_whole_mixture(n_density, is_full):
    counts, means, variances, chosen = random_model(n_density)
    occupancies, moments = counts.sum(axis=2, dtype=float), np.zeros((6, 2, 2, 16))
    for stream, (mean, variance) in enumerate(zip(means, variances, strict=True)):
        weights, n = counts[:, stream, :, None].astype(float), occupancies[:, stream, None]
        first, second = ((weights * x).sum(axis=1) for x in (mean, variance + mean**2.0))
        second = np.maximum(second, first**2 / n + 0.25 * n)
        moments[:, stream, :, : mean.shape[2]] = np.stack([first, second], axis=1)
    if is_full:
        variances = [np.where(np.eye(x.shape[2]), x[..., None], np.float32(7)) for x in variances]
    senones = trees.Senones(counts, joined(means), joined(variances), (3, 9), is_full)
    expected = laid_out(occupancies[chosen], moments[chosen])
    np.testing.assert_allclose(senones.rows(chosen, 0.25), expected.ravel(), rtol=1e-6)
    assert senones.least_occupancy(chosen[0]) == pytest.approx(occupancies[chosen[0]].min())


def test_rows_of_weights_all_have_the_first_streams_total():
    counts, *_, chosen = random_model(3)
    totals = counts.sum(axis=2, dtype=float, keepdims=True)
    scaled = np.pad(counts * totals[:, :1] / totals, ((0, 0), (0, 0), (0, 5)))[chosen]
    expected = laid_out(scaled.sum(axis=3), scaled)
    np.testing.assert_allclose(trees.Senones(counts).rows(chosen, 0), expected.ravel())


def test_senones_and_gaussians_that_do_not_fit_the_counts_are_refused():
    counts, means, variances, chosen = random_model(2)
    for call in (
        lambda: trees.Senones(counts).rows(chosen + 6, 0),
        lambda: trees.Senones(counts).least_occupancy(chosen[0] - 6),
        lambda: trees.Senones(counts, joined(means)[1:], joined(variances), (3, 9)),
        lambda: trees.Senones(counts, joined(means), joined(variances), (3, 9), True),
        lambda: trees.Senones(counts, joined(means), joined(variances), (12,)),
    ):
        with pytest.raises(ValueError):
            call()


def random_sums(rng, n_member, n_order, length=77):
    counts = rng.uniform(1, 30, (n_member, 2, 1))
    moments, floors = np.zeros((n_member, 2, 1, n_order, 80)), np.zeros((1, 80))
    floors[:, :length] = FLOOR
    if n_order == 2:
        means = rng.normal(size=(n_member, 2, 1, length))
        parts = [means, means**2 + rng.uniform(0, 0.1, means.shape)]
    else:
        parts = [rng.dirichlet(np.full(length, 0.01), (n_member, 2, 1))]
    moments[..., :length] = np.stack(parts, axis=3) * counts[..., None, None]
    return NodeSums(counts, moments, floors)


def fit(sums, members):
    n = sums.counts[members].sum(axis=0)
    moments = sums.moments[members].sum(axis=0)[:, 0][..., sums.floors[0] > 0] / n[:, None]
    if moments.shape[1] == 2:
        variances = np.maximum(moments[:, 1] - moments[:, 0] ** 2, FLOOR)
        return WEIGHTS @ (-n / 2 * np.log2(2 * np.pi * np.e * variances)).sum(axis=1)
    return WEIGHTS @ (n * moments[:, 0] * np.log2(moments[:, 0] + 1e-300)).sum(axis=1)


def gain(sums, whole, side):
    return fit(sums, whole & side) + fit(sums, whole & ~side) - fit(sums, whole)


@pytest.mark.parametrize("n_order", [1, 2])
def test_fits_and_the_best_split_follow_the_formulas(vector_path, n_order):
    sums = random_sums(np.random.default_rng(0), 7, n_order)
    criterion, rows = sums.weighted(WEIGHTS)
    expected = [fit(sums, [member]) for member in range(7)]
    np.testing.assert_allclose(criterion.fits(rows), expected, rtol=1e-10, atol=1e-10)
    gains = {b: gain(sums, np.ones(7, bool), b >> np.arange(7) & 1 > 0) for b in range(1, 64)}
    best = max(gains, key=gains.get)
    assert criterion.best_split(rows) == (best, pytest.approx(gains[best], rel=1e-10))


def composite_gain(sums, whole, answers, n_split):
    """Split greedily, then try every way to put the leaves in two classes."""
    leaves = [whole]
    for _ in range(n_split):
        splits = [
            (gain(sums, leaf, yes), place, list(yes))
            for place, leaf in enumerate(leaves)
            for yes in answers
            if (leaf & yes).any() and (leaf & ~yes).any()
        ]
        if splits:
            _, place, yes = max(splits)
            leaf = leaves.pop(place)
            leaves += leaf & yes, leaf & ~np.array(yes)
    sides = (s for n in range(1, len(leaves)) for s in itertools.combinations(leaves, n))
    return max(gain(sums, whole, np.any(side, axis=0)) for side in sides)


def said_yes(tokens, answers):
    alternatives, conjunction = [], True
    for token in tokens:
        conjunction = conjunction & (answers[token // 6] != token // 3 % 2)
        if token % 3:
            alternatives.append(conjunction)
            conjunction = True
    return np.any(alternatives, axis=0)


def random_problem(n_member=25):
    rng = np.random.default_rng(1)
    sums = random_sums(rng, n_member, 2, length=3)
    symbols = rng.integers(6, size=(n_member, 4), dtype=np.int32)
    columns, sets = rng.integers(4, size=9, dtype=np.int32), rng.integers(2, size=(9, 6))
    return sums, [*sums.weighted(WEIGHTS), symbols, columns, sets.astype(np.uint8), 0]


@pytest.mark.parametrize("n_split", [1, 4])
def test_each_node_gets_the_best_composite_question(vector_path, n_split):
    sums, problem = random_problem()
    symbols, columns, sets = problem[2:5]
    answers = np.take_along_axis(sets, symbols.T[columns], axis=1) > 0
    grown = trees.grow(trees.QuestionFinder(*problem), (1, n_split, 0), (1, 12, 0))
    assert len(grown[0]) == 25
    members = {0: np.ones(len(symbols), bool)}
    for node, (yes, score, occupancy, tokens) in enumerate(zip(*grown, strict=True)):
        whole = members[node]
        assert occupancy == pytest.approx(sums.counts[whole, 1].sum())
        if yes < 0:
            assert score == pytest.approx(fit(sums, whole))
        else:
            side = said_yes(tokens, answers)
            members[yes], members[yes + 1] = whole & side, whole & ~side
            assert score == pytest.approx(gain(sums, whole, side))
            assert score == pytest.approx(composite_gain(sums, whole, answers, n_split))


@pytest.mark.parametrize(
    ("place", "spoil"),
    [
        (1, lambda rows: rows[:, 8:].copy()),
        (1, lambda rows: rows[1:]),
        (2, lambda symbols: symbols + 1),
        (2, lambda symbols: symbols - 1),
        (3, lambda columns: columns + 4),
        (4, lambda sets: sets[1:]),
    ],
)
def test_bad_shapes_and_indices_are_refused(place, spoil):
    _, problem = random_problem()
    problem[place] = spoil(problem[place])
    with pytest.raises(ValueError):
        trees.QuestionFinder(*problem)


def test_too_many_groups_are_refused():
    _, problem = random_problem(trees.GROUP_LIMIT + 1)
    with pytest.raises(ValueError):
        problem[0].best_split(problem[1])
    with pytest.raises(ValueError):
        trees.grow(trees.QuestionFinder(*problem), (1, trees.GROUP_LIMIT, 0), (1, 5, 0))
