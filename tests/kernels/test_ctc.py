import itertools

import numpy as np
import pytest

from pstrain.kernels import ctc


def runs(path, blank):
    """The label, the first frame and the end of each run of a path that is no blank."""
    found, first = [], 0
    for symbol, group in itertools.groupby(path):
        end = first + len(list(group))
        found += [(symbol, first, end)] * (symbol != blank)
        first = end
    return found


def by_brute_force(scores, labels, blank):
    best = -np.inf, [[0, 0]] * len(labels)
    for path in itertools.product(range(scores.shape[1]), repeat=len(scores)):
        if [run[0] for run in runs(path, blank)] == labels:
            total = scores[range(len(path)), list(path)].sum(dtype=float)
            best = max(best, (total, [list(run[1:]) for run in runs(path, blank)]))
    return best


@pytest.mark.parametrize("seed", range(4))
def test_the_path_is_the_best_of_all_that_spell_the_labels(seed):
    rng, n_impossible = np.random.default_rng(seed), 0
    for n_frame, n_label in itertools.product(range(8), range(5)):
        blank = int(rng.integers(3))
        labels = rng.choice([n for n in range(3) if n != blank], n_label).astype(np.int32)
        scores = np.log(rng.dirichlet(np.ones(3), n_frame)).astype(np.float32)
        total, spans = by_brute_force(scores, labels.tolist(), blank)
        found, score = ctc.align(scores, labels, blank)
        assert (score, found.tolist()) == (pytest.approx(total), spans)
        n_impossible += total == -np.inf
    assert 0 < n_impossible < 20


@pytest.mark.parametrize(("labels", "blank"), [([3], 0), ([-1], 0), ([1], 3), ([1, 0], 0)])
def test_bad_indices_are_refused(labels, blank):
    with pytest.raises(ValueError, match=r"labels|blank"):
        ctc.align(np.zeros((4, 3), np.float32), np.array(labels, np.int32), blank)
