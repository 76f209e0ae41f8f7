import shutil
from dataclasses import replace

import numpy as np
import pytest
import stock_counts
from support import model_flags, ours, refusal

from pstrain.formats.model import counts, mdef, parameters


@pytest.fixture
def flags(stock, stock_an4, once, tmp_path):
    def of(model, two_pass=False):
        return {
            **model_flags(stock_an4 / model),
            **model_flags(tmp_path, "map"),
            "moddeffn": stock_an4 / model / "mdef",
            "ts2cbfn": stock_counts.KINDS[model],
            "accumdir": stock_counts.gather(stock, stock_an4, once, model, two_pass=two_pass),
        }

    return of


@pytest.mark.parametrize(
    ("model", "two_pass", "options"),
    [
        ("tied4", False, {}),
        ("tied4", True, {}),
        ("tied4", False, {"bayesmean": False}),
        ("semi", False, {"fixedtau": True}),
        ("ptm", False, {"fixedtau": True, "tau": 3, "bayesmean": False, "mwfloor": 1e-3}),
    ],
)
def test_means_and_weights_match_stock(stock, flags, model, two_pass, options):
    given = flags(model, two_pass) | {"bayesmean": True} | options | {"mapvarfn": None}
    means, weights = [], []
    for run in ours, stock:
        run("map_adapt", **given)
        means.append(np.dstack(parameters.read_means(given["mapmeanfn"])))
        weights.append(parameters.read_mixw(given["mapmixwfn"]))
    # With next to no data, a Gaussian's observed variance is only stock's rounding error.
    occupancy = counts.read_gauden(given["accumdir"] / "gauden_counts").occupancy.min(axis=1)
    sound = (occupancy == 0) | (occupancy > 0.1)
    np.testing.assert_allclose(means[0][sound], means[1][sound], atol=0.01)
    np.testing.assert_allclose(*weights, rtol=1e-3)


def test_by_default_an_old_mean_is_worth_tau_frames(flags):
    given = flags("tied4")
    ours("map_adapt", **given)
    seen = counts.read_gauden(given["accumdir"] / "gauden_counts")
    (old,), (new,) = (parameters.read_gaussians(given[name]) for name in ("meanfn", "mapmeanfn"))
    expected = (10 * old + seen.first[0]) / (10 + seen.occupancy[:, 0, :, None])
    np.testing.assert_allclose(new, expected, atol=1e-4)


def test_a_sendump_stands_in_for_absent_mixture_weights(flags, tmp_path):
    given, folder = flags("ptm"), tmp_path / "shipped"
    folder.mkdir()
    assert "No such file" in refusal("map_adapt", **given | {"mixwfn": folder / "mixture_weights"})
    ours("mk_s2sendump", mixwfn=given["mixwfn"], sendumpfn=folder / "sendump")
    results = []
    for name in "sendump", "mixture_weights":
        ours("map_adapt", **given | {"mixwfn": folder / name})
        results.append(given["mapmixwfn"].read_bytes())
    assert results[0] == results[1]


def test_variances_and_transitions_pool_the_prior_with_the_data(flags):
    given = flags("ptm") | {"fixedtau": True, "tau": 7, "bayesmean": False, "varfloor": 20}
    ours("map_adapt", **given)
    seen = counts.read([given["accumdir"]], gauden=True, tmat=True)
    old = zip(*(parameters.read_gaussians(given[n]) for n in ("meanfn", "varfn")), strict=True)
    for f, (mean, variance) in enumerate(old):
        n = 7 + seen.gauden.occupancy[:, f, :, None]
        first = (7 * mean + seen.gauden.first[f]) / n
        second = (7 * (variance.clip(20) + mean**2) + seen.gauden.second[f]) / n
        found = parameters.read_gaussians(given["mapvarfn"])[f]
        np.testing.assert_allclose(found, (second - first**2).clip(20), rtol=1e-4)
    pooled = parameters.read_tmat(given["tmatfn"]) + seen.tmat
    expected = pooled / pooled.sum(axis=2, keepdims=True)
    np.testing.assert_allclose(parameters.read_tmat(given["maptmatfn"]), expected, atol=1e-4)


def test_a_shared_codebook_takes_tau_from_all_its_senones(flags):
    given = flags("ptm") | {"bayesmean": False}
    ours("map_adapt", **given)
    seen = counts.read([given["accumdir"]], gauden=True, mixw=True)
    phone, f = 5, 1
    own = mdef.read(given["moddeffn"]).senone_phone == phone
    stored = parameters.read_mixw(given["mixwfn"])[own, f].clip(1e-5)
    weights = stored / stored.sum(axis=1, keepdims=True)
    shares = np.average(weights, axis=0, weights=seen.mixw[own, f].sum(axis=1))
    mean, variance, found = (
        parameters.read_gaussians(given[name])[f][phone]
        for name in ("meanfn", "varfn", "mapmeanfn")
    )
    n, sums = seen.gauden.occupancy[phone, f, :, None], seen.gauden.first[f][phone]
    tau = (24 / shares / (variance * (sums / n.clip(1e-9) - mean) ** 2).sum(axis=1))[:, None]
    sound = n[:, 0] > 0.1
    np.testing.assert_allclose(found[sound], ((tau * mean + sums) / (tau + n))[sound], atol=1e-4)


def test_a_few_frames_cannot_collapse_a_variance(flags):
    given = flags("tied4")
    ours("map_adapt", **given)
    (old,), (new,) = (parameters.read_gaussians(given[name]) for name in ("varfn", "mapvarfn"))
    few = counts.read_gauden(given["accumdir"] / "gauden_counts").occupancy[:, 0] < 3
    assert few.sum() > 20
    assert (new[few] > 0.7 * old[few]).all()


def test_a_ptm_model_needs_its_definition_before_anything_is_written(flags, tmp_path):
    message = refusal("map_adapt", **flags("ptm") | {"moddeffn": None, "ts2cbfn": None})
    assert "-moddeffn and -ts2cbfn" in message
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("model", ["tied4", "semi"])
def test_other_models_need_no_definition(flags, model):
    results = []
    for changes in {}, {"moddeffn": None, "ts2cbfn": None}:
        ours("map_adapt", **flags(model) | changes)
        results.append(flags(model)["mapmixwfn"].read_bytes())
    assert results[0] == results[1]


def test_a_sendump_that_would_hide_the_new_weights_draws_a_warning(flags, tmp_path):
    assert "WARN" not in ours("map_adapt", **flags("ptm")).err
    (tmp_path / "sendump").touch()
    assert "rebuild it with mk_s2sendump" in ours("map_adapt", **flags("ptm")).err


def test_empty_counts_are_an_error_and_others_are_reported(flags, tmp_path):
    given = flags("ci")
    empty = shutil.copytree(given["accumdir"], tmp_path / "empty")
    gauden = counts.read_gauden(empty / "gauden_counts")
    counts.write_gauden(empty / "gauden_counts", replace(gauden, occupancy=0 * gauden.occupancy))
    assert "no adaptation data" in refusal("map_adapt", **given | {"accumdir": empty})
    assert f"{gauden.occupancy.sum():.0f} frames" in ours("map_adapt", **given).err


def test_unsuitable_inputs_write_nothing(flags, tmp_path):
    given = flags("tied4")
    for name in "varfn", "mixwfn", "accumdir", "moddeffn":
        assert "but" in refusal("map_adapt", **given | {name: flags("ci")[name]})
    assert "-tmatfn must be given" in refusal("map_adapt", **given | {"tmatfn": None})
    assert "-2passvar no" in refusal("map_adapt", **flags("tied4", two_pass=True))
    assert not list(tmp_path.iterdir())
