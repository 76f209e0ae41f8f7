"""The kernels of G2P against a list of every path."""

import itertools

import numpy as np
import pytest

from pstrain.kernels import g2p
from pstrain.text import ngrams

N_LETTER, N_CHUNK = 3, 11


@pytest.mark.parametrize("table_size", [N_LETTER * N_CHUNK, 17])
def test_counts_and_best_paths(table_size):
    rng = np.random.default_rng(0)
    sizes = np.array([(4, 5), (1, 3), (3, 1), (5, 5), (2, 4)])  # the second has no path
    letter_starts, phone_starts = np.cumsum(np.vstack([[0, 0], sizes]), axis=0).T.copy()
    letters = rng.integers(N_LETTER, size=letter_starts[-1], dtype=np.int32)
    chunks = rng.integers(N_CHUNK, size=(phone_starts[-1] + 1, 3), dtype=np.int32)
    table, counts, best = rng.random(table_size), np.zeros(table_size), []
    for (n_letter, n_phone), letter, phone in zip(sizes, letter_starts, phone_starts, strict=False):
        shares = [x for x in itertools.product(range(3), repeat=n_letter) if sum(x) == n_phone]
        paths = np.array([chunks[phone + np.cumsum(x) - x, x] for x in shares], int).reshape(
            -1, n_letter
        )
        places = (letters[letter : letter + n_letter] * N_CHUNK + paths) % table_size
        weights = table[places].prod(axis=1)
        np.add.at(counts, places, (weights / (weights.sum() or 1))[:, None])
        best.append(weights.max(initial=0))
    lattices = g2p.Lattices(letters, letter_starts, chunks, phone_starts, N_CHUNK)
    np.testing.assert_allclose(lattices.expected_counts(table), counts)
    found = lattices.best_chunks(table)
    steps = np.where(found < 0, 0, table[(letters * N_CHUNK + found) % table_size])
    np.testing.assert_allclose(np.multiply.reduceat(steps, letter_starts[:-1]), best)


@pytest.fixture
def model():
    rng = np.random.default_rng(1)
    words = [[0, *rng.integers(2, 9, size=rng.integers(1, 6)), 1] for _ in range(60)]
    return ngrams.estimate(np.concatenate(words), 9, 4)


@pytest.mark.parametrize("letters", [[], [2], [0, 1, 1, 2]])
def test_a_wide_beam_ranks_every_path(model, letters):
    starts = np.array([2, 5, 7, 9], np.int32)
    paths = list(itertools.product(*(range(starts[x], starts[x + 1]) for x in letters)))
    expected = {path: np.nansum(model.scores(np.array([0, *path, 1]))) for path in paths}
    search = g2p.BeamSearch(model, starts, 0, 1)
    scores, found = search.search(np.array(letters, np.int32), 100, 99)
    np.testing.assert_allclose(scores, sorted(expected.values(), reverse=True), atol=1e-5)
    np.testing.assert_allclose(scores, [expected[tuple(path)] for path in found], atol=1e-5)
    scores, found = search.search(np.array(letters, np.int32), 2, 0.5)
    assert 1 <= len(scores) <= 2 and np.ptp(scores) <= 0.5
    np.testing.assert_allclose(scores, [expected[tuple(path)] for path in found], atol=1e-5)


def test_a_damaged_model_is_refused(model):
    starts = np.array([2, 5, 7, 9], np.int32)
    for damage in (
        {"suffixes": model.suffixes + 9},
        {"symbols": model.symbols + 1},
        {"back_offs": model.back_offs[1:]},
    ):
        with pytest.raises(ValueError):
            g2p.BeamSearch(model._replace(**damage), starts, 0, 1)
    with pytest.raises(ValueError, match="letters"):
        g2p.BeamSearch(model, starts, 0, 1).search(np.array([3], np.int32), 4, 5)
