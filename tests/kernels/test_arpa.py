import numpy as np
import pytest

from pstrain.kernels import arpa

WORDS = [b"<s>", b"a", "\u00e9t\u00e9".encode(), b"\xff"]
# Zeros with a sign, ties between two roundings, carries, and the largest value.
HARD = [0, -0.0, -1e-7, -1 / 64, -3 / 64, -0.999996, -9.999999, -10, -99, 9999, -9999]


def inputs(order, n_number):
    rng = np.random.default_rng(0)
    values = np.r_[HARD, rng.normal(-3, 4, 2000)].astype(np.float32)
    logarithms = np.column_stack([values, values[::-1]][:n_number])
    ngrams = rng.integers(len(WORDS), size=(len(values), order), dtype=np.int32)
    return [b"".join(WORDS), np.cumsum([0, *map(len, WORDS)]), ngrams, logarithms]


@pytest.mark.parametrize(("order", "n_number"), [(1, 2), (3, 1), (5, 2)])
def test_lines_are_as_python_would_format_them(order, n_number):
    given = inputs(order, n_number)
    expected = []
    for ngram, logarithms in zip(given[2], given[3].tolist(), strict=True):
        probability, *back_off = (b"%.5f" % value for value in logarithms)
        words = b" ".join(WORDS[word] for word in ngram)
        expected.append(b"\t".join([probability, words, *back_off]) + b"\n")
    assert arpa.lines(*given) == b"".join(expected)


@pytest.mark.parametrize(
    ("place", "damage"),
    [
        (0, lambda x: x[1:]),
        (2, lambda x: x + 1),
        (2, lambda x: x - 1),
        (3, lambda x: x[1:]),
        (3, lambda x: x * 2),
        (3, lambda x: x + np.nan),
    ],
)
def test_lines_checks_its_arguments(place, damage):
    given = inputs(2, 2)
    given[place] = damage(given[place])
    with pytest.raises(ValueError):
        arpa.lines(*given)
