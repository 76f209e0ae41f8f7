"""mk_mllr_class, mllr_solve and mllr_transform."""

import io
from dataclasses import replace

import numpy as np
import pytest
import stock_counts
from support import ours, refusal

from pstrain.formats.model import counts, mdef, mllr, parameters


@pytest.fixture
def inputs(stock, stock_an4, once):
    def of(model, n_utterance=40):
        return {
            "meanfn": stock_an4 / model / "means",
            "varfn": stock_an4 / model / "variances",
            "accumdir": stock_counts.gather(stock, stock_an4, once, model, n_utterance),
        }

    return of


@pytest.fixture
def type_in(monkeypatch):
    return lambda text: monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode()))
    )


@pytest.fixture
def two_classes(type_in, tmp_path):
    """A map for the PTM model that leaves its first codebook out."""
    type_in("-1\n" + "0\n1\n1\n" * 11)
    ours("mk_mllr_class", nmap=34, nclass=2, cb2mllrfn=tmp_path / "classes")
    return tmp_path / "classes"


def solve(run, folder, **flags):
    run("mllr_solve", **flags, outmllrfn=folder / "mllr")
    return mllr.read(folder / "mllr")


def transformed(run, folder, means, **flags):
    run(
        "mllr_transform", mllrmat=folder / "mllr", inmeanfn=means, outmeanfn=folder / "out", **flags
    )
    return np.dstack(parameters.read_means(folder / "out"))


def test_class_map_takes_lines_as_people_type_them(type_in, tmp_path):
    type_in("\ufeff0\r\n 1\t\r\n\r\n-1\r\n1\r\n0")
    outcome = ours("mk_mllr_class", nmap=4, nclass=3, cb2mllrfn=tmp_path / "map")
    assert "only the first 4" in outcome.err
    n_class, classes = parameters.read_map(tmp_path / "map", minimum=-1)
    assert (n_class, classes.tolist()) == (3, [0, 1, -1, 1])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0\n", "gives 1 classes"),
        ("0\n2\n", "line 2: '2' is not"),
        ("x\n0\n", "line 1: 'x' is not"),
    ],
)
def test_class_map_is_checked(type_in, tmp_path, text, cause):
    type_in(text)
    assert cause in refusal("mk_mllr_class", nmap=2, nclass=2, cb2mllrfn=tmp_path / "map")


@pytest.mark.parametrize(
    ("model", "flags"),
    [
        ("ci", {"varfloor": 50}),
        ("tied4", {}),
        ("tied4", {"cdonly": True}),
        ("semi", {"mllrmult": False}),
        ("ptm", {}),
    ],
)
def test_solving_and_transforming_match_stock(stock, stock_an4, inputs, tmp_path, model, flags):
    shared = {"cdonly": flags.get("cdonly"), "moddeffn": stock_an4 / model / "mdef"}
    results = []
    for run in ours, stock:
        solve(run, tmp_path, **inputs(model) | flags | shared)
        results.append(transformed(run, tmp_path, inputs(model)["meanfn"], **shared))
    # Stock solves in float32, which shows in a few rows of the longest streams.
    assert np.median(abs(results[0] - results[1])) < 1e-3
    np.testing.assert_allclose(*results, atol=0.2)
    moved = results[0] != np.dstack(parameters.read_means(inputs(model)["meanfn"]))
    n_kept = mdef.read(shared["moddeffn"]).n_ci_senone if shared["cdonly"] else 0
    assert np.flatnonzero(moved.any(axis=(1, 2))).tolist() == list(range(n_kept, len(moved)))


def test_several_classes_match_stock(stock, inputs, two_classes, tmp_path):
    flags = inputs("ptm") | {"cb2mllrfn": two_classes}
    found, expected = (solve(run, tmp_path, **flags) for run in (ours, stock))
    for f in range(4):
        np.testing.assert_allclose(found.matrices[f], expected.matrices[f], atol=0.01)
        np.testing.assert_allclose(found.offsets[f], expected.offsets[f], atol=0.01)
    results = (
        transformed(run, tmp_path, flags["meanfn"], cb2mllrfn=two_classes) for run in (ours, stock)
    )
    np.testing.assert_allclose(*results, atol=1e-4)
    paths = {"inmeanfn": flags["meanfn"], "outmeanfn": tmp_path / "never"}
    assert "has 2 classes" in refusal("mllr_transform", mllrmat=tmp_path / "mllr", **paths)


@pytest.mark.parametrize(
    "flags", [{"mllradd": False}, {"diagonal": True}, {"diagonal": True, "mllradd": False}]
)
def test_restricted_transforms_are_weighted_least_squares(inputs, tmp_path, flags):
    given = inputs("ci")
    transform = solve(ours, tmp_path, **given, **flags)
    means, variances = (parameters.read_gaussians(given[n])[0][:, 0] for n in ("meanfn", "varfn"))
    gauden = counts.read([given["accumdir"]], gauden=True).gauden
    n = gauden.occupancy.ravel()
    observed = gauden.first[0][n > 0, 0] / n[n > 0, None]
    extended = np.column_stack([means, np.ones(len(n))])[n > 0]
    expected = np.zeros((39, 40))
    for i, root in enumerate(np.sqrt(n / variances.T)[:, n > 0]):
        free = ([i] if "diagonal" in flags else [*range(39)]) + ([] if "mllradd" in flags else [39])
        fit = np.linalg.lstsq(extended[:, free] * root[:, None], observed[:, i] * root)
        expected[i, free] = fit[0]
    found = np.column_stack([transform.matrices[0][0], transform.offsets[0][0]])
    np.testing.assert_allclose(found, expected, atol=2e-6)


def test_seconds_of_speech_draw_a_warning_whose_remedies_work(inputs, tmp_path):
    def attempt(n_utterance, **flags):
        given = inputs("ci", n_utterance) | flags
        warned = "too little speech" in ours("mllr_solve", **given, outmllrfn=tmp_path / "mllr").err
        (means,), (variances,) = (parameters.read_gaussians(given[n]) for n in ("meanfn", "varfn"))
        shifts = transformed(ours, tmp_path, given["meanfn"]) - means
        return warned, np.mean(shifts**2 / variances) > 0.5

    assert attempt(2) == (True, True)
    for remedy in {"prior": 1000}, {"diagonal": True}, {"mllrmult": False}:
        assert attempt(2, **remedy) == (False, False)
    assert attempt(40) == (False, False)


def test_rows_that_the_data_leave_open_stay_as_in_the_identity(inputs, tmp_path):
    assert "24 rows stay" in ours("mllr_solve", **inputs("semi"), outmllrfn=tmp_path / "mllr").err
    transform = mllr.read(tmp_path / "mllr")
    assert [np.array_equal(m[0], np.eye(m.shape[1])) for m in transform.matrices] == [0, 1, 0, 0]


def test_full_covariances_give_their_diagonals(stock, stock_an4, once, inputs, tmp_path):
    full = stock_counts.gather_full(stock, stock_an4, once) / "variances"
    expected = solve(ours, tmp_path, **inputs("ci"))
    found = solve(ours, tmp_path, **inputs("ci") | {"varfn": full, "fullvar": True})
    np.testing.assert_equal(vars(found), vars(expected))


def test_inverse_undoes_the_transform(inputs, tmp_path):
    means = inputs("ptm")["meanfn"]
    solve(ours, tmp_path, **inputs("ptm"))
    original = np.dstack(parameters.read_means(means))
    assert abs(transformed(ours, tmp_path, means) - original).max() > 1
    undone = transformed(ours, tmp_path, tmp_path / "out", inverse=True)
    np.testing.assert_allclose(undone, original, atol=1e-4)


def test_transformed_counts_give_transformed_means_and_the_same_variances(
    stock_an4, inputs, two_classes, tmp_path
):
    model = stock_an4 / "ptm"
    solve(ours, tmp_path, **inputs("ptm"), cb2mllrfn=two_classes)
    paths = {
        "ingaucntfn": model / "counts/gauden_counts",
        "outgaucntfn": tmp_path / "gauden_counts",
    }
    expected = transformed(ours, tmp_path, model / "means", cb2mllrfn=two_classes, **paths)
    ours("norm", accumdir=tmp_path, meanfn=tmp_path / "means", varfn=tmp_path / "variances")
    seen = counts.read_gauden(tmp_path / "gauden_counts").occupancy.min(axis=1) > 1
    means, variances, before = (
        np.dstack(parameters.read_gaussians(path))[seen]
        for path in (tmp_path / "means", tmp_path / "variances", model / "variances")
    )
    np.testing.assert_allclose(means, expected[seen], atol=1e-3)
    np.testing.assert_allclose(variances, before, atol=0.01)


def test_empty_counts_are_an_error_and_others_are_reported(inputs, tmp_path):
    flags = inputs("ci") | {"outmllrfn": tmp_path / "mllr"}
    gauden = counts.read_gauden(flags["accumdir"] / "gauden_counts")
    counts.write_gauden(tmp_path / "gauden_counts", replace(gauden, occupancy=0 * gauden.occupancy))
    assert "no adaptation data" in refusal("mllr_solve", **flags | {"accumdir": tmp_path})
    assert not (tmp_path / "mllr").exists()
    assert f"{gauden.occupancy.sum():.0f} frames" in ours("mllr_solve", **flags).err


def test_files_of_different_models_are_refused(inputs, two_classes, tmp_path):
    flags = inputs("ci") | {"outmllrfn": tmp_path / "mllr"}
    for name in "varfn", "accumdir":
        message = refusal("mllr_solve", **flags | {name: inputs("ptm")[name]})
        assert " 34 " in message and "codebooks" in message
    assert "maps 34 codebooks" in refusal("mllr_solve", **flags, cb2mllrfn=two_classes)
    ours("mllr_solve", **flags)
    paths = {"inmeanfn": inputs("ptm")["meanfn"], "outmeanfn": tmp_path / "means"}
    assert "streams of [39]" in refusal("mllr_transform", mllrmat=tmp_path / "mllr", **paths)
