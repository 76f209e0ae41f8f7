import itertools

import numpy as np

from pstrain.hmm import left_to_right


def all_paths(scores):
    """Return the score of every path, by the first frames of its states."""
    n_state, n_frame = scores.shape
    totals = {}
    for later in itertools.combinations(range(1, n_frame), n_state - 1):
        runs = itertools.pairwise([0, *later, n_frame])
        totals[0, *later] = sum(row[a:b].sum() for row, (a, b) in zip(scores, runs, strict=True))
    return totals


def test_the_best_path_is_the_best_of_all_paths():
    scores = np.random.default_rng(0).normal(size=(4, 9))
    totals = all_paths(scores)
    assert tuple(left_to_right.best_starts(scores)) == max(totals, key=totals.get)


def test_each_sequence_gets_the_score_of_its_best_path():
    scores = np.random.default_rng(0).normal(size=(3, 5, 8))
    expected = [max(all_paths(scores[:, index]).values()) for index in range(5)]
    np.testing.assert_allclose(left_to_right.best_scores(scores), expected)
