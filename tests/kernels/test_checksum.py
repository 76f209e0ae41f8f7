import functools

import numpy as np
import pytest

from pstrain.kernels.checksum import checksum


def rotate_and_add(total, word):
    high, low = divmod(total, 2**12)
    return (low * 2**20 + high + word) % 2**32


@pytest.mark.parametrize("n_word", [0, 1, 2, 1001])
@pytest.mark.parametrize("start", [0, 1, 2**32 - 1])
def test_checksum_rotates_by_twenty_bits_and_adds(n_word, start):
    words = np.random.default_rng(n_word).integers(2**32, size=n_word, dtype=np.uint32)
    assert checksum(words, start) == functools.reduce(rotate_and_add, words.tolist(), start)
