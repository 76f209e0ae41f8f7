import shutil

import numpy as np
import pytest
from model_files import (
    EN_US,
    assert_same_gaussians,
    assert_same_model,
    assert_same_weights,
    covariances,
    folders,
    untied_mdef,
)
from support import model_flags, ours, refusal

from pstrain.formats.model import mdef, mdef_table, parameters


def flags_for(source, target_mdef, target, source_kind=".cont.", kind=".cont."):
    flags = {"src_moddeffn": source / "mdef", "dest_moddeffn": target_mdef}
    flags |= {"src_ts2cbfn": source_kind, "dest_ts2cbfn": kind}
    return flags | model_flags(source, "src_") | model_flags(target, "dest_")


@pytest.mark.parametrize(
    ("source", "target", "source_kind", "kind"),
    [
        ("ci", "untied", ".cont.", ".cont."),
        ("ci", "tied", ".cont.", ".cont."),
        ("untied", "tied", ".cont.", ".cont."),
        ("tied4", "untied", ".cont.", ".cont."),
        ("tied4", "tied", ".cont.", ".ptm."),
        ("codebook", "tied", ".semi.", ".semi."),
        ("codebook", "tied", ".semi.", ".ptm."),
        ("ptm", "untied", ".ptm.", ".ptm."),
    ],
)
def test_matches_stock(stock, stock_an4, tmp_path, source, target, source_kind, kind):
    mine, theirs = folders(tmp_path, "ours", "stock")
    for run, folder in (ours, mine), (stock, theirs):
        target_mdef = stock_an4 / target / "mdef"
        run("init_mixw", **flags_for(stock_an4 / source, target_mdef, folder, source_kind, kind))
    assert_same_model(mine, theirs, atol=0)


def test_full_covariances_are_copied_in_place_as_stock_does(stock, stock_an4, tmp_path):
    for run, name in (ours, "ours"), (stock, "stock"):
        folder = shutil.copytree(stock_an4 / "ci", tmp_path / name)
        full = covariances(parameters.read_gaussians(folder / "variances"))
        parameters.write_gaussians(folder / "variances", full)
        run("init_mixw", **flags_for(folder, stock_an4 / "tied/mdef", folder), fullvar=True)
    assert_same_model(tmp_path / "ours", tmp_path / "stock", atol=0)


def test_phones_are_matched_by_name_and_a_new_one_starts_untrained(tmp_path):
    source, target = folders(tmp_path, "source", "target")
    mdef.write(source / "mdef", untied_mdef(["B", "SIL"], 1, [(0, 1, 1, mdef_table.SINGLE)]))
    triphones = [
        (1, 0, 2, mdef_table.SINGLE),
        (1, 2, 2, mdef_table.SINGLE),
        (0, 2, 2, mdef_table.SINGLE),
    ]
    mdef.write(target / "mdef", untied_mdef(["A", "B", "SIL"], 1, triphones))
    values = np.arange(1.0, 7).reshape(3, 1, 2)
    for name in "means", "variances":
        parameters.write_gaussians(source / name, [values.reshape(3, 2, 1)])
    parameters.write_mixw(source / "mixture_weights", values)
    parameters.write_tmat(source / "transition_matrices", values[:2])

    outcome = ours("init_mixw", **flags_for(source, target / "mdef", target))
    assert "start untrained: A" in outcome.err
    taken = np.array([[0, 0], [1, 2], [3, 4], [1, 2], [5, 6], [0, 0]])
    assert_same_gaussians(target / "means", [taken[:, :, np.newaxis]])
    assert_same_weights(target / "mixture_weights", np.where(taken, taken, 0.5)[:, np.newaxis])
    assert_same_weights(target / "transition_matrices", values[[0, 0, 1]])


def test_takes_the_shipped_model_as_it_is(tmp_path):
    mdef.write(tmp_path / "mdef", untied_mdef(["AA", "SIL"], 3))
    flags = flags_for(EN_US, tmp_path / "mdef", tmp_path, ".ptm.", ".ptm.")
    ours("init_mixw", **flags | {"src_mixwfn": EN_US / "sendump"})
    rows = [mdef.read(EN_US / "mdef").phone_index[phone] for phone in ("AA", "SIL")]
    means = parameters.read_means(EN_US / "means")
    assert_same_gaussians(tmp_path / "means", [stream[rows] for stream in means])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"src_ts2cbfn": ".semi."}, "-src_ts2cbfn .semi. calls for 1"),
        ({"src_mixwfn": "tied/mixture_weights"}, "252 senones, but"),
        ({"src_mixwfn": "codebook/mixture_weights"}, "4 x 16 streams x densities"),
        ({"src_varfn": "tied/variances"}, "252 x 1 x 1 codebooks"),
        ({"fullvar": "yes"}, "need -fullvar no"),
    ],
)
def test_files_that_disagree_are_refused(stock_an4, tmp_path, monkeypatch, changes, message):
    monkeypatch.chdir(stock_an4)
    flags = flags_for(stock_an4 / "ci", stock_an4 / "tied/mdef", tmp_path)
    assert message in refusal("init_mixw", **flags | changes)
    assert not list(tmp_path.iterdir())
