"""Debian's param_cnt crashes, so its mk_mdef_gen is the reference. See also the aligner's tests."""

from collections import Counter

import pytest
from stock_models import corpus_flags
from support import ours


def table(text):
    return {
        tuple(row[:4]): int(row[4]) for row in map(str.split, text.splitlines()) if row[4].isdigit()
    }


@pytest.mark.parametrize("model", ["ci", "untied", "tied"])
def test_phones_are_counted_after_backing_off(stock, stock_an4, an4, tmp_path, model):
    flags = {k: v for k, v in corpus_flags(stock_an4).items() if k.endswith("dictfn")}
    flags["lsnfn"] = an4 / "etc/an4_train.transcription"  # it has triphones that "untied" lacks
    stock("mk_mdef_gen", **flags, phnlstfn=stock_an4 / "an4.phone", ocountfn=tmp_path / "counts")
    flags |= {"ctlfn": an4 / "etc/an4_train.fileids", "moddeffn": stock_an4 / model / "mdef"}
    got = table(ours("param_cnt", **flags, paramtype="phone").out)

    expected = Counter()
    for (base, left, right, position), count in table((tmp_path / "counts").read_text()).items():
        if left != "-" or base == "SIL":
            choices = [(base, left, right, place) for place in position + "besi"]
            expected[next((row for row in choices if row in got), (base, "-", "-", "-"))] += count
    assert {row: count for row, count in got.items() if count} == expected
