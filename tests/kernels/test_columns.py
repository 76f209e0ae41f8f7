import numpy as np
import pytest

from pstrain.kernels import columns

NAMES = [(b"-", -1), (b"A", 5), (b"AA", 3), (b"B", 0), (b"\xe9", 9)]


@pytest.mark.parametrize("n_row", [0, 1, 200])
def test_parse_reads_what_python_wrote(n_row):
    rng = np.random.default_rng(0)
    integers, reals = rng.integers(-(2**31) + 1, 2**31, n_row), rng.normal(size=n_row)
    names = [NAMES[index] for index in rng.integers(len(NAMES), size=n_row)]
    tails = [b"x  y" * (row % 3) for row in range(n_row)]
    rows = zip(integers, names, reals.tolist(), tails, strict=True)
    text = b"\n#\n\n".join(b" %d\t%s - any %r %s " % (i, n[0], r, t) for i, n, r, t in rows)
    found = columns.parse(text, b"ino-rt", [NAMES])
    assert found[0].tolist() == list(range(0, 3 * n_row, 3))
    assert found[1].tolist() == [[i, n[1], -1] for i, n in zip(integers, names, strict=True)]
    assert found[2].ravel().tolist() == reals.tolist()
    assert found[3].splitlines() == tails


@pytest.mark.parametrize(
    ("line", "field"),
    [
        (b"1 A", b""),
        (b"1 A 2 3", b"3"),
        (b"- A 2", b"-"),
        (b"1.0 A 2", b"1.0"),
        (b"2147483648 A 2", b"2147483648"),
        (b"1 AAA 2", b"AAA"),
        (b"1 A 2x", b"2x"),
        (b"1 A 1e999", b"1e999"),
    ],
)
def test_the_field_at_fault_is_named(line, field):
    with pytest.raises(columns.BadField) as caught:
        columns.parse(b"1 B 2\n" + line + b"\n1 B 2", b"inr", [NAMES])
    assert caught.value.args == (1, field)


def test_digits_are_right_aligned():
    numbers = np.array([0, 9, 10, 4070, 2**32 - 1], np.uint32)
    assert columns.digits(numbers, 11).tobytes() == b"".join(b"%11d " % n for n in numbers)
