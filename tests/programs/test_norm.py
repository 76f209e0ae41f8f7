import re
from dataclasses import replace

import numpy as np
import pytest
from model_files import (
    assert_same_gaussians,
    assert_same_model,
    assert_same_weights,
    folders,
    untied_mdef,
)
from stock_models import corpus_flags
from support import model_flags, ours, refusal

from pstrain.formats.model import counts, mdef, parameters

# A one-pass variance is a difference of float32 sums that are as large as the squared mean.
ONE_PASS_ROUNDING = 1e-3


@pytest.mark.parametrize("model", ["ci", "untied", "tied4", "semi", "ptm"])
def test_matches_stock(stock_an4, tmp_path, model):
    ours("norm", accumdir=stock_an4 / model / "counts", **model_flags(tmp_path))
    assert_same_model(tmp_path, stock_an4 / model, atol=ONE_PASS_ROUNDING)


@pytest.mark.parametrize(
    ("model", "bw_flags", "flags"),
    [
        ("tied4", {"_2passvar": True}, {"tiedvar": True}),
        ("ci", {"fullvar": True}, {"fullvar": True}),
        ("ci", {"fullvar": True, "_2passvar": True}, {"fullvar": True}),
        ("semi", {"fullvar": True, "ts2cbfn": ".semi.", "feat": "s2_4x"}, {"fullvar": True}),
    ],
)
def test_matches_stock_over_two_parts(stock, stock_an4, tmp_path, model, bw_flags, flags):
    first, second, mine, theirs = folders(tmp_path, "1", "2", "ours", "stock")
    bw_flags = {"hmmdir": stock_an4 / model, "ts2cbfn": ".cont.", "npart": 40} | bw_flags
    for part, folder in enumerate((first, second), 1):
        stock("bw", **corpus_flags(stock_an4), **bw_flags, part=part, accumdir=folder)
    flags = flags | {"accumdir": f"{first},{second}"}
    for run, folder in (ours, mine), (stock, theirs):
        run("norm", **flags, **model_flags(folder), dcountfn=folder / "dcount")
    assert_same_model(mine, theirs, atol=3 * ONE_PASS_ROUNDING)
    if "tiedvar" not in flags:  # where stock gives every density the grand total
        assert_same_weights(mine / "dcount", theirs / "dcount")

    ours("norm", **flags, oaccumdir=mine)
    stock("norm", **flags | {"accumdir": mine}, **model_flags(theirs))
    assert_same_model(mine, theirs, atol=3 * ONE_PASS_ROUNDING)


class Sample:
    """Frames dealt to three senones of two densities in two streams. Senone 1 gets none."""

    def __init__(self, folder):
        rng = np.random.default_rng(0)
        self.sizes = np.array([[5, 40], [0, 0], [9, 0]])
        self.frames = [
            [rng.normal(index, 1 + index, (size, n)) for index, size in enumerate(self.sizes.flat)]
            for n in (2, 3)
        ]
        occupancy = np.stack([self.sizes] * 2, axis=1).astype(float)
        first, second = self.each(lambda x: x.sum(0)), self.each(lambda x: (x * x).sum(0))
        self.gauden = counts.GaussianCounts(occupancy, first, second, False, (2, 3))
        self.folder = folder
        counts.write(folder, counts.Counts(occupancy, np.ones((3, 1, 2)), self.gauden))

    def each(self, statistic):
        """Apply `statistic` to the frames of each density that has any."""
        return [
            np.reshape([statistic(x) if len(x) else x.sum(0) for x in stream], (3, 2, -1))
            for stream in self.frames
        ]


@pytest.fixture
def sample(tmp_path):
    """Its path holds words that the Perl recipe would take for a verdict."""
    return Sample(*folders(tmp_path, "failed Aborting COMPLETE ERROR"))


@pytest.fixture
def out(tmp_path):
    return folders(tmp_path, "out")[0]


@pytest.fixture
def empty(sample, tmp_path):
    (folder,) = folders(tmp_path, "empty")
    zeros, nothing = sample.each(lambda x: 0 * x[0]), 0 * sample.gauden.occupancy
    gauden = replace(sample.gauden, occupancy=nothing, first=zeros, second=zeros)
    counts.write(folder, counts.Counts(nothing, np.zeros((3, 1, 2)), gauden))
    return folder


def test_one_pass_variances_need_no_meanfn(sample, out):
    ours("norm", accumdir=sample.folder, varfn=out / "variances")
    assert_same_gaussians(out / "variances", sample.each(lambda x: x.var(0)))


def test_tying_the_variances_leaves_the_means_alone(sample, out):
    ours("norm", accumdir=sample.folder, **model_flags(out), tiedvar=True)
    assert_same_gaussians(out / "means", sample.each(lambda x: x.mean(0)))
    tied = [np.tile(np.vstack(stream).var(0), (3, 2, 1)) for stream in sample.frames]
    assert_same_gaussians(out / "variances", tied)


def test_varprior_pulls_variances_towards_the_spread_within_gaussians(sample, out):
    ours("norm", accumdir=sample.folder, varfn=out / "variances", varprior=20)
    n = sample.sizes[..., np.newaxis]
    expected = [
        (n > 0) * (n * own + 20 * (n * own).sum((0, 1)) / n.sum()) / (n + 20)
        for own in sample.each(lambda x: x.var(0))
    ]
    assert_same_gaussians(out / "variances", expected)


def test_varprior_smooths_full_matrices(sample, out):
    frames = [sample.frames[1][index] for index in (0, 1)]
    first, second = np.array([[x.sum(0) for x in frames]]), np.array([[x.T @ x for x in frames]])
    gauden = counts.GaussianCounts(np.array([[[5.0, 40]]]), [first], [second], False, (3,))
    counts.write(out, counts.Counts(None, None, gauden))
    ours("norm", accumdir=out, varfn=out / "variances", fullvar=True, varprior=45)
    scatters = np.array([len(x) * np.cov(x.T, bias=True) for x in frames])
    expected = (scatters + scatters.sum(0)) / np.reshape([50, 85], (1, 2, 1, 1))
    assert_same_gaussians(out / "variances", [expected])


def test_rounding_never_leaves_a_negative_variance(sample, out):
    second = sample.each(lambda x: len(x) * x.mean(0) ** 2 * (1 - 1e-6))
    counts.write_gauden(sample.folder / "gauden_counts", replace(sample.gauden, second=second))
    ours("norm", accumdir=sample.folder, varfn=out / "variances")
    assert_same_gaussians(out / "variances", sample.each(lambda x: 0 * x[0]), atol=0)


def test_old_values_fill_in_for_what_was_not_seen(sample, out, tmp_path):
    old = {"inmeanfn": tmp_path / "old", "invarfn": tmp_path / "old", "inmixwfn": tmp_path / "w"}
    parameters.write_gaussians(old["inmeanfn"], [np.full((3, 2, n), 7.0) for n in (2, 3)])
    parameters.write_mixw(old["inmixwfn"], np.full((3, 2, 2), 7.0))
    ours("norm", accumdir=sample.folder, **model_flags(out), **old)
    for name, statistic in ("means", lambda x: x.mean(0)), ("variances", lambda x: x.var(0)):
        assert_same_gaussians(out / name, [np.where(s, s, 7) for s in sample.each(statistic)])
    assert_same_weights(out / "mixture_weights", [[row] * 2 for row in ([5, 40], [7, 7], [9, 0])])


def test_unseen_states_get_one_warning_that_names_their_phones(sample, out):
    mdef.write(out / "mdef", untied_mdef(["AA", "ZH", "SIL"], 1))
    log = ours("norm", accumdir=sample.folder, **model_flags(out), moddeffn=out / "mdef").err
    assert re.findall("WARN.*?: (\\d.*)", log) == ["1 of 3 states had no frames (phones ZH)."]


def test_success_prints_nothing_that_the_perl_recipe_takes_for_a_verdict(sample):
    outcome = ours("norm", accumdir=sample.folder, **model_flags(sample.folder))
    assert "had no frames" in outcome.err
    assert not re.search("failed|aborting|complete|error", outcome.out + outcome.err, re.I)


def test_an_empty_part_changes_nothing(sample, empty, out):
    ours("norm", accumdir=sample.folder, **model_flags(sample.folder))
    ours("norm", accumdir=f"{empty},{sample.folder},{empty}", **model_flags(out))
    assert_same_model(out, sample.folder)


def test_all_parts_empty_is_an_error(empty, out):
    assert "no utterance was used" in refusal(
        "norm", accumdir=f"{empty},{empty}", **model_flags(out)
    )
    assert not list(out.iterdir())


def test_a_missing_folder_or_file_is_named(sample, empty, out):
    (empty / "gauden_counts").unlink()
    for folder in empty, empty / "absent":
        message = refusal("norm", accumdir=f"{sample.folder},{folder}", **model_flags(out))
        assert str(folder) in message
    assert not list(out.iterdir())


def test_parts_from_different_runs_are_refused(sample, empty, out):
    counts.write_gauden(empty / "gauden_counts", replace(sample.gauden, two_pass=True))
    message = refusal("norm", accumdir=f"{sample.folder},{empty}", **model_flags(out))
    assert "other bw flags" in message


@pytest.mark.parametrize(
    ("lacking", "flags", "message"),
    [
        ({"first": None}, {}, "no sums for the means"),
        ({"second": None}, {}, "no sums for the variances"),
        ({}, {"fullvar": True}, "need -fullvar no"),
        ({}, {"mmie": True}, "-mmie yes is not supported"),
    ],
)
def test_an_impossible_request_leaves_no_output(sample, out, lacking, flags, message):
    counts.write_gauden(sample.folder / "gauden_counts", replace(sample.gauden, **lacking))
    assert message in refusal("norm", accumdir=sample.folder, **model_flags(out), **flags)
    assert not list(out.iterdir())


def test_backoff_and_varscale_broaden_a_tied_model(stock_an4, tmp_path):
    source, (plain, broad) = stock_an4 / "tied4", folders(tmp_path, "plain", "broad")
    flags = {"accumdir": source / "counts", "moddeffn": source / "mdef"}
    ours("norm", **flags, **model_flags(plain))
    ours("norm", **flags, **model_flags(broad), backoff=0.1, varscale=2)
    (means, variances), (new_means, new_variances) = (
        [parameters.read_gaussians(x / name)[0].astype(float) for name in ("means", "variances")]
        for x in (plain, broad)
    )
    counts, new_counts = (parameters.read_mixw(x / "mixture_weights")[:, 0] for x in (plain, broad))
    model = mdef.read(source / "mdef")
    senone, base = model.senones[-1, 1], model.senones[model.triphones[-1, 0], 1]
    lightest, mean = counts[senone].argmin(), np.average(means[base], 0, counts[base])
    variance = np.average(variances[base] + (means[base] - mean) ** 2, 0, counts[base])
    means[senone, lightest], variances[senone, lightest] = mean, variance
    np.testing.assert_allclose(new_means[[base, senone]], means[[base, senone]], atol=1e-3)
    np.testing.assert_allclose(new_variances[[base, senone]], 2 * variances[[base, senone]], 1e-2)
    assert new_counts[senone, lightest] / new_counts[senone].sum() == pytest.approx(0.1)
