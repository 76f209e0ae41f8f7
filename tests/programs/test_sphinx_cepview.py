import numpy as np
import pytest
from support import ours, refusal

from pstrain.formats.features import mfc
from pstrain.programs import sphinx_cepview


@pytest.fixture
def path(tmp_path):
    mfc.write(tmp_path / "a.mfc", np.random.default_rng(0).normal(0, 60, (20, 13)))
    return tmp_path / "a.mfc"


@pytest.mark.parametrize(
    "flags",
    [
        {},
        {"header": 1, "d": 20},
        {"header": 1, "describe": 1, "b": 3, "e": 7, "d": 2},
        {"describe": 1, "i": 26, "d": 26},
        {"header": 1, "b": 99},
    ],
    ids=str,
)
def test_prints_what_stock_prints(stock, path, flags):
    expected = stock("sphinx_cepview", f=path, **flags).out
    assert ours("sphinx_cepview", f=path, **flags).out == expected


def test_flags_may_come_from_a_file(path, capsys):
    path.with_name("flags").write_text(f'-f "{path}"\n-e 2\n')
    assert sphinx_cepview.main([str(path.with_name("flags"))]) == 0
    assert capsys.readouterr().out == ours("sphinx_cepview", f=path, e=2).out


@pytest.mark.parametrize(
    ("flags", "message"), [({"i": 7}, "frames of 7 values"), ({"b": 2, "e": 2}, "greater than -b")]
)
def test_impossible_views_are_refused(path, flags, message):
    assert message in refusal("sphinx_cepview", f=path, **flags)
