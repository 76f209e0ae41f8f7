"""The mean of each boundary is compared with a sum over every path."""

import itertools

import numpy as np
import pytest

from pstrain.alignment import expected_times
from pstrain.hmm.garbage import STEPS, BaseScores

N_STATE = 2
LABELS = np.array([1, 0, 2])
FIRSTS = np.array([0, 4, 9, 13])


@pytest.mark.parametrize("fixed", [[0, 3], [0, 1, 3]])
@pytest.mark.parametrize("reach", [2, 20])
def test_boundaries_go_to_their_mean_over_all_paths(monkeypatch, fixed, reach):
    monkeypatch.setattr(expected_times, "_REACH_FRAMES", reach)
    rng = np.random.default_rng(0)
    spreads = rng.uniform(5, 20, 13).astype(np.float32)
    costs = rng.integers(256, size=(13, 3 * N_STATE)).astype(np.uint8)
    flat = costs * spreads[:, None] * -expected_times._FLAT_SPREAD / STEPS / np.median(spreads)
    states = (N_STATE * LABELS[:, None] + np.arange(N_STATE)).ravel()
    is_fixed = np.isin(range(4), fixed)
    paths, weights = [], []
    for inner in itertools.combinations(range(1, 13), len(states) - 1):
        bounds = np.array([0, *inner, 13])
        if (abs(bounds[::N_STATE] - FIRSTS) <= np.where(is_fixed, 0, reach)).all():
            paths.append(bounds[::N_STATE])
            weights.append(np.exp(flat[range(13), np.repeat(states, np.diff(bounds))].sum()))
    scores = BaseScores(np.zeros(13), spreads, costs)
    found = expected_times.expected_firsts(scores, N_STATE, LABELS, FIRSTS, is_fixed)
    assert found == pytest.approx(np.average(paths, axis=0, weights=weights), abs=1e-4)
