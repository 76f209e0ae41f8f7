from dataclasses import astuple

import decoder_files
import numpy as np
import pytest
from model_files import EN_US

from pstrain.formats import mdef


@pytest.fixture(scope="module")
def shipped():
    return mdef.read(EN_US / "mdef")


def assert_same(model, expected):
    np.testing.assert_equal(astuple(model), astuple(expected))


def test_the_shipped_model_is_understood(shipped):
    assert (shipped.n_phone, shipped.n_state, shipped.n_senone) == (42, 3, 5126)
    assert len(shipped.triphones) == 42 + 137_053
    assert [shipped.phones[i] for i in np.flatnonzero(shipped.is_filler)] == [
        "+NSN+",
        "+SPN+",
        "SIL",
    ]
    # Silence can only stand on the outer side of a word's first or last phone.
    _, left, right, position = shipped.triphones.T
    assert set(position[left == shipped.phone_index["SIL"]]) == {mdef.BEGIN, mdef.SINGLE}
    assert set(position[right == shipped.phone_index["SIL"]]) == {mdef.END, mdef.SINGLE}


def test_the_shipped_model_survives_as_text(shipped, tmp_path):
    mdef.write(tmp_path / "mdef", shipped)
    assert_same(mdef.read(tmp_path / "mdef"), shipped)


@pytest.mark.parametrize("order", ["<", ">"])
def test_the_shipped_model_survives_in_both_byte_orders(shipped, tmp_path, order):
    (tmp_path / "mdef").write_bytes(decoder_files.binary_mdef(shipped, order))
    assert_same(mdef.read(tmp_path / "mdef"), shipped)
