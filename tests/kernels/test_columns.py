from array import array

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
    text = b"\n#\n\n".join(b" %d\t%s - A any %r %s " % (i, n[0], r, t) for i, n, r, t in rows)
    found = columns.parse(text, b"inok-rt", [NAMES, NAMES], 0)
    assert found[0].tolist() == list(range(0, 3 * n_row, 3))
    expected = [[i, n[1], -1] for i, n in zip(integers, names, strict=True)]
    assert np.reshape(found[1], (-1, 3)).tolist() == expected
    assert found[2].tolist() == reals.tolist()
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
        columns.parse(b"1 B 2\n" + line + b"\n1 B 2", b"inr", [NAMES], 0)
    assert caught.value.args == (1, field)


def test_numbers_are_right_aligned_and_texts_are_looked_up():
    rows = [(0, 1), (9, -1), (10, 0), (4070, 1), (2**31 - 1, 0)]
    texts, cells = [b"a ", b"bcd ", b"- "], array("i", np.ravel(rows))
    found = columns.lines(cells, 2, [(1, 0, texts), (0, 4, [])], b"N\n")
    assert found == b"".join(b"%s%4d N\n" % (texts[text], number) for number, text in rows)


@pytest.mark.parametrize("n_chosen", [0, 1, 60])
def test_rows_are_divided_filled_and_bounded_as_numpy_would(n_chosen):
    rng = np.random.default_rng(0)
    table, answers = rng.integers(5, size=(100, 3)), (rng.random((3, 5)) < 0.6).tolist()
    cells, rows = array("i", table.ravel()), rng.permutation(100)[:n_chosen]
    first, second, third = (np.take(own, table[rows, n]) for n, own in enumerate(answers))
    question = [[(0, answers[0]), (1, answers[1])], [(2, answers[2])]]
    yes, no = columns.divide(cells, 3, array("i", rows), question)
    holds = first & second | third
    assert (yes.tolist(), no.tolist()) == (rows[holds].tolist(), rows[~holds].tolist())
    columns.fill(cells, 3, yes, 1, -7)
    table[rows[holds], 1] = -7
    assert cells.tolist() == table.ravel().tolist()
    assert columns.extremes(cells, 3, 90) == ([*table[90:].min(axis=0)], [*table[90:].max(axis=0)])


@pytest.mark.parametrize(
    "call",
    [
        lambda cells: columns.extremes(cells, 3, 0),
        lambda cells: columns.fill(cells, 2, array("i", [2]), 0, 0),
        lambda cells: columns.fill(cells, 2, array("i", [1]), 2, 0),
        lambda cells: columns.divide(cells, 2, array("i", [1]), [[(0, [True, True])]]),
        lambda cells: columns.lines(cells, 2, [(1, 0, [b"a"])], b""),
    ],
)
def test_what_is_out_of_range_is_refused(call):
    with pytest.raises(ValueError):
        call(array("i", range(4)))
