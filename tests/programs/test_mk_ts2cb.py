import pytest
from model_files import EN_US
from support import ours, refusal

from pstrain.formats.model import parameters


@pytest.mark.parametrize(("tying", "codebooks"), [(None, [0] * 252), ("cont", list(range(252)))])
def test_stock_reads_the_map(stock, stock_an4, tmp_path, tying, codebooks):
    """Debian's own mk_ts2cb crashes, so there is no file to compare with."""
    ours("mk_ts2cb", moddeffn=stock_an4 / "tied/mdef", ts2cbfn=tmp_path / "map", tyingtype=tying)
    printed = stock("printp", ts2cbfn=tmp_path / "map").out.splitlines()
    assert printed == [f"{senone}: {codebook}" for senone, codebook in enumerate(codebooks)]
    assert parameters.read_map(tmp_path / "map")[0] == max(codebooks) + 1


def test_other_kinds_of_tying_are_refused(tmp_path):
    flags = {"moddeffn": EN_US / "mdef", "ts2cbfn": tmp_path / "map", "tyingtype": "pd"}
    assert "one of semi, cont" in refusal("mk_ts2cb", **flags)
