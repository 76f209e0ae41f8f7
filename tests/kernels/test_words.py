import functools

import numpy as np
import pytest

from pstrain.kernels.words import Total, all_finite, any_negative, checksum


def rotate_and_add(total, word):
    high, low = divmod(total, 2**12)
    return (low * 2**20 + high + word) % 2**32


@pytest.mark.parametrize("n_word", [0, 1, 2, 1001])
@pytest.mark.parametrize("start", [0, 1, 2**32 - 1])
def test_checksum_rotates_by_twenty_bits_and_adds(n_word, start):
    words = np.random.default_rng(n_word).integers(2**32, size=n_word, dtype=np.uint32)
    assert checksum(words, start) == functools.reduce(rotate_and_add, words.tolist(), start)


@pytest.mark.parametrize("place", [0, 37, 100])
@pytest.mark.parametrize("value", [0, -0.0, -1e-40, -2, 3.4e38, np.inf, -np.inf, np.nan, -np.nan])
def test_floats_are_judged_as_numpy_would(place, value):
    values = np.random.default_rng(0).random(101, np.float32)
    values[place] = value
    assert all_finite(values.view(np.uint32)) == np.isfinite(values).all()
    assert any_negative(values) == (values < 0).any()


def test_tables_are_added_in_double_precision():
    tables, total = np.random.default_rng(0).random((1000, 5), np.float32), Total(5)
    for table in tables:
        total.add(table)
    np.testing.assert_array_equal(total.rounded(), tables.sum(0, float).astype(np.float32))
    with pytest.raises(ValueError, match="shape"):
        total.add(tables[0, 1:])
