from dataclasses import replace

import numpy as np
import pytest
from model_files import assert_same_weights, folders
from stock_models import corpus_flags
from support import ours, refusal

from pstrain.formats.model import mdef, parameters


@pytest.fixture
def parts(stock, stock_an4, once):
    """Four small parts, so that some senones are unseen in one half or in both."""

    def count(folder):
        flags = {"hmmdir": stock_an4 / "semi", "ts2cbfn": ".semi.", "feat": "s2_4x", "npart": 16}
        for part, accumdir in enumerate(folders(folder, *"1234"), 1):
            stock("bw", **corpus_flags(stock_an4), **flags, part=part, accumdir=accumdir)

    return sorted(once("delint-parts", count).iterdir())


def listed(paths):
    return ",".join(map(str, paths))


def assert_matches_stock(stock, tmp_path, **flags):
    tables = [
        run("delint", **flags, mixwfn=tmp_path / name).out.splitlines()
        for run, name in ((ours, "ours"), (stock, "stock"))
    ]
    assert_same_weights(tmp_path / "ours", tmp_path / "stock", atol=2e-4)
    assert tables[0][:4] == tables[1][:4]
    mine, theirs = (np.array([line.split() for line in table[4:]]) for table in tables)
    np.testing.assert_array_equal(mine[:, -1], theirs[:, -1])
    mine, theirs = (table[:, :-1].astype(float) for table in (mine, theirs))
    mine[(mine[:, 1:3] == 0).any(axis=1), 1:4] = 0  # stock shows no counts if one half has none
    np.testing.assert_allclose(mine, theirs, rtol=1e-3, atol=1.1e-3)


@pytest.mark.parametrize("flags", [{}, {"maxiter": 3, "cilambda": 0.5}, {"maxiter": 4000}])
def test_matches_stock(stock, stock_an4, parts, tmp_path, flags):
    model = stock_an4 / "semi/mdef"
    assert_matches_stock(stock, tmp_path, moddeffn=model, accumdirs=listed(parts), **flags)


def test_matches_stock_when_senones_have_several_parents_or_none(stock, stock_an4, parts, tmp_path):
    model = mdef.read(stock_an4 / "semi/mdef")
    senones = np.where(np.isin(model.senones, [115, 130, 200]), 110, model.senones)
    mdef.write(tmp_path / "mdef", replace(model, senones=senones))
    assert_matches_stock(stock, tmp_path, moddeffn=tmp_path / "mdef", accumdirs=listed(parts))


def test_an_odd_folder_joins_the_first_half(stock_an4, parts, tmp_path):
    ours("norm", accumdir=listed(parts[::2]), oaccumdir=tmp_path)
    for name, accumdirs in ("three", parts[:3]), ("two", [tmp_path, parts[1]]):
        flags = {"accumdirs": listed(accumdirs), "mixwfn": tmp_path / name}
        ours("delint", moddeffn=stock_an4 / "semi/mdef", **flags)
    assert_same_weights(tmp_path / "three", tmp_path / "two", atol=1e-6)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (None, "at least two parts"),
        (np.zeros((252, 4, 16)), "all zero"),
        (np.ones((252, 4, 8)), "has 252 x 4 x 8 counts"),
    ],
)
def test_halves_that_cannot_test_each_other_are_refused(
    stock_an4, parts, tmp_path, second, message
):
    accumdirs = parts[:1]
    if second is not None:
        parameters.write_mixw(tmp_path / "mixw_counts", second)
        accumdirs.append(tmp_path)
    flags = {"accumdirs": listed(accumdirs), "mixwfn": tmp_path / "out"}
    assert message in refusal("delint", moddeffn=stock_an4 / "semi/mdef", **flags)
